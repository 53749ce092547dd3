"""What ttop explain takes to start, and to judge an event."""
from support import ttop
from support.bench import measure

MISSES = """
import os, sys
for number in range(int(sys.argv[1])):
    os.access(f"/absent/{number}", os.R_OK)
    os.write(1, b"error: /absent/%d: No such file or directory\\n" % number)
"""


def bench_explain_start(bench):
    output = bench.directory / "output"
    medians = bench.compare("Explaining true, from start to exit", "ms", {
        "strace": lambda: measure("strace", "-fo", output, "true").wall_s * 1000,
        "ttop trace": lambda: measure(ttop.TTOP, "trace", "-o", output, "true").wall_s * 1000,
        "ttop explain": lambda: measure(ttop.TTOP, "explain", "-o", output, "true").wall_s * 1000})
    bench.target("ttop explain -- true, in ms", medians["ttop explain"], at_most=500)


def bench_ranking(bench):
    count, recording = bench.scaled(50_000), bench.directory / "recording"
    measure(ttop.TTOP, "explain", "-w", recording, "/usr/bin/python3", "-c", MISSES, count)

    def replay(command):
        return lambda: measure(ttop.TTOP, command, "-r", recording).cpu_s / count * 1e6

    bench.compare("A recording in which each failure is another one, and is logged",
                  "us of CPU for each", {"printing": replay("trace"), "ranking": replay("explain")})
