"""What a failure costs with 30 Python frames, beside one with native frames only."""
import re

from support import python, ttop
from support.bench import Sample, Skip, measure

LOAD = ttop.workload("syscalls/load")
FRAMES = 30
# Like the native load, it prints its own CPU time.
LOOP = """
import os, sys, time
def innermost():
    for _ in range(int(sys.argv[1])):
        os.access("/absent/file", os.F_OK)
    print("cpu", time.process_time())
"""
RECURSIVE = LOOP + f"""
def down(depth):
    return down(depth - 1) if depth else innermost()
down({FRAMES - 3})
"""
DISTINCT = LOOP + "".join(f"""
def level_{level}():
    return {f"level_{level - 1}" if level else "innermost"}()
""" for level in range(FRAMES - 2)) + f"level_{FRAMES - 3}()"


def own_cpu_s(result):
    return float(re.search(r"cpu (\S+)", result.stdout)[1])


def bench_python_failure(bench):
    if not ttop.built_with("bpf"):
        raise Skip("Python frames need BPF")
    count, output = bench.scaled(200_000), bench.directory / "trace"
    loads = {"native, 10 frames": ([LOAD, "fail", count], b"depth_10"),
             "Python, recursive": ([python.DEBIAN, "-ISc", RECURSIVE, count], b"innermost"),
             "Python, 30 functions": ([python.DEBIAN, "-ISc", DISTINCT, count], b"innermost")}

    def cost(command, frame, with_tracer):
        def run():
            prefix = [ttop.TTOP, "trace", "--failure", "--folded", "--buffer=64M", "-o", output]
            bare, traced = measure(*command), measure(*prefix, *command)
            idle = measure(*prefix[:-1], "/dev/null", *command[:-1], 1)
            lines = [line for line in output.read_bytes().splitlines() if frame in line]
            stacks = sum(int(line.split()[-1]) for line in lines)
            if with_tracer:
                return Sample((traced.cpu_s - idle.cpu_s - bare.cpu_s) * 1e9 / count, stacks, count)
            return Sample((own_cpu_s(traced) - own_cpu_s(bare)) * 1e9 / count, stacks, count)
        return run

    for title, with_tracer in ("in the program", False), ("in the program and in ttop", True):
        medians = bench.compare(f"CPU time that tracing adds to a failure, {title}", "ns",
                                {name: cost(*load, with_tracer) for name, load in loads.items()}, 5)
        native = medians.pop("native, 10 frames")
        for name, value in medians.items():
            bench.target(f"{name}, to native", value / native, at_most=2)
