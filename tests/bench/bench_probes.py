"""The tracer's CPU time for each uprobe hit, with the same two fields printed as text."""
from support import ttop
from support.bench import Sample, count_in_file, measure, require
from support.probes import CALLS, many_functions

HITS = 500_000
FIELDS = "handle index tag:string"
# The shell prints its child's CPU time, which is not the tracer's.
WORKLOAD = '"$1" handle "$2"; times >"$3"'


def workload_cpu_s(path):
    minutes_and_seconds = (word.rstrip("s").split("m") for word in path.read_text().split())
    return sum(60 * int(minutes) + float(seconds) for minutes, seconds in minutes_and_seconds)


def bench_uprobe_hits(bench):
    hits = bench.scaled(HITS)
    out, times, script = (bench.directory / name for name in ("hits", "times", "workload.sh"))
    script.write_text(WORKLOAD)
    workload = ["/bin/bash", str(script), CALLS, str(hits), str(times)]
    delivered_by_ttop = []

    def sample(*runs):
        cpu_s = sum(run.cpu_s for run in runs) - workload_cpu_s(times)
        delivered = count_in_file(out, b"index")
        return Sample(1e6 * cpu_s / max(delivered, 1), delivered, hits)

    def with_ttop():
        run = measure(ttop.TTOP, "probe", "-o", out, "-x", CALLS, "-e", FIELDS, *workload)
        result = sample(run)
        delivered_by_ttop.append(result.delivered)
        return result

    # The peers mount tracefs if they find none, so they get mounts of their own.
    def with_perf():
        require("perf")
        data = bench.directory / "perf.data"
        ttop.run("probe", "-x", CALLS, "--add", f"bench_probes:handle={FIELDS}")
        try:
            record = measure("unshare", "--mount", "perf", "record", "-B", "-N", "-o", data,
                             "-e", "bench_probes:handle", *workload)
        finally:
            ttop.run("probe", "--del", "bench_probes/handle")
        with open(out, "w") as file:
            return sample(record, measure("unshare", "--mount", "perf", "script", "-i", data,
                                          stdout=file))

    def with_bpftrace():
        require("bpftrace")
        program = (f'uprobe:{CALLS}:handle {{ printf("%s %d [%d] %llu index=%d tag=%s\\n", '
                   "comm, tid, cpu, nsecs, arg1, str(arg2)); }")
        return sample(measure("unshare", "--mount", "bpftrace", "-o", out, "-e", program,
                              "-c", " ".join(workload)))

    medians = bench.compare(f"Tracer CPU for each of {hits:,} uprobe hits", "us", {
        "ttop": with_ttop, "perf record + script": with_perf, "bpftrace": with_bpftrace}, rounds=3)
    bench.target("hits that ttop lost", hits - min(delivered_by_ttop), at_most=0)
    peers = [value for name, value in medians.items() if name != "ttop"]
    if peers:
        bench.target("ttop over the cheapest peer", medians["ttop"] / min(peers), at_most=1)


def bench_many_probes(bench):
    def cost(count):
        program, probe_set = many_functions(bench.directory, count)
        run = measure(ttop.TTOP, "probe", "-x", program, "--file", probe_set, program)
        return Sample(1e3 * run.cpu_s / count, run.stdout.count("probe/f"), count)

    peers = {f"{count} probes": lambda count=count: cost(count)
             for count in (bench.scaled(30), 10 * bench.scaled(30))}
    few, many = bench.compare("Making, hitting and removing a uprobe", "ms of CPU", peers,
                              rounds=1).values()
    bench.target("ten times the probes", many / few, at_most=1.25)
