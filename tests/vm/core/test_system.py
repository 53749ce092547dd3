"""The whole system as the target, and what only a machine of one's own can stage."""
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.pty_screen import PtyScreen
from support.sshd import start_sshd
from support.stage import STAGE, Stage

ABSENT = ("--failure", "--filter", "path~/tmp/absent/*")


def test_system_wide_sees_old_and_new_processes_but_not_ttop(spawn, background):
    old = Stage(spawn)
    run = background("trace", "-a", "-g", "--failure")
    old.tell("open /tmp/absent/old")
    subprocess.run([STAGE, "open", "/tmp/absent/new"], check=True)
    trace = run.finish(signal.SIGINT)
    for name in "old", "new":
        event = trace.one(path=f"/tmp/absent/{name}")
        assert "load_config" in ttop.symbols(event) and event["stack_end"] == "complete"
    assert not trace.where(pid=run.process.pid)


@pytest.mark.kernel("6.1")
def test_the_screen_catches_a_unit_that_restarts_in_a_loop(terminal):
    group = Path("/sys/fs/cgroup/system.slice/flaky.service")
    # As systemd does. Without a controller the kernel does not announce new cgroups.
    (group.parents[1] / "cgroup.subtree_control").write_text("+pids")
    terminal.start("--unit", "flaky")
    terminal.wait_for("unit flaky.service")
    subprocess.run([STAGE, "open", "/tmp/absent/outside"], check=True)
    for attempt in range(3):
        group.mkdir(parents=True)
        subprocess.run(["sh", "-c", f"echo $$ >{group}/cgroup.procs; exec {STAGE} "
                                    f"open /tmp/absent/try{attempt}/conf{attempt} exit 1"])
        group.rmdir()
    group.parent.rmdir()
    screen = terminal.wait_for(re.compile("(?s)conf0.*conf1.*conf2.*exited with 1"))
    assert "outside" not in screen
    terminal.resize(160, 24)
    terminal.wait_for(re.compile(r"stage/\d+ +flaky.service +openat"))
    terminal.keys("v", *"bbbbb")
    terminal.wait_for(re.compile(r"(?s)top by cgroup.*/system.slice/flaky.service"))


@pytest.mark.kernel("6.12")
def test_drawing_over_ssh_and_tmux_causes_no_feedback(tmp_path, spawn):
    ssh = start_sshd(tmp_path, spawn)
    relays = "comm~sshd or comm~tmux*server"
    inner = shlex.join([ttop.TTOP, "trace", "--no-stack", "--filter", relays])
    tmux = ["tmux", "-S", f"{tmp_path}/tmux", "-f", "/dev/null"]
    remote = shlex.join([*tmux, "new", f"read go; {inner}"])
    with PtyScreen([*ssh, remote], tmp_path, 120) as screen:
        try:
            screen.wait_for("[0]")
            screen.send("\r")
            screen.wait_for("minus relay")
            for key, shown in ("?", "Help for"), ("q", "q Quit"), ("v", "top by"), ("V", "stream"):
                screen.send(key)
                screen.wait_for(shown)
            assert " 0 match" in screen.text()
            screen.send("X")
            screen.wait_for("sshd/")
            screen.wait_for("tmux: server/")
        finally:
            subprocess.run([*tmux, "kill-server"])


@pytest.mark.kernel("6.12")
def test_a_cpu_that_comes_online_is_followed(background):
    switch = Path("/sys/devices/system/cpu/cpu1/online")
    switch.write_text("0")
    try:
        run = background("trace", "-a", "-g", *ABSENT)
    finally:
        switch.write_text("1")
    ttop.wait_until(lambda: "CPU 1 came online" in run.err.read_text(), "the notice")
    subprocess.run(["taskset", "-c", "1", STAGE, "open", "/tmp/absent/late"], check=True)
    event = run.finish(signal.SIGINT).one(path="/tmp/absent/late")
    assert event["cpu"] == 1 and "load_config" in ttop.symbols(event)


@pytest.mark.kernel("6.1")
def test_a_full_disk_costs_a_snapshot_but_no_history(terminal, spawn, tmp_path):
    stage, small = Stage(spawn), tmp_path / "small"
    small.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4k", "small", small], check=True)
    try:
        terminal.start("-p", stage.pid, "--no-stack")
        stage.tell("distinct 200")
        terminal.wait_for("/absent/199")
        terminal.keys("S", "C-u", "small/out", "Enter")
        terminal.wait_for("No space left")
        assert not os.listdir(small)
    finally:
        subprocess.run(["umount", small], check=True)
    terminal.keys("S", "C-u", "out", "Enter")
    terminal.wait_for("Saved out")
    assert (tmp_path / "out").read_text().count("ENOENT") == 200
