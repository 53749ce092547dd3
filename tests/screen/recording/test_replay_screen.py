"""Recording from the screen, and replay on it."""
import os
import re
import shlex
import signal
import tempfile
from pathlib import Path

from support import ttop

SITES = ttop.workload("recording/sites")
LAST_PATH = "settings-99.conf"
NOBODY = 65534
ENDED = re.compile(r"status=\d")


def paths(recording):
    events = ttop.trace("trace", "-r", recording).where(type="syscall")
    return [e["path"] for e in events if "settings" in (e["path"] or "")]


def test_every_active_source_is_recorded_and_opens_in_its_pane(terminal, spawn, tmp_path):
    target = spawn("sh", "-c", f"read _; {SITES} 100; read _")
    terminal.start("-w", "run.ttop", "-p", target.pid)
    for pane in "45":
        terminal.keys(pane, "x")
    terminal.wait_for("context-switches")
    target.stdin.write(b"\n")
    terminal.keys("1")
    terminal.wait_for(LAST_PATH)
    terminal.quit()
    kinds = {e["type"] for e in ttop.trace("trace", "-r", tmp_path / "run.ttop").events}
    assert kinds >= {"syscall", "fault", "counter"}

    terminal.type("clear\r")
    terminal.start("-r", "run.ttop").wait_for(LAST_PATH)
    terminal.type("\\path~*-42.conf\r")
    terminal.wait_gone(LAST_PATH)
    terminal.keys("Enter")
    terminal.wait_for(re.compile(r"site_42.*\n.*main"))
    terminal.keys("Escape")
    terminal.wait_for("1 Syscalls")
    terminal.keys("5")
    terminal.wait_for(re.compile(r"page-faults +\d\d+"))
    terminal.quit()


def test_the_history_is_saved_as_a_recording(terminal, tmp_path):
    terminal.start("--", SITES).wait_for(LAST_PATH)
    terminal.keys("S", "C-u", "kept.ttop", "Tab", "Right", "Tab", "Left")
    terminal.wait_for(re.compile(r"\[all history\].*\n.*\[recording\]"))
    terminal.keys("Enter")
    ttop.wait_until((tmp_path / "kept.ttop").exists)
    terminal.quit()
    assert len(paths(tmp_path / "kept.ttop")) == 100


def test_a_pipe_and_a_cut_file(terminal, tmp_path):
    ttop.run("trace", "--failure", "-w", tmp_path / "run.ttop", SITES)
    terminal.type(f"head -c -1 run.ttop | {shlex.quote(ttop.TTOP)} -r -; echo status=$?\r")
    terminal.wait_for(LAST_PATH)
    terminal.wait_for("recording, cut short")
    terminal.quit()


def test_it_says_which_part_the_history_holds(terminal, tmp_path):
    ttop.run("trace", "--failure", "-w", tmp_path / "run.ttop", "-o", "/dev/null",
             SITES, 50000, 200)
    total = ttop.trace("trace", "-r", tmp_path / "run.ttop").summary["delivered"]
    terminal.resize(160, 24)
    terminal.start("-r", "run.ttop", "--history", "1M")
    terminal.wait_for(re.compile(rf"recording: the last \d+ of {total}"))
    terminal.quit()


def test_a_dropped_link_rescues_the_history_and_the_next_start_says_so_once(terminal, tmp_path):
    state = tmp_path / "state"
    (state / "ttop").mkdir(parents=True)
    older = [state / "ttop" / f"rescued-2001010{day}-000000.000.ttop" for day in range(1, 8)]
    for path in older:
        path.touch()
    settings = {"XDG_STATE_HOME": state, "SUDO_UID": 0}
    terminal.resize(240, 24)
    terminal.start("--", SITES, env=settings).wait_for(LAST_PATH)
    os.kill(terminal.pid, signal.SIGHUP)
    terminal.wait_for(ENDED)
    *kept, rescued = sorted((state / "ttop").glob("*.ttop"))
    assert kept == older[-4:] and len(paths(rescued)) == 100

    for is_first in True, False:
        terminal.type("clear\r")
        terminal.wait_gone(ENDED)
        terminal.start("--", SITES, env=settings)
        assert (rescued.name in terminal.wait_for(LAST_PATH)) == is_first
        terminal.quit()


def test_a_rescue_has_only_the_rights_of_the_user_behind_sudo(terminal):
    with tempfile.TemporaryDirectory() as name:
        home, roots = Path(name) / "home", Path(name) / "roots"
        for directory in home, roots:
            directory.mkdir()
        Path(name).chmod(0o755)
        os.chown(home, NOBODY, NOBODY)
        (home / "linked").symlink_to(roots)
        for state in home / "state", home / "linked":
            terminal.type("clear\r")
            terminal.wait_gone(ENDED)
            settings = {"XDG_STATE_HOME": state, "SUDO_UID": NOBODY, "SUDO_GID": NOBODY}
            terminal.start("--", SITES, env=settings).wait_for(LAST_PATH)
            os.kill(terminal.pid, signal.SIGHUP)
            terminal.wait_for(ENDED)
        rescued, = (home / "state" / "ttop").glob("*.ttop")
        assert {path.stat().st_uid for path in (rescued, *list(rescued.parents)[:2])} == {NOBODY}
        assert not list(roots.iterdir())
