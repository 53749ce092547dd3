"""-x, -d and --repeat, beside perf's."""
import re
import signal
import statistics

import pytest

from support import ttop
from support.counters import GETPPID, perf, rows

CALLERS = ttop.workload("counters/callers")
EVENTS = ("-e", f"task-clock,{GETPPID},software/config=999/")


def shape(text):
    """The lines of -x, with each measured number reduced to its form."""
    return [re.sub(r"\d+", "0", re.sub("[KMG]/sec", "/sec", line)) for line in text.splitlines()]


@pytest.mark.parametrize("options", [[], ["--repeat", 2], ["-I", 60000]], ids=str)
def test_separated_fields_are_perfs(options):
    args = ("stat", "-x", ";", *options, *EVENTS, CALLERS, 1)
    ours = ttop.run(*args, input="\n").stdout
    lines = "\n".join(line for line in ours.splitlines() if ";" in line)
    if "-I" in options:
        assert re.match(r" +\d+\.\d{9};[\d.]+;msec;task-clock;\d+;100.00;[\d.]+;CPUs ", lines)
    else:
        assert shape(lines) == shape(perf(*args, input="\n").stderr)
    assert f"{500 if '--repeat' in options else 1000};;{GETPPID};" in lines


def test_separated_fields_of_a_file(tmp_path):
    data = tmp_path / "counts.data"
    printed = ttop.run("stat", "record", "-o", data, "-x", r"\t", "-e", "faults", "true").stdout
    assert re.match(r"\d+\t\tfaults\t\d+\t100.00\t\t\n$", printed)
    assert ttop.run("stat", "report", "-i", data, r"-x\t").stdout == printed


@pytest.mark.parametrize("options", [["-d"], ["-ddd", "-e", "faults"]], ids=str)
def test_detail_adds_what_perf_adds(options):
    def caches(text):
        return {row.name for row in rows(text) if re.match("L1|LLC|.TLB", row.name)}

    ours = ttop.run("stat", *options, "true").stdout
    assert caches(ours) == caches(perf("stat", *options, "true").stderr) != set()
    assert ("task-clock" in ours) == ("-e" not in options)


def test_repeat_gives_the_mean_and_its_standard_error(tmp_path):
    """Each run makes a thousand calls more than the one before."""
    script = f"echo >> turns; exec {CALLERS} 1 < turns > /dev/null"
    args = ("--repeat", 3, "-e", GETPPID, "sh", "-c", script)
    row = ttop.trace("stat", *args, cwd=tmp_path).one(type="counter")
    counts = [row["min"] + 1000 * run for run in range(3)]
    error = statistics.stdev(counts) / 3 ** 0.5
    assert 1000 <= row["min"] <= 1002  # the shell asks for its parent too
    assert (row["runs"], row["value"], row["max"]) == (3, counts[1], counts[2])
    assert row["spread"] == f"{100 * error / counts[1]:.2f}%"
    ttop.run("stat", "-o", "table", *args, cwd=tmp_path)
    assert re.search(r"\(3 runs\):\n\n +5,00\d .* \( \+- 11\.5\d% \)\n\n.* \+- [\d.]+ seconds",
                     (tmp_path / "table").read_text())


def test_an_interrupt_ends_the_repeats(tmp_path):
    script = f"echo >> runs; test $(wc -l < runs) -lt 2 || kill -{signal.SIGINT:d} $PPID"
    result = ttop.run("stat", "--repeat", 1000, "sh", "-c", script, cwd=tmp_path, status=None)
    assert "(2 runs)" in result.stdout and (tmp_path / "runs").read_text() == "\n\n"


@pytest.mark.parametrize("args, words", [
    (["--repeat", 2], "runs a command"),
    (["--repeat", 0, "true"], "--repeat: "),
    (["--repeat", 2, "-I", 10, "true"], "leave out -I"),
    (["-r", 2, "true"], "use --repeat"),
    (["-x,", "--json", "true"], "two formats"),
])
def test_mistakes(args, words):
    assert words in ttop.run("stat", *args, status=2).stderr
