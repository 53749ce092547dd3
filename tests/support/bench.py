"""What benchmarks share: measuring commands, interleaving peers, and reporting."""
import dataclasses
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support import ttop


class Skip(Exception):
    """A benchmark, or one peer in it, cannot run here. The text says why."""


@dataclasses.dataclass
class Measured:
    """One run of a command. CPU time and memory include the children that it waited for."""
    wall_s: float
    cpu_s: float
    max_rss_bytes: int
    stdout: str
    stderr: str


@dataclasses.dataclass
class Sample:
    """A peer's figure, and how much of the expected work it delivered for it."""
    value: float
    delivered: int = None
    expected: int = None
    note: str = ""


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            raise Skip(f"{program} is not installed")


def measure(*command, status=0, **options):
    """Runs a command to its end. Pass status=None to accept any exit status."""
    require(str(command[0]))
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        options = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err, **options}
        start = time.perf_counter()
        process = subprocess.Popen(ttop.words(command), **options)
        _, wait_status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        texts = []
        for stream in out, err:
            stream.seek(0)
            texts.append(stream.read().decode(errors="replace"))
    assert status in (None, process.returncode), (command, process.returncode, texts[1][-2000:])
    return Measured(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, *texts)


def count_in_file(path, needle):
    """Counts a byte string that holds no line break, in a file of any size."""
    with open(path, "rb") as file:
        blocks = iter(lambda: file.read(1 << 24) + file.readline(), b"")
        return sum(block.count(needle) for block in blocks)


def show(number):
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def delivery(samples):
    counted = [sample for sample in samples if sample.expected]
    if not counted:
        return samples[-1].note
    worst = min(counted, key=lambda sample: sample.delivered / sample.expected)
    return f"delivered {worst.delivered:,} of {worst.expected:,} {worst.note}".rstrip()


class Bench:
    """Given to each function bench_NAME(bench) of the files tests/bench/bench_*.py."""

    def __init__(self, scale, directory):
        self.scale = scale
        self.directory = Path(directory)
        self.missed = []

    def scaled(self, count):
        return max(1, round(count * self.scale))

    def compare(self, title, unit, peers, rounds=5):
        """Runs {name: function} in turns, prints a table, and returns {name: median}.

        A function returns a number or a Sample, or raises Skip. Ratios are to the first peer, and
        the delivery that is shown is that of the worst round.
        """
        samples, skipped = {name: [] for name in peers}, {}
        names = list(peers)
        for turn in range(rounds if self.scale >= 1 else min(rounds, 2)):
            for name in names[turn % len(names):] + names[:turn % len(names)]:
                try:
                    if name not in skipped:
                        sample = peers[name]()
                        samples[name].append(sample if isinstance(sample, Sample)
                                             else Sample(sample))
                except Skip as reason:
                    skipped[name] = reason
        medians = {name: statistics.median(sample.value for sample in samples[name])
                   for name in names if name not in skipped}
        print(f"\n{title} ({unit})\n  {'':24} {'median':>11} {'spread':>23} {'ratio':>8}")
        for name in names:
            if name in skipped:
                print(f"  {name:24} skipped: {skipped[name]}")
                continue
            values = [sample.value for sample in samples[name]]
            spread = f"{show(min(values))} to {show(max(values))}"
            ratio = show(medians[name] / medians[names[0]]) if medians.get(names[0]) else "-"
            print(f"  {name:24} {show(medians[name]):>11} {spread:>23} {ratio:>8}  "
                  f"{delivery(samples[name])}".rstrip())
        return medians

    def report(self, title, value, unit=""):
        """A single figure that has no peer."""
        print(f"  {title}: {show(value)} {unit}".rstrip())

    def target(self, title, value, at_most=None, at_least=None):
        """Says whether a figure meets its target. A miss is listed at the end, and is no error."""
        met = value <= at_most if at_least is None else value >= at_least
        bound = f"at most {show(at_most)}" if at_least is None else f"at least {show(at_least)}"
        line = f"{title}: {show(value)} ({bound})"
        print(f"  {'met' if met else 'MISSED':6} {line}")
        if not met:
            self.missed.append(line)
