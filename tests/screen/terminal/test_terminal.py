"""Odd terminals, slow links, and every way out."""
import re
import shlex
import signal

import pytest

from support import ttop
from support.pty_screen import PtyScreen
from support.sshd import start_sshd
from support.stage import Stage

COLOUR = re.compile(rb"\x1b\[([0-9]+;)*[34][0-8](;[0-9]+)*m")


@pytest.fixture
def stage(spawn):
    return Stage(spawn)


def screen_on(stage, directory, *args, **options):
    screen = PtyScreen([ttop.TTOP, "-p", stage.pid, *args], directory, **options)
    screen.wait_for("lost 0")
    return screen


@pytest.mark.parametrize("env, has_colour, is_ascii", [
    ({"TERM": "xterm-256color"}, True, False),
    ({"TERM": "tmux-256color"}, True, False),
    ({"TERM": "screen"}, True, False),
    ({"TERM": "linux"}, True, False),
    ({"TERM": "vt100"}, False, True),
    ({"NO_COLOR": "1"}, False, False),
    ({"LANG": "C"}, True, True),
    ({"LANG": "xx_XX.UTF-8"}, True, False),
])
def test_terminals_and_locales(stage, tmp_path, env, has_colour, is_ascii):
    with screen_on(stage, tmp_path, env=env) as screen:
        stage.tell("open /absent/é", "open /absent/b")
        screen.wait_for("filename: /absent/b")
        screen.send("\033[A")
        screen.wait_for(r"filename: /absent/\xc3\xa9" if is_ascii else "filename: /absent/é")
        assert bool(COLOUR.search(screen.output)) == has_colour
        assert screen.output.isascii() == is_ascii
        # The terminal's own background is kept, light or dark.
        assert screen.emulator.buffer[12][40].bg == "default"
        screen.send("q")
        assert screen.wait_for_exit() == 0


@pytest.mark.parametrize("name", ["no-such-terminal", "dumb"])
def test_an_unknown_terminal_falls_back(stage, tmp_path, name):
    with screen_on(stage, tmp_path, env={"TERM": name}) as screen:
        screen.wait_for(f"TERM={name} is unknown")


def test_unknown_and_harmless_keys_do_nothing(stage, tmp_path):
    with screen_on(stage, tmp_path) as screen:
        screen.send("\033[18~\033[19~\033[20~\033[99;9q\033\033 ")
        screen.wait_for("PAUSED")
        assert screen.process.poll() is None and stage.process.poll() is None


@pytest.mark.parametrize("number, status", [
    (None, 0), (signal.SIGTERM, 0), (signal.SIGINT, 0), (signal.SIGHUP, 0),
    (signal.SIGABRT, -signal.SIGABRT), (signal.SIGSEGV, -signal.SIGSEGV),
])
def test_the_terminal_is_restored(stage, tmp_path, number, status):
    env = {"ASAN_OPTIONS": "handle_segv=0", "TSAN_OPTIONS": "handle_segv=0"}
    with screen_on(stage, tmp_path, env=env) as screen:
        assert not screen.is_restored()
        if number:
            screen.process.send_signal(number)
        else:
            screen.send("\x03")
        assert screen.wait_for_exit() == status
        assert screen.is_restored()
    assert stage.process.poll() is None


@pytest.mark.parametrize("controlling", [True, False], ids=["SIGHUP", "only EIO"])
def test_a_dropped_link_ends_ttop_and_keeps_the_history(stage, tmp_path, controlling):
    with screen_on(stage, tmp_path, controlling=controlling) as screen:
        stage.tell("open /absent/seen")
        screen.wait_for("/absent/seen")
        screen.hang_up()
        assert screen.wait_for_exit() == 0
    (rescued,) = tmp_path.glob("state/ttop/rescued-*.ttop")
    assert "/absent/seen" in ttop.run("-b", "-r", rescued).stdout
    with screen_on(stage, tmp_path) as screen:
        screen.wait_for("An earlier run lost its terminal")


def test_the_mouse_chooses_panes_and_rows(stage, tmp_path):
    with screen_on(stage, tmp_path, "--mouse") as screen:
        stage.tell("distinct 50", "open /absent/first", "open /absent/second")
        rows = screen.wait_for("filename: /absent/second").splitlines()
        row = next(n for n, text in enumerate(rows, 1) if "/absent/first" in text)
        screen.read_until_quiet()  # a click counts from what is drawn, however long ago that was
        screen.send(f"\033[<0;10;{row}M\033[<0;10;{row}m")
        screen.wait_for("filename: /absent/first")
        screen.send("\033[<0;48;1M\033[<0;48;1m")
        ttop.wait_until(lambda: "/absent/first" not in screen.text(), "another pane")


def fail_in_bursts(stage, count, ttop_pid):
    """Each burst fits the ring, so only a capture that is stuck loses any."""
    for _ in range(count // 1000):
        stage.tell("distinct 1000")
        ttop.wait_for_capture(ttop_pid)


def test_capture_goes_on_while_the_terminal_is_stalled(stage, tmp_path):
    with screen_on(stage, tmp_path) as screen:
        resume = screen.stop_output()
        fail_in_bursts(stage, 50000, screen.process.pid)
        stage.tell("open /absent/last")
        screen.send("\\")
        resume()
        # Frames that had queued up would come before the key's. Later ones depend on speed.
        assert screen.count_bytes_until("Filter:") < 4 * 80 * 24 * 2
        assert "lost 0" in screen.wait_for("filename: /absent/last")
        screen.send("/absent/\r")
        screen.wait_for("50001 match")


def test_a_signal_ends_ttop_while_the_terminal_is_stalled(stage, tmp_path):
    with screen_on(stage, tmp_path) as screen:
        screen.stop_output()
        stage.tell("distinct 5000")
        screen.process.terminate()
        assert screen.wait_for_exit() == 0


def test_over_ssh(stage, tmp_path, spawn):
    ssh = start_sshd(tmp_path, spawn)
    remote = shlex.join(["env", f"XDG_STATE_HOME={tmp_path}/state", "LANG=C.UTF-8", ttop.TTOP,
                         "-p", str(stage.pid)])
    with PtyScreen([*ssh, f"echo $$ >{tmp_path}/ttop.pid; exec {remote}"], tmp_path) as screen:
        screen.wait_for("lost 0")
        screen.process.send_signal(signal.SIGSTOP)
        fail_in_bursts(stage, 25000, int((tmp_path / "ttop.pid").read_text()))
        stage.tell("open /absent/remote")
        screen.process.send_signal(signal.SIGCONT)
        screen.wait_for("filename: /absent/remote")
        screen.send("\r")
        screen.wait_for("as of now: /absent does not exist")
        screen.process.kill()
    rescued = ttop.wait_until(lambda: list(tmp_path.glob("state/ttop/rescued-*.ttop")), "a rescue")
    assert ttop.Trace(ttop.run("--json", "-r", rescued[0]).stdout).summary["delivered"] == 25001
