"""What a flight recorder costs beside a plain recording, and a diff beside a replay."""
from support import ttop
from support.bench import measure

LOAD = ttop.workload("syscalls/load")


def bench_flight_recorder(bench):
    count, path = bench.scaled(300_000), bench.directory / "run.ttop"
    trace = [ttop.TTOP, "trace", "--failure", "-g", "--explain", "-q", "-w", path]

    def cpu(*command):
        return lambda: measure(*command).cpu_s

    bench.compare(f"{count:,} failing opens, program and tracer", "CPU s", {
        "-w": cpu(*trace, LOAD, "fail", count),
        "--last, waiting": cpu(*trace, "--last", "1m", "--save-on", "signal=SIGSEGV",
                               LOAD, "fail", count),
        "--last, a storm": cpu(*trace, "--last", "1m", "--save-on", "errno=ENOENT",
                               LOAD, "fail", count),
    }, rounds=3)
    bench.compare("reading that recording", "CPU s", {
        "explain -r, one": cpu(ttop.TTOP, "explain", "-r", path),
        "diff, two": cpu(ttop.TTOP, "diff", path, path),
    }, rounds=3)
