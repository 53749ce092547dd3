"""What ttop time costs a program that switches often, and what a profile costs beside perf's."""
import contextlib
import re
import signal
import socket
import subprocess

from support import ttop
from support.bench import Sample, Skip, count_in_file, measure, require
from support.spending import SPEND, figures


def require_bpf():
    if not ttop.built_with("bpf"):
        raise Skip("this build has no BPF")


def bench_ping_pong(bench):
    require_bpf()
    workload = [SPEND, f"ping_pong={bench.scaled(200_000)}"]
    output = bench.directory / "output"

    def under(*tool):
        return lambda: figures(measure(*tool, *workload).stdout)["switch_ns"]

    medians = bench.compare("A switch between two threads on one CPU", "ns of CPU", {
        "untraced": under(),
        "ttop": under(ttop.TTOP, "time", "-o", output),
        "ttop --engine perf": under(ttop.TTOP, "time", "--engine", "perf", "-o", output),
    }, rounds=9)
    bench.target("ns that ttop adds to a switch", medians["ttop"] - medians["untraced"],
                 at_most=1000)


@contextlib.contextmanager
def redis_server(directory):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "",
                           "--dir", directory], stdout=subprocess.PIPE) as server:
        try:
            assert any(b"Ready to accept" in line for line in server.stdout)
            yield server.pid, port
        finally:
            server.kill()


def bench_redis(bench):
    require_bpf()
    require("redis-server", "redis-benchmark")

    def rate():
        """The second of two runs, since ttop reads debug information during the first."""
        for _ in range(2):
            report = measure("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-t", "get",
                             "--csv", "-n", bench.scaled(100_000)).stdout
        return float(re.search(r'"GET","([\d.]+)"', report)[1])

    def traced_rate():
        run = ttop.Background(bench.directory, "time", "-p", pid)
        try:
            requests_per_second = rate()
            totals = run.finish(signal.SIGINT).summary
        finally:
            run.close()
        return Sample(requests_per_second, totals["delivered"], totals["seen"])

    with redis_server(bench.directory) as (pid, port):
        medians = bench.compare("redis under redis-benchmark", "requests a second",
                                {"untraced": rate, "ttop": traced_rate}, rounds=15)
    bench.target("share of the requests that redis loses",
                 1 - medians["ttop"] / medians["untraced"], at_most=0.05)


def bench_sampling(bench):
    """Both sample the compiler at the same rate, and print a tree of whole callchains."""
    require("cc")
    source, text = bench.directory / "generated.c", bench.directory / "profile.txt"
    data = bench.directory / "perf.data"
    source.write_text("".join(
        f"int f{n}(int *p, int k) {{ int s = 0; while (k--) s += p[k] * {n} % 7; return s; }}\n"
        for n in range(bench.scaled(2500))))
    workload = ["bash", "-c", f"cc -O2 -S -o /dev/null {source}; times"]

    def without_workload(*runs):
        """The kernel's copying of stacks is part of the workload's time, for both."""
        assert count_in_file(text, b"__libc_start_call_main")
        spent = re.findall(r"(\d+)m([\d.]+)s", runs[0].stdout)
        return 1000 * (sum(run.cpu_s for run in runs)
                       - sum(60 * int(minutes) + float(seconds) for minutes, seconds in spent))

    def run_ttop(frequency):
        return without_workload(measure(ttop.TTOP, "time", "--on-cpu", "-F", frequency, "--view",
                                        "tree", "-o", text, *workload))

    def run_perf(frequency):
        record = measure("perf", "record", "-N", "-e", "cpu-clock", "-F", frequency,
                         "--call-graph", "dwarf", "-o", data, *workload)
        # With inlined functions, as ttop shows them, perf takes minutes.
        with open(text, "w") as out:
            report = measure("perf", "report", "--stdio", "--no-inline", "-i", data, stdout=out)
        data.unlink()
        return without_workload(record, report)

    for frequency in 99, 4000:
        medians = bench.compare(f"A profile at {frequency} Hz", "ms of the profiler's CPU",
                                {"ttop": lambda: run_ttop(frequency),
                                 "perf record + report": lambda: run_perf(frequency)}, rounds=3)
        if len(medians) == 2:
            bench.target(f"ttop's CPU at {frequency} Hz, to perf's",
                         medians["ttop"] / medians["perf record + report"], at_most=0.1)
