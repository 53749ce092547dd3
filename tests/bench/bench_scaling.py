"""Whether the work for one event grows with ten times the CPUs, processes or history."""
import re

from support import ttop
from support.bench import Sample, count_in_file, measure
from support.bench_screen import cpu_s, listen, watched_stage

ALLOWED_GROWTH = 1.25


def event_cost(bench, processes):
    count, output = 200_000 * bench.scaled(2), bench.directory / "trace"
    output.unlink(missing_ok=True)
    # Hundreds of busy processes would leave ttop no CPU, and it would shed instead of work.
    run = measure(ttop.TTOP, "trace", "--failure", "-g", "-o", output, "chrt", "--idle", "0",
                  ttop.workload("syscalls/load"), "sites", count, processes)
    own_s = run.cpu_s - float(re.search(r" cpu (\S+)", run.stdout)[1])
    written = count_in_file(output, b"depth_10")
    return Sample(own_s / written * 1e9, written, count)


def bench_cpus(bench):
    def merge(cpus):
        count = bench.scaled(5_000_000)
        in_order, ns = measure(ttop.BUILD / "tests/bench/rings", cpus, count).stdout.split()
        return Sample(float(ns), int(in_order), count, "in order")

    peers = {f"{cpus} rings": lambda cpus=cpus: merge(cpus) for cpus in (2, 25, 250)}
    peers["a whole event"] = lambda: event_cost(bench, 2)
    costs = bench.compare("Taking a record from synthetic rings", "ns of CPU", peers)
    rest = costs["a whole event"] - costs["2 rings"]
    bench.target("an event's work with 250 CPUs, to that with 25",
                 (rest + costs["250 rings"]) / (rest + costs["25 rings"]), at_most=ALLOWED_GROWTH)


def bench_processes(bench):
    peers = {f"{count} processes": lambda count=count: event_cost(bench, count)
             for count in (20, 200)}
    few, many = bench.compare("An event from 1,000 call sites", "ns of CPU", peers).values()
    bench.target("ten times the processes", many / few, at_most=ALLOWED_GROWTH)


def await_rest(screen):
    """Findings read the history in the screen's spare time, and are far behind after a burst."""
    before = -1
    while (now := cpu_s(screen.process.pid)) - before > 0.05:
        before = now
        listen(screen, 0.5)


def bench_history(bench):
    rate, seconds = 100_000, 3

    def cost(megabytes):
        with watched_stage(bench, "--history", f"{megabytes}M") as (stage, screen):
            for _ in range(megabytes * 2):  # an event takes over 50 bytes, so that fills it
                stage.tell("distinct 10000")
                listen(screen, 0.005)
            await_rest(screen)
            stage.tell(f"flood {rate}")
            listen(screen, 1)
            before = cpu_s(screen.process.pid)
            listen(screen, seconds)
            return (cpu_s(screen.process.pid) - before) / (rate * seconds) * 1e9

    peers = {f"{size} MiB": lambda size=size: cost(size)
             for size in (bench.scaled(16), 10 * bench.scaled(16))}
    small, large = bench.compare("An event on the screen, with a full history", "ns of CPU", peers,
                                 rounds=3).values()
    bench.target("ten times the history", large / small, at_most=ALLOWED_GROWTH)
