"""What a callchain costs to unwind."""
from support import ttop
from support.bench import Sample, measure

FRAMES = 14


def bench_unwind(bench):
    def walk(unwinder, rounds):
        run = measure(ttop.BUILD / "tests/bench/unwind", unwinder, bench.scaled(rounds))
        depth, nanoseconds = run.stdout.split()
        return Sample(float(nanoseconds), int(depth), FRAMES, "frames")

    medians = bench.compare(f"Unwinding a repeated stack of {FRAMES} frames", "ns of CPU", {
        "ttop": lambda: walk("ttop", 2_000_000),
        "libunwind, in-process": lambda: walk("libunwind", 50_000),
    })
    bench.target("Unwinding, as a share of libunwind's time",
                 medians["ttop"] / medians["libunwind, in-process"], at_most=0.1)
