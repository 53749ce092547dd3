"""Replay prints what the live run printed."""
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import recording, ttop
from support.recording import check_replay

SITES = ttop.workload("recording/sites")
FAILURES = ["--failure", "-g", "-e", "openat"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ttop"


def failures(trace):
    return [e for e in trace.where(type="syscall") if (e["path"] or "").startswith("/absent/")]


def test_syscalls(path):
    text, json, folded = check_replay(path, "trace", *FAILURES, SITES, 300)
    assert "site_99" in text and "main;site_42" in folded
    assert len(failures(ttop.Trace(json))) == 300


def test_a_quiet_run_only_records(path):
    assert ttop.run("trace", *FAILURES, "-q", "-w", path, SITES, 300).stdout == ""
    assert len(failures(ttop.Trace(ttop.run("trace", "--json", "-r", path).stdout))) == 300
    assert ttop.run("trace", "-q", "-r", path).stdout == ""
    for printing in "--json", "-s":
        assert "-q" in ttop.run("trace", "-q", printing, "-r", path, status=2).stderr


def test_all_syscalls_with_hostile_names(path):
    name = b"/absent/\x1b[2J\xff\"\n"
    text, _ = check_replay(path, "trace", "--clock", "wall", "sh", "-c", 'ls -l / "$0"; true', name,
                           formats=["-b", "--json"], errors="replace")
    assert ("\\x1b" if ttop.built_with("bpf") else "") + "[2J\\xff" in text


def test_a_summary(path):
    live = ttop.run("trace", "-s", "-w", path, SITES).stdout
    assert "openat" in live
    assert ttop.run("trace", "-s", "-r", path).stdout == live


def test_probes(path):
    _, json, _ = check_replay(path, "probe", "-g", "-x", SITES, "-e", "site_07", SITES, 300)
    assert len(ttop.Trace(json).where(type="probe")) == 3


def test_faults_with_registers(path):
    text, json, _ = check_replay(path, "faults", "-g", "true")
    assert "page-fault" in text and ttop.Trace(json).events[-1]["regs"]


@pytest.mark.parametrize("options", [[], ["-I", 10, "-A"], ["--per-thread"]])
def test_counters(path, options):
    text, _ = check_replay(path, "stat", *options, "sleep", 0.03, formats=["-b", "--json"])
    assert "task-clock" in text


def test_filters_then_and_now(path):
    json, = check_replay(path, "trace", *FAILURES, "--filter", "path~*-1?.conf", SITES,
                         formats=["--json"])
    assert ttop.Trace(json).summary["filtered"] >= 90
    narrowed = ttop.trace("trace", "-r", path, "--filter", "stack~site_17")
    assert narrowed.one()["path"] == "/absent/settings-17.conf"
    assert narrowed.summary["seen"] == ttop.Trace(json).summary["seen"]


def test_gaps(path, spawn, background):
    gate = spawn("sh", "-c", f"read _; exec {SITES} 20000")
    run = background("trace", *FAILURES, "--buffer", "64K", "-w", path, "-p", gate.pid)
    run.process.send_signal(signal.SIGSTOP)
    gate.communicate(b"\n")
    run.process.send_signal(signal.SIGCONT)
    assert run.finish().summary["lost"] > 0
    assert ttop.run("-r", path, "--json").stdout == run.out.read_text()


def test_it_needs_no_privileges_and_no_binaries():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        program, tracer = shutil.copy(SITES, directory), shutil.copy(ttop.TTOP, directory)
        live = ttop.run("trace", *FAILURES, "-w", directory / "run.ttop", program).stdout
        os.unlink(program)
        directory.chmod(0o755)
        (directory / "run.ttop").chmod(0o644)
        replayed = subprocess.run([tracer, "-r", directory / "run.ttop"], user=65534, check=True,
                                  capture_output=True, text=True)
    assert "site_42" in live and replayed.stdout == live


def test_more_than_the_history_holds_prints_whole(path):
    live = ttop.run("trace", "--failure", "-w", path, SITES, 60000, 100).stdout
    assert live.count("/absent/") > 50000
    assert ttop.run("-r", path, "--history", "1M").stdout == live


def test_a_pipe_is_watched_live(spawn):
    sender = spawn(ttop.TTOP, "trace", *FAILURES, "-w", "-", "sh", "-c",
                   f"echo noise; {SITES} 1; read _")
    watcher = spawn(ttop.TTOP, "-r", "-", stdin=sender.stdout)
    assert any(b"/absent/settings-00.conf" in line for line in iter(watcher.stdout.readline, b""))
    assert sender.poll() is None
    sender.stdin.write(b"\n")
    watcher.stdout.read()
    assert (sender.wait(ttop.PATIENCE), watcher.wait(ttop.PATIENCE)) == (0, 0)


def test_it_describes_itself(path, spawn):
    target = spawn("cat")
    ttop.run("stat", "-e", "cs,faults", "-C", 0, "-w", path, "-p", target.pid, "--for", "10ms")
    head, machine = recording.head(path.read_bytes()), os.uname()
    assert [head[key] for key in ("host", "kernel", "machine", "cpus", "thread", "source")] == [
        [machine.nodename], [machine.release], [machine.machine], ["0"],
        [f"{target.pid} {target.pid} cat"], ["4 counters -e cs,faults"]]
    assert head["command_line"][0].startswith("ttop stat -e ")


def test_stacks_and_strings_are_stored_once(path):
    ttop.run("trace", *FAILURES, "-o", os.devnull, "-w", path, SITES, 20000, 50)
    data = path.read_bytes()
    assert 100 <= len(recording.definitions(data, recording.STACK)) < 120
    assert data.count(b"site_42") == 1
    assert len(data) < 40 * 20000
