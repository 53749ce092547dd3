"""Whether attaching grows in step with the number of threads."""
import os
import subprocess

from support import ttop
from support.bench import Sample
from support.family import FAMILY

ALLOWED_GROWTH = 1.25


def attach(bench, engine, count):
    """The CPU time of a whole run for each thread, every one of which fails once."""
    with subprocess.Popen([FAMILY, "threads", str(count)], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        run = ttop.Background(bench.directory, "trace", "--engine", engine, "--failure", "-p",
                              process.pid)
        descriptors = len(os.listdir(f"/proc/{run.process.pid}/fd"))
    usage = os.wait4(run.process.pid, 0)[2]
    failures = [line for line in run.lines_so_far() if line.get("errno") == "ENOENT"]
    return Sample((usage.ru_utime + usage.ru_stime) / count * 1e6, len(failures), count,
                  f"with {descriptors / count:.1f} descriptors a thread")


def bench_threads(bench):
    few = bench.scaled(70)
    for engine in ["bpf"] * ttop.built_with("bpf") + ["perf"]:
        peers = {f"{count} threads": lambda count=count: attach(bench, engine, count)
                 for count in (few, 10 * few)}
        small, large = bench.compare(f"Attaching with the {engine} engine", "us of CPU a thread",
                                     peers, rounds=3).values()
        bench.target(f"ten times the threads, {engine}", large / small, at_most=ALLOWED_GROWTH)
