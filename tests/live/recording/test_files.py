"""Recordings that are rotated, cut, damaged, forged or old."""
import hashlib
import os
import re
import resource
import signal

import pytest

from support import recording, ttop
from support.recording import DEFINITIONS, END, EVENTS, HEAD, SHAPE, STRING, TYPE, encode

SITES = ttop.workload("recording/sites")
FAILURES = ["--failure", "-g", "-e", "openat"]
KEPT = ttop.SOURCE / "tests" / "recordings" / "version-1.ttop"
SEEDS = ttop.SOURCE / "tests" / "fuzz" / "seeds" / "recording"
COUNTERS, UNSIGNED, TEXT = 4, 2, 7


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ttop"


def replay(path, status=0):
    return ttop.trace("trace", "-r", path, status=status)


def test_version_1_opens():
    digest = hashlib.sha256(KEPT.read_bytes()).hexdigest()
    assert digest.startswith("37eab5711b63ce69"), "this file must never be made anew"
    trace = replay(KEPT)
    assert (trace.start["host"], trace.stderr) == ("example", "")
    assert [e["path"] for e in trace.events[-5:]] == [
        f"/absent/settings-0{site}.conf" for site in range(5)]
    last = trace.events[-1]
    assert (last["name"], last["errno"], last["ret"], last["comm"]) == (
        "openat", "ENOENT", -2, "sites")
    assert last["args"]["flags"] == "RDONLY" and last["stack_end"] == "complete"
    assert {"site_04", "main", "_start"} <= set(ttop.symbols(last))
    assert "filename: /absent/settings-04.conf" in ttop.run("-r", KEPT).stdout


@pytest.mark.parametrize("source, line", [
    ("syscalls", r"openat\(dfd: CWD, filename: /absent/settings-00.conf, flags: RDONLY\) = -1"),
    ("probes", r"probe/site_00\(\)\s+site_00 \(/tmp/sites\) sites.c:25"),
    ("functions", r"do_sys_openat2 <-__x64_sys_openat"),
    ("faults", r"page-fault: addr 00007f975cb5aba0 minor .*\s+RIP: 00007f975cb5aba0"),
    ("counters", r"sites-202 +178.54 msec task-clock +# +0.607 CPUs utilized"),
])
def test_each_source_still_reads_the_slots_that_it_once_wrote(source, line):
    assert re.search(line, ttop.run("-r", SEEDS / source).stdout)


def test_rotation_keeps_the_newest_parts_and_each_opens_alone(path):
    live = ttop.trace("trace", *FAILURES, "-w", path, "--rotate", "32K,3", SITES, 15000, 50)
    parts = [path.with_name(name) for name in ("run.ttop.2", "run.ttop.1", "run.ttop")]
    assert set(path.parent.iterdir()) == set(parts)
    assert all(part.stat().st_size <= 32 * 1024 for part in parts)
    traces = [replay(part) for part in parts]
    assert not any("cut" in trace.stderr for trace in traces)
    events = [event for trace in traces for event in trace.events]
    assert 1000 < len(events) < len(live.events) and events == live.events[-len(events):]
    numbers = [int(recording.head(part.read_bytes())["part"][0]) for part in parts]
    assert numbers == [numbers[0] + step for step in range(3)]


