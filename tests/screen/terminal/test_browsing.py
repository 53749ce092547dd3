"""The syscall pane in tmux, over real failures."""
import json
import os
import re
import subprocess

import pytest

from support import ttop
from support.stage import STAGE, Stage
from support.syscalls import needs_bpf


@pytest.fixture
def stage(spawn):
    return Stage(spawn)


def saved_file(terminal):
    name = re.search(r"Saved (\S+)", terminal.wait_for("Saved ")).group(1)
    return terminal.directory / name


def test_pause_inspect_and_snapshot(terminal, stage):
    terminal.start("-p", stage.pid, env={"SUDO_UID": 4321, "SUDO_GID": 4322})
    terminal.wait_for("Waiting for a syscall to fail")
    stage.tell("open /absent/app.conf")
    terminal.wait_for(re.compile(r"openat +ENOENT .*/absent/app.conf +load_conf"))
    terminal.keys("Space")
    terminal.wait_for("PAUSED +0")
    stage.tell("repeat 96")
    assert "/absent/repeated" not in terminal.wait_for("PAUSED +96")

    terminal.keys("Enter")
    screen = terminal.wait_for("/* the call site */")
    line = re.search(r"▸ *(\d+) +outcome = open", screen).group(1)
    assert re.search(rf"load_config +stage.c:{line} ", screen)
    terminal.keys("End")
    wrapped_path = r"(\n +)?".join(map(re.escape, STAGE))
    terminal.wait_for(re.compile(rf"command +{wrapped_path}( |\n +)-\n"))
    terminal.keys("Escape", "Space")
    terminal.wait_for("/absent/repeated ×96")

    terminal.keys("s")
    snapshot = saved_file(terminal)
    text, status = snapshot.read_text(), snapshot.stat()
    assert re.fullmatch(r"ttop-\d{8}-\d{6}\.txt", snapshot.name)
    assert (status.st_mode & 0o777, status.st_uid, status.st_gid) == (0o600, 4321, 4322)
    for part in (os.uname().nodename, os.uname().release, f"pid {stage.pid}", "seen 97", "lost 0",
                 "filter:  none", f"stage.c:{line}\n", "/absent/app.conf", "(96 times", "_start"):
        assert part in text
    terminal.quit()


def test_the_screen_stays_when_the_target_exits(terminal):
    terminal.start("--", STAGE, "open", "/absent/last", "exit", 3)
    screen = terminal.wait_for("exited 3")
    assert "as root" in screen
    terminal.wait_for("exited with 3")
    terminal.keys("/", "last", "Enter", "Enter")
    terminal.wait_for(re.compile(r"(?s)Callchain.*load_config"))
    terminal.keys("Escape", "Escape", "Escape", "R")
    terminal.wait_for(re.compile(r"(?s)/absent/last.*exited with 3.*/absent/last"))
    terminal.quit()


@needs_bpf
def test_outside_text_stays_text(terminal, stage):
    terminal.start("-p", stage.pid)
    long_path = "/absent" + "/0123456" * 511
    stage.tell(b"name \x1b[2J\x9b\r", b"open /absent/\x1b]0;x\x07\xc2\x9b\xff")
    screen = terminal.wait_for(r'"/absent/\x1b]0;x\x07\xc2\x9b\xff"')
    assert r"\x1b[2J\x9b\r/" in screen and "lost 0" in screen
    stage.tell(f"open {long_path}")
    terminal.wait_for("0123456/0123456")
    terminal.resize(200, 50)
    terminal.keys("Enter")
    assert long_path in re.sub(r"\s", "", terminal.wait_for("Callchain"))
    terminal.keys("Escape", "s")
    text = saved_file(terminal).read_bytes()
    assert long_path.encode() in text and not re.search(rb"[\x00-\x09\x0b-\x1f\x7f-\xff]{3}|\x1b",
                                                        text.replace("·".encode(), b""))


def test_routine_failures_are_counted_until_asked_for(terminal, stage):
    terminal.start("-p", stage.pid)
    stage.tell("routine 70")
    assert "EAGAIN" not in terminal.wait_for("70 routine hidden")
    terminal.type("\\errno=eagain\r")
    terminal.wait_for("0 match")
    ttop.wait_until(lambda: stage.tell("routine 1") or "EAGAIN" in terminal.text(), "a routine row")
    terminal.keys("Escape", "r", "r")
    terminal.wait_gone("EAGAIN")
    terminal.keys("r")
    terminal.wait_for("EAGAIN")


@needs_bpf
def test_the_loaders_searches_fold(terminal, tmp_path):
    (tmp_path / "lib").mkdir()
    terminal.resize(140, 30)
    terminal.start("--", "env", f"LD_LIBRARY_PATH={tmp_path}/lib:/absent",
                   "LD_PRELOAD=libgone.so.1", "LANG=C", STAGE)
    screen = terminal.wait_for(
        re.compile(r"ENOENT .*libgone.so.1: tried \d+ directories, never found"))
    assert "libc.so.6: tried" not in screen
    terminal.keys("r")
    terminal.wait_for(re.compile(r"found .*libc.so.6: tried \d+ directories"))
    terminal.keys("m")
    assert "libgone.so.1: tried" in terminal.wait_for("never found (m)")
    terminal.wait_gone("libc.so.6: tried")


def test_retries_on_new_sockets_fold(terminal):
    terminal.resize(120, 24)
    terminal.start("--filter", "call=connect", "--", ttop.workload("screen/billing"))
    terminal.wait_for(re.compile(r"ECONNREFUSED .*127.0.0.1:15432 ×118 +db_open"))


