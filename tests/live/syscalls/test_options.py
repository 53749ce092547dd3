"""The options of ttop trace."""
import collections
import re
import signal
import subprocess

import pytest

from support import ttop
from support.syscalls import LINE, LOAD, SITUATIONS, both_engines, needs_bpf


def names(*options):
    trace = ttop.trace("trace", *options, "cat", "/absent", status=1)
    return {event["name"] for event in trace.where(type="syscall")}


def test_text_is_like_perfs():
    lines = ttop.run("trace", "-b", "--max-stack=16", "-e", "openat", "--failure", LOAD, "fail",
                     1).stdout.splitlines()
    first = next(number for number, line in enumerate(lines) if "ttop-absent" in line)
    assert LINE.fullmatch(lines[first])[1] == "openat(dfd: CWD, filename: /ttop-absent, " \
        "flags: RDONLY) = -1 ENOENT No such file or directory"
    assert any(re.fullmatch(r" +main \(.*/load\) load.c:\d+", line) for line in lines[first:])


def test_selection():
    assert names("-e", "trace=openat,mm*") == {"openat", "mmap"}
    assert names("-e", "%process") == names("-e", "trace=process") == {"execve", "exit_group"}
    files = names("-e", "%file,!openat")
    assert "execve" in files and not files & {"openat", "mmap", "close"}
    others = names("-e", "!mmap,close")
    assert "openat" in others and not others & {"mmap", "close"}


@both_engines
def test_errno_selection(engine):
    def errnos(wanted):
        trace = ttop.trace("trace", "--engine", engine, "-e", "read,ioctl,futex", "--errno", wanted,
                           SITUATIONS, "routine")
        return [event["errno"] for event in trace.events]

    assert errnos("etimedout,11") == ["EAGAIN", "ETIMEDOUT"]
    assert errnos("!EAGAIN") == ["ENOTTY", "ETIMEDOUT"]


@both_engines
def test_duration(engine):
    trace = ttop.trace("trace", "--engine", engine, "-e", "%desc,!%file", "--duration", "250",
                       SITUATIONS, "slow")
    assert all(event.get("state") or event["duration_ns"] >= 250e6 for event in trace.events)
    assert any("poll" in event["name"] and event["duration_ns"] for event in trace.events)


@both_engines
def test_summary_equals_the_events(engine):
    command = "--engine", engine, "-e", "openat,mmap,exit_group", LOAD, "fail", 500
    calls = ttop.trace("trace", *command).where(type="syscall")
    for more in [], ["--filter", "comm=load"]:
        trace = ttop.trace("trace", "-s", *more, *command)
        totals = trace.where(type="syscall_total")
        assert {t["name"]: t["calls"] for t in totals} == \
            collections.Counter(call["name"] for call in calls)
        opens = trace.one(name="openat")
        assert opens["errnos"] == {"ENOENT": sum(call["errno"] == "ENOENT" for call in calls)}
        assert 0 < opens["mean_ns"] <= opens["max_ns"] < opens["total_ns"]
        assert trace.one(type="process_total", comm="load")["calls"] == len(calls)


def test_summary_table():
    text = ttop.run("trace", "-s", "--failure", "-e", "openat", LOAD, "fail", 77).stdout
    assert re.search(r"^openat +77 +77( +\d+\.\d{3}){3}  ENOENT 77$", text, re.M)
    assert re.search(r"^load/\d+ +77 +77 ", text, re.M)


@both_engines
def test_attach_covers_present_and_later_threads(spawn, background, engine):
    process = spawn(SITUATIONS, "threads")
    assert process.stdout.readline() == b"ready\n"
    run = background("trace", "--engine", engine, "--failure", "-g", "-e", "*access*",
                     "-p", process.pid)
    process.stdin.write(b"x")
    trace = run.finish()
    assert len({event["tid"] for event in trace.events}) + trace.summary["lost"] == 400
    assert {event["stack_end"] for event in trace.where(type="syscall")} == {"complete"}
    assert engine == "perf" or not trace.summary["lost"]


@both_engines
def test_comm_narrows(engine):
    trace = ttop.trace("trace", "--engine", engine, "--failure", "-e", "openat", "--comm", "lo*",
                       "sh", "-c", f"cat /absent; {LOAD} fail 9; cat /absent; {LOAD} fail 9")
    assert [event["comm"] for event in trace.events] == ["load"] * 18


@both_engines
def test_call_still_blocked_at_the_end(spawn, background, engine):
    process = spawn(SITUATIONS, "threads")
    assert process.stdout.readline() == b"ready\n"
    ttop.wait_until(lambda: "pipe" in open(f"/proc/{process.pid}/wchan").read(), "the read")
    run = background("trace", "--engine", engine, "-e", "read", "-t", process.pid)
    assert run.finish(signal.SIGINT).one(name="read")["state"] == "blocked"


@needs_bpf
def test_target_in_a_pid_namespace():
    trace = ttop.trace("trace", "--failure", "-g", "unshare", "-fp", LOAD, "fail", 1)
    event = trace.one(path="/ttop-absent")
    assert event["pid"] != 1 and "depth_10" in ttop.symbols(event)


@both_engines
def test_ttop_in_a_pid_namespace(engine):
    command = "unshare", "-fp", "--mount-proc", ttop.TTOP, "trace", "--json", "--engine", engine
    result = subprocess.run([*command, "--failure", "-e", "openat", LOAD, "fail", "2"], check=True,
                            capture_output=True, text=True, timeout=ttop.PATIENCE)
    events = ttop.Trace(result.stdout).events
    assert [event["comm"] for event in events] == ["load"] * 2 and 1 < events[0]["pid"] < 50


@pytest.mark.parametrize("options, message", [
    (["-e", "opnat"], "no syscall matches 'opnat'. Did you mean openat?"),
    (["-e", "zz*\033"], "no syscall matches 'zz*\\x1b'"),
    (["-e", "%fle"], "Did you mean %file?"),
    (["-e", "read,,write"], "a name is missing"),
    (["-e", "!*"], "leaves out every syscall"),
    (["-e", "x" * 100], "at most 64 bytes"),
    (["--errno", "ENOETN"], "Did you mean ENOENT?"),
    (["--errno", "4096"], "from 1 to 4095"),
    (["--engine", "ptrace"], "Choose bpf or perf"),
    (["--duration", "long"], "long"),
    (["-s", "--folded"], "Choose one"),
])
def test_bad_options_get_one_line(tmp_path, options, message):
    result = ttop.run("trace", *options, "touch", tmp_path / "ran", status=2)
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert not (tmp_path / "ran").exists()
