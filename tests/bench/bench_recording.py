"""The size of recordings, and the time that they take to open and to print."""
import os
import re
import time

from support import ttop
from support.bench import measure, require
from support.terminal import Terminal

FAILURES = 1_000_000
CALLS_PER_PAUSE = 200


def record(bench, count):
    """Returns the path, and how many failures it holds."""
    path = bench.directory / f"{count}.ttop"
    with open(path, "wb") as file:
        measure(ttop.TTOP, "trace", "--failure", "-g", "-w", "-", ttop.workload("recording/sites"),
                count, CALLS_PER_PAUSE, stdout=file)
    folded = measure(ttop.TTOP, "-r", path, "--folded").stdout
    return path, sum(int(line.split()[-1]) for line in folded.splitlines() if ";site_" in line)


def open_on_screen(bench, path):
    """Seconds until the screen has read the whole file, and whether it showed progress."""
    terminal, saw_progress = Terminal(bench.directory, 120, 40), False
    try:
        start = time.perf_counter()
        terminal.start("-r", path)
        while re.search(r"reading \d+%", terminal.text()):
            saw_progress = True
            time.sleep(0.02)
        terminal.wait_for("/absent/settings-99.conf")
        return time.perf_counter() - start, saw_progress
    finally:
        terminal.close()


def bench_recording(bench):
    require("tmux")
    count = max(100, bench.scaled(FAILURES) // 100 * 100)
    (small, held), (large, large_held) = record(bench, count), record(bench, 10 * count)
    print(f"\nRecordings of {held:,} and {large_held:,} failures from a hundred call sites")
    bench.target("share of the failures recorded", (held + large_held) / (11 * count), at_least=1)
    bench.target("bytes on disk for each failure", small.stat().st_size / held, at_most=40)
    seconds, saw_progress = open_on_screen(bench, small)
    bench.target("seconds to open the smaller on the screen", seconds, at_most=2)
    print(f"  progress was {'shown' if saw_progress else 'not seen before it was read'}")

    def printing(path):
        return lambda: measure(ttop.TTOP, "-r", path, "-o", os.devnull).wall_s

    times = bench.compare("Printing a recording in batch", "s",
                          {"smaller": printing(small), "ten times as large": printing(large)},
                          rounds=3)
    bench.target("time for ten times as many", times["ten times as large"] / times["smaller"],
                 at_most=12)