def test_the_command_has_a_terminal_of_its_own(terminal):
    script = r"printf '\033[2Jno%s\n' ise; read -r name; cat /absent/$name; read -r _"
    terminal.start("--", "sh", "-c", script)
    assert "noise" not in terminal.wait_for("routine hidden")
    terminal.keys("o")
    terminal.wait_for("noise")
    terminal.type("typed\r")
    terminal.wait_for("cat: /absent/typed: No such file")
    terminal.keys("C-]")
    terminal.wait_for("exited with 1")
    terminal.type("/typed\r")
    terminal.wait_for(re.compile("ENOENT.*/absent/typed"))
    terminal.quit()


def test_the_target_can_be_changed(terminal, stage, spawn):
    other = Stage(spawn)
    terminal.start("-p", stage.pid)
    terminal.keys("p")
    terminal.type(f"stage/{other.pid}")
    # Enter is pressed only on this choice: any other would trace what the test did not start.
    terminal.wait_for(re.compile(rf"─ │\n.*│ [ >]stage/{other.pid} "))
    terminal.keys("Enter")
    terminal.wait_for(f"pid {other.pid}")
    ttop.wait_until(lambda: stage.tell("open /absent/old") or other.tell("open /absent/new")
                    or "/absent/new" in terminal.text(), "the new target's failure")
    assert "/absent/old" not in terminal.text()


def test_the_thread_view_merges_sources(terminal, stage):
    terminal.start("-p", stage.pid)
    terminal.keys("4", "x")
    terminal.wait_for("4 Faults•")
    stage.tell("thread /absent/other", "child /absent/child", "open /absent/own")
    terminal.wait_for(f"stage/{stage.pid}")
    terminal.keys("1")
    terminal.wait_for("/absent/own")
    terminal.keys("t")
    screen = terminal.wait_for(
        re.compile(r"(?s)around this moment.*fault .*0 +syscall +ENOENT +openat.*/absent/own"))
    assert "/absent/other" not in screen and "/absent/child" not in screen


def test_save_as_asks_before_replacing(terminal, stage, tmp_path):
    (tmp_path / "out").write_text("precious")
    terminal.start("-p", stage.pid, "--filter", "not repeated")
    stage.tell("repeat 3", "open /absent/kept")
    terminal.wait_for("/absent/kept")
    for answer in "n", "y":
        assert (tmp_path / "out").read_text() == "precious"
        terminal.keys("S", "C-u", "out", "Tab", "Tab", "Right", "Enter")
        terminal.wait_for("out exists. Replace it?")
        terminal.keys(answer)
        terminal.wait_gone("Replace it?")
    trace = ttop.Trace(saved_file(terminal).read_text())
    assert [event["path"] for event in trace.events] == ["/absent/kept"]
    assert trace.summary["filtered"] == 3

    terminal.keys("S", "C-u", "all", "Tab", "Right", "Tab", "Right", "Right", "Enter")
    terminal.wait_for("Saved all")
    assert re.fullmatch(r"stage;_start;.*;main;act;load_config;.*;openat;ENOENT 4\n",
                        (tmp_path / "all").read_text())
    terminal.keys("S", "C-u", "one", "Tab", "Left", "Tab", "Left", "Enter")
    terminal.wait_for("Saved one")
    replayed = ttop.run("-r", tmp_path / "one", "--json").stdout.splitlines()
    assert [json.loads(line).get("path") for line in replayed] == [None, "/absent/kept", None]


def test_copying_reaches_the_terminals_clipboard(terminal, stage):
    terminal.start("-p", stage.pid)
    stage.tell("open /absent/copied")
    terminal.wait_for("load_config")
    terminal.keys("y")
    ttop.wait_until(lambda: terminal.tmux("list-buffers"), "the clipboard")
    assert re.match(r"(?s)openat\(.*/absent/copied.*load_config", terminal.tmux("show-buffer"))


def test_resizing_under_load_keeps_selection_and_dialog(terminal, stage):
    terminal.start("-p", stage.pid)
    stage.tell("open /absent/chosen", "flood 5000")
    terminal.wait_for(re.compile(r"/absent/\d"))
    terminal.type("/chosen\r?")
    for width, height in (1, 1), (300, 100), (2, 50), (41, 9), (200, 2):
        terminal.resize(width, height)
    terminal.wait_for("too small")
    terminal.resize(100, 30)
    terminal.wait_for("Help for ttop")
    terminal.keys("Escape")
    terminal.wait_for("filename: /absent/chosen")
    terminal.quit()


def test_stop_on_ends_the_capture_and_keeps_the_screen(terminal, stage):
    terminal.start("-p", stage.pid, "--stop-on", "path~stop", "--clock", "mono")
    stage.tell("open /absent/stop")
    terminal.wait_for("ended")
    stage.tell("open /absent/later")
    terminal.keys("C-l")
    screen = terminal.wait_for(re.compile(r"\d+\.\d{3} +stage/.*/absent/stop"))
    assert "/absent/later" not in screen


def test_quitting_ends_the_command_and_its_children(terminal, tmp_path):
    terminal.start("--", "sh", "-c", "trap '' HUP; sleep 1000 & echo $! >child; wait")
    child = ttop.wait_until(lambda: (tmp_path / "child").exists()
                            and (tmp_path / "child").read_text().strip())
    terminal.keys("q")
    terminal.wait_for("status=0")
    state = subprocess.run(["ps", "-o", "stat=", "-p", child], capture_output=True, text=True)
    assert state.stdout[:1] in ("", "Z")