@pytest.mark.parametrize("args, message", [
    (["-w", "x", "--rotate", "1M"], "SIZE,COUNT"),
    (["-w", "x", "--rotate", "1K,3"], "too small"),
    (["-w", "x", "--rotate", "1M,1"], "from 2 to 1000"),
    (["-w", "-", "--rotate", "1M,3"], "not a regular file"),
    (["-w", ".", "--rotate", "1M,3"], "not a regular file"),
])
def test_wrong_rotation(tmp_path, args, message):
    assert message in ttop.run("stat", *args, "true", status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_after_sigkill(path, spawn, background):
    target = spawn("sh", "-c", f"read _; {SITES} 100; read _")
    run = background("trace", *FAILURES, "-w", path, "-p", target.pid)
    target.stdin.write(b"\n")
    ttop.wait_until(lambda: "settings-99" in ttop.run("-r", path, status=None).stdout)
    run.process.send_signal(signal.SIGKILL)
    run.process.wait()
    trace = replay(path)
    assert "is cut short" in trace.stderr
    assert trace.events[-1]["path"] == "/absent/settings-99.conf"


def test_when_the_file_cannot_grow(path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    result = ttop.run("trace", "--failure", "-w", path, SITES, 10**7, 20, status=1,
                      preexec_fn=limit)
    assert str(path) in result.stderr
    trace = replay(path)
    assert "is cut short" in trace.stderr and len(trace.events) > 1000
    assert "No space left" in ttop.run("stat", "-w", "/dev/full", "true", status=1).stderr


def test_cuts_and_flips_give_a_true_beginning(path):
    whole = ttop.trace("trace", "--failure", "-w", path, SITES, 300, 2).events
    data, counts = path.read_bytes(), set()
    events_start = 32 + 16 + len(recording.blocks(data)[0][1])
    for offset in [*range(events_start, len(data), len(data) // 24), len(data) - 1]:
        path.write_bytes(data[:offset])
        cut = replay(path)
        assert "is cut short" in cut.stderr and cut.events == whole[:len(cut.events)]
        path.write_bytes(data[:offset] + bytes([data[offset] ^ 0x10]) + data[offset + 1:])
        flipped = replay(path, status=1)
        assert "is damaged" in flipped.stderr and flipped.events == cut.events
        counts.add(len(cut.events))
    assert {0, len(whole)} <= counts


@pytest.mark.parametrize("content, message", [
    (b"", "is empty"),
    (b"hello\n", "is not a ttop recording"),
    (recording.MAGIC, "cut short before its head ends"),
    (recording.assemble([], 2, b"9.1\x1b"), "format version 2, written by ttop 9.1\\x1b;"),
    (recording.assemble([(END, b"\0")]), "its head is malformed"),
    (recording.assemble([(HEAD, b"\xff\xff\xff\xff\x0f")]), "its head is malformed"),
])
def test_what_is_no_recording(path, content, message):
    path.write_bytes(content)
    result = ttop.run("-r", path, status=1)
    assert message in result.stderr and not result.stdout


def forge(path, *blocks, source=COUNTERS):
    """A file whose shape 1 has a number, the text of string 1, and a value of a later kind."""
    fields = encode(b"value", b"", 0, 0, b'te"xt', b"", 1, 0, b"later", b"", 2, 0)
    defined = encode(TYPE, encode(source, b"counter", b"a\x1bb", 3) + fields + b"more",
                     SHAPE, encode(1, 0, bytes([UNSIGNED, TEXT, 200])),
                     99, b"of a later kind", STRING, encode(0) + b"\x1b[2J")
    path.write_bytes(recording.assemble([
        (HEAD, encode(b"host", b"\x1b]0;x", b"later", b"key")), (77, b"of a later kind"),
        (DEFINITIONS, defined), *blocks, (END, encode(0, 5))]))


FIRST = encode(1, 20, 0b111000, 14, 2, 6)
SAME = encode(1, 0, 0)


def test_later_additions_are_skipped_and_text_is_escaped(path):
    forge(path, (EVENTS, FIRST + SAME * 4095))
    trace = replay(path)
    assert len(trace.events) == 4096 and trace.start["host"] == "\\x1b]0;x"
    assert trace.events[-1].items() >= {
        "time_ns": 10, "name": "a?b", "value": 7, "te?xt": "\\x1b[2J", "later": None}.items()
    forge(path, (EVENTS, FIRST), source=9)
    assert "1 events of a source that needs a newer ttop" in replay(path).stderr


@pytest.mark.parametrize("blocks, message", [
    ([(EVENTS, FIRST + SAME * 4096)], "limit of 4096 events"),
    ([(EVENTS, encode(2, 0, 0))], "an event is malformed"),
    ([(EVENTS, encode(1, 0, 0b10000, 4))], "an event is malformed"),
    ([(recording.FORGET, b""), (EVENTS, FIRST)], "an event is malformed"),
    ([(DEFINITIONS, encode(recording.STACK, encode(0, 2**40)))], "a definition is malformed"),
    ([(DEFINITIONS, encode(STRING, encode(200, 0)))], "a definition is malformed"),
    ([(DEFINITIONS, encode(STRING, bytes(2**20)) +
       encode(recording.LOCATION, encode(2, 0, 0, 0, 1000) + encode(2, 2, 0, 0) * 1000 + b"\0"))],
     "limit of 256 MiB"),
    ([(77, bytes(2**24 + 1))], "limit of 16 MiB"),
], ids=range(8))
def test_limits_and_malformed_blocks(path, blocks, message):
    forge(path, *blocks)
    assert message in replay(path, status=1).stderr


def test_a_recording_is_private(path):
    ttop.run("stat", "-w", path, "true")
    assert os.stat(path).st_mode & 0o777 == 0o600
