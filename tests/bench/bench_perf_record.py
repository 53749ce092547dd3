"""What reading a perf.data file costs, beside perf itself."""
from support import ttop
from support.bench import Sample, count_in_file, measure, require
from support.perf_record import BURN, environment, record


def bench_reading(bench):
    def cost(*command):
        run = measure("sh", "-c", 'exec "$@" >"$0"', text, *command,
                      env=environment(bench.directory))
        return run.cpu_s * 1000, count_in_file(text, b"cpu-clock")

    def compared(*command):
        milliseconds, samples = cost(*command)
        return Sample(milliseconds, samples, expected, "samples")

    require("perf")
    text = bench.directory / "text"
    for mode in "fp", "dwarf,2048":
        data = record(bench.directory / "perf.data", "-N", "-e", "cpu-clock", "-F", "5000",
                      "--call-graph", mode, command=[BURN, bench.scaled(500)])
        script = "perf", "script", "--no-inline", "-i", data
        expected = cost(*script)[1]
        bench.compare(f"Printing a perf.data file of --call-graph {mode}", "ms of CPU", {
            "ttop": lambda: compared(ttop.TTOP, "-r", data),
            "perf script, without lines": lambda: compared(*script),
        }, rounds=3)
