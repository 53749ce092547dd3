"""What the screen counts, keeps and says about its rows is what happened."""
import json
import re
import sys

import pytest

from support import python, ttop
from support.stage import STAGE, Stage
from support.syscalls import needs_paths_of_stat

SCRIPTS = {
    "perl": ("perl", "-e", "-e qq(/absent/$_) for qw(a a a b b)"),
    "shell": ("sh", "-c", "for name in a a a b b; do test -e /absent/$name; done"),
}


@pytest.fixture
def stage(spawn):
    return Stage(spawn)


@pytest.mark.parametrize("language", SCRIPTS)
@needs_paths_of_stat
def test_a_scripts_paths_stay_apart(terminal, language):
    terminal.resize(140, 24)
    terminal.start("--filter", "path~/absent/*", "--", *SCRIPTS[language])
    terminal.wait_for("exited")
    terminal.keys("i", "v")
    terminal.wait_for(re.compile(r" 3 .*/absent/a.*\n +2 .*/absent/b"))
    terminal.keys("-")
    terminal.wait_for(re.compile(r"(?s) 2 match.* 2 .*/absent/b"))
    terminal.keys("V")
    assert "/absent/a ×" not in terminal.wait_for("/absent/b ×2")


@python.needs_bpf
def test_a_line_of_python_is_one_group(terminal):
    terminal.resize(140, 24)
    terminal.start("--filter", "path~/absent/*", "--", python.DEBIAN, "-Sc",
                   "import os\nfor name in 'aaabb': os.path.exists('/absent/' + name)\n"
                   "os.path.exists('/absent/a')")
    terminal.wait_for("exited")
    terminal.keys("i", "v")
    terminal.wait_for(re.compile(r" 5 .*<string>:2.*\n +1 .*<string>:3"))


def test_a_compiled_call_site_stays_one_group(terminal, stage):
    terminal.start("-p", stage.pid)
    stage.tell("distinct 40")
    terminal.keys("v")
    terminal.wait_for(re.compile(r" 40 .*openat"))


def test_all_calls_are_claimed_only_since_they_were_captured(terminal, stage):
    terminal.start("-p", stage.pid)
    terminal.keys("f")
    terminal.wait_for(re.compile(r"all calls since \d\d:\d\d:\d\d"))


def test_failures_are_not_called_all_calls_after_the_end(terminal):
    terminal.start("--", STAGE, "open", "/absent/last")
    terminal.wait_for("exited 0")
    terminal.keys("f")
    assert "failures only" in terminal.wait_for("No call that succeeded was captured")
    terminal.keys("R")
    terminal.wait_for(re.compile("all calls since|all captured calls"))


@pytest.mark.parametrize("options, claim", [(["--failure"], "failures only"),
                                            ([], "all captured calls")])
def test_a_replay_says_what_it_holds(terminal, tmp_path, options, claim):
    ttop.run("trace", *options, "-w", tmp_path / "run.ttop", STAGE, "open", "/absent/last")
    terminal.start("-r", tmp_path / "run.ttop")
    terminal.wait_for("/absent/last")
    terminal.wait_for(claim)


@pytest.mark.parametrize("show, hide", [("r", "r"), ("\\errno=eagain\r", "Escape")])
def test_hidden_routine_failures_stop_coming(terminal, stage, show, hide):
    terminal.start("-p", stage.pid)
    terminal.type(show)
    ttop.wait_until(lambda: stage.tell("routine 1") or "EAGAIN" in terminal.text(), "a routine row")
    terminal.keys(hide)
    terminal.wait_gone("EAGAIN")
    ttop.wait_until(lambda: stage.tell("routine 1000") or
                    re.search(r"(\d{4}|k) routine hidden", terminal.text()), "a count")


def test_copying_in_tmux_names_the_setting(terminal, stage):
    terminal.start("-p", stage.pid)
    stage.tell("open /absent/copied")
    terminal.wait_for("/absent/copied")
    terminal.tmux("set", "-s", "set-clipboard", "external")
    terminal.keys("y")
    screen = " ".join(terminal.wait_for("Copied").split())
    terminal.tmux(*re.search(r"needs: tmux (set .*? on)", screen).group(1).split())
    terminal.keys("y")
    ttop.wait_until(lambda: terminal.tmux("list-buffers"), "the copy")
    assert "/absent/copied" in terminal.tmux("show-buffer")


def test_all_history_keeps_a_crash_that_was_evicted(terminal):
    script = (f"{sys.executable} -Sc 'import ctypes; ctypes.string_at(8)'; "
              "for _ in $(seq 250); do /bin/true; done; exec sleep 0")
    terminal.start("faults", "--history", "1M", "--no-stack", "sh", "-c", script)
    terminal.wait_for("exited 0")
    # Faults wait for their names, in order.
    terminal.wait_for(re.compile(r" sleep/\d"))
    terminal.keys("S", "C-u", "all.json", "Tab", "Right", "Tab", "Right")
    terminal.wait_for(re.compile(r"(?si)\[all history\].*\[json"))
    terminal.keys("Enter")
    terminal.wait_for("Saved")
    lines = [json.loads(line) for line in (terminal.directory / "all.json").open()]
    assert lines[-1]["filtered"] > 1000 and lines[1]["addr"] == "0x8"
