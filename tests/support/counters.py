"""The tables of perf stat and ttop stat as numbers, and round trips between the two."""
import collections
import functools
import os
import re
import subprocess
import tempfile

import pytest

from . import ttop

ROW = re.compile(r"""\s*(?:(?P<time>\d+\.\d{9})\s+)?
    (?:(?P<part>CPU\d+|\S+-\d+)\s+)?
    (?P<amount><not\ counted>|<not\ supported>|[\d,.]+)\s+
    (?:(?:msec|ns)\s+)?(?P<name>[A-Za-z]\S*)""", re.VERBOSE)
COVERAGE = re.compile(r"\((\d+\.\d\d)%\)\s*$")
Row = collections.namedtuple("Row", "time part name amount coverage")
GETPPID = "syscalls:sys_enter_getppid"


def rows(text):
    """The rows of a table, sorted. The elapsed time is one of them, named "seconds"."""
    found = []
    for line in text.splitlines():
        match, coverage = ROW.match(line), COVERAGE.search(line)
        if match and not line.endswith((" user", " sys")):
            found.append(Row(match["time"] or "", match["part"] or "", match["name"],
                             match["amount"].replace(",", ""), coverage[1] if coverage else ""))
    assert found, text
    return sorted(found)


def amounts(text, name):
    return {row.part: row.amount for row in rows(text) if row.name == name}


def perf_command(*args):
    """perf mounts tracefs if it is missing, so it gets a mount namespace of its own."""
    return ["unshare", "--mount", "perf", *ttop.words(args)]


def perf(*args, **options):
    result = subprocess.run(perf_command(*args), capture_output=True, text=True, errors="replace",
                            env={**os.environ, "LC_ALL": "C"}, timeout=ttop.PATIENCE, **options)
    assert result.returncode == 0, result.stderr
    return result


@functools.cache
def perfs_own_file(*args):
    """What perf prints as it records, what it reports from that file, and its dump of it."""
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/perf.data"
        return (perf("stat", "record", "-o", path, "-e", "faults", *args, "sleep", 0.2).stderr,
                perf("stat", "report", "-i", path).stderr, perf("report", "-D", "-i", path).stdout)


def need_perf_to_read_our_files():
    version = re.search(r"(\d+)\.(\d+)", perf("--version").stdout).groups()
    if tuple(map(int, version)) < (5, 17):
        pytest.skip("perf before 5.17 has shorter attributes, and numbers CPUs in another way")


def need_perf_to_report_intervals():
    printed, reported, _ = perfs_own_file("-I", 20)
    if rows(printed) != rows(reported):
        pytest.skip("this perf reports running totals for the intervals of its own files")


def need_perf_to_know_the_mark_for_threads():
    need_perf_to_read_our_files()
    if not re.search(r"aggr_mode 5$", perfs_own_file("--per-thread", "-p", os.getpid())[2], re.M):
        pytest.skip("this perf has renumbered the mark for counts per thread")


def check_ttop_file(path, table):
    """perf and ttop must both read from the file what ttop printed when it wrote it."""
    assert rows(ttop.run("stat", "report", "-i", path).stdout) == rows(table)
    need_perf_to_read_our_files()
    reported = perf("stat", "report", "-i", path).stderr
    if len({row.time for row in rows(table)}) > 1 and rows(reported) != rows(table):
        assert {row[:3] for row in rows(reported)} == {row[:3] for row in rows(table)}
        need_perf_to_report_intervals()
    assert rows(reported) == rows(table)


def check_perf_file(path, *args):
    """Lets perf record, and returns ttop's table of the file, which must be perf's."""
    printed = perf("stat", "record", "-o", path, *args).stderr
    table = ttop.run("stat", "report", "-i", path).stdout
    assert rows(table) == rows(printed)
    return table


class Callers:
    """The workload whose thread caller-N makes N thousand getppid calls for each turn()."""

    def __init__(self, spawn, threads, *prefix):
        self.process = spawn(*prefix, ttop.workload("counters/callers"), threads)
        self.pid = self.process.pid
        assert self.process.stdout.readline() == b"ready\n"

    def turn(self):
        self.process.stdin.write(b"\n")
        assert self.process.stdout.readline() == b"done\n"

    def turn_command(self):
        """A command that has it take a turn, for a tracer to run while it counts."""
        ends = f"/proc/{os.getpid()}/fd"
        return ["--", "sh", "-c", f"echo >{ends}/{self.process.stdin.fileno()}; "
                                  f"read _ <{ends}/{self.process.stdout.fileno()}"]
