"""The page-fault pane, as a user sees it in 80x24."""
import re

import pytest

from support import faults, python, ttop
from support.faults import CRASHES, TOUCH, x86_only

# Holds a whole burst even without BPF, where each fault takes 16 KiB.
ROOMY = ("--buffer", "64M")


def snapshot(terminal):
    terminal.keys("s")
    found = ttop.wait_until(lambda: list(terminal.directory.glob("ttop-*.txt")), "a snapshot")
    return found[0].read_text()


def inspect_last(terminal, row):
    terminal.wait_for(row)
    terminal.keys("Enter")
    return terminal.wait_for("Stack memory")


@x86_only
def test_crash_is_inspected(terminal):
    terminal.start("faults", TOUCH, "crash=null")
    inspect_last(terminal, re.compile(r"SIGSEGV +0x10 "))
    screen = terminal.wait_for("return to crash")
    assert "address not mapped" in screen and "at poke+0x" in screen
    assert re.search(r"r12 +1122334455667788", screen) and re.search(r"rflags .* IF", screen)
    assert re.search(r"r13 +\w+ filled_table\+0x8", screen)
    if ttop.built_with("capstone"):
        assert re.findall(r"\*(r\w+)", screen) == ["rsi", "rdi"]

    terminal.keys("v")
    screen = terminal.wait_for("movb $1")
    code = r"mov byte ptr \[rdi \+ rsi\], 1" if ttop.built_with("capstone") else "bytes c6 04 37"
    assert re.search(r"=> \w+  " + code, screen)

    terminal.keys("Down", "Down")
    terminal.wait_for(re.compile(r"Stack memory.*\n.*frame of main"))
    text = snapshot(terminal)
    assert "r12 1122334455667788" in text
    assert re.search(r"frame of crash\n(.*\n)*\w+ \w{16} return to main\nframe of main", text)
    terminal.quit()


@pytest.mark.arm64
def test_crash_is_inspected_on_arm64(terminal):
    terminal.start("faults", TOUCH, "crash=null")
    screen = inspect_last(terminal, re.compile(r"SIGSEGV +0x10 "))
    assert re.search(r"x12 +1122334455667788", screen) and re.search(r"lr +\w+ .*crash", screen)
    assert "Tab to here for 13 more" in screen
    terminal.keys("Left", "G")
    terminal.wait_for(re.compile(r"x28 +\w+"))
    terminal.keys("Right", "v")
    screen = terminal.wait_for('"strb wzr')
    if ttop.built_with("capstone"):
        assert re.search(r"=> \w+  strb wzr, \[x0, x1\]", screen)
    terminal.quit()


def test_crash_is_kept_while_the_source_is_off(terminal):
    terminal.start("--", TOUCH, "pages=10", "crash=null")
    terminal.keys("4")
    assert "minor" not in terminal.wait_for(re.compile(r"SIGSEGV +0x10 "))
    assert re.search(r"(?s)[RX]12: 1122334455667788.* poke ", snapshot(terminal))
    assert "frame of poke" in inspect_last(terminal, "poke")
    terminal.quit()


@python.needs_bpf
def test_abort_and_overflow_while_the_source_is_off(terminal):
    terminal.start("--", "sh", "-c", f"{CRASHES} overflow; {CRASHES} assert")
    terminal.keys("4")
    terminal.wait_for(re.compile(r"SIGSEGV .* stack overflow +p[io]ng"))
    screen = inspect_last(terminal, re.compile(r"SIGABRT +failed assert\S+ check"))
    assert "stderr: crashes: " in screen and "`quantity == 42'" in screen
    terminal.keys("v", "v")
    terminal.wait_for(re.compile(r"arg +quantity = (2|<optimized out>)  int"))
    terminal.keys("Escape", "Up", "Enter")
    terminal.wait_for(re.compile(r"p[io]ng .12\d (?s:.*)recursive frames folded"))
    terminal.keys("F")
    terminal.wait_for(re.compile(r"(?s)(ping.*){3}"))
    terminal.quit()


@python.needs_bpf
def test_python_frames_of_a_crash_while_the_source_is_off(terminal):
    script = "import ctypes\ndef read_nothing():\n ctypes.string_at(8, 1)\nread_nothing()"
    terminal.start("--", python.DEBIAN, "-ISc", script)
    terminal.keys("4")
    terminal.wait_for(re.compile(r"SIGSEGV +0x8 .* read_nothing"))
    assert "read_nothing (python) <string>:3" in snapshot(terminal)
    terminal.quit()


def test_it_says_how_to_start_it(terminal):
    terminal.start("--", TOUCH, "wait")
    terminal.keys("4")
    assert " x Start " in terminal.wait_for("x starts tracing them")
    terminal.keys("x")
    assert " x Start " not in terminal.wait_for("Waiting for one")
    terminal.quit()


def test_dropped_stack_keeps_its_callchain(terminal):
    terminal.start("faults", *ROOMY, "--history", "4M", "--filter", "stack~touch_places",
                   TOUCH, "places", "pages=3000", "crash=null")
    terminal.wait_for(re.compile("exit|ended|killed", re.I))
    screen = inspect_last(terminal, re.compile(r"\[heap\]\S+ +poke"))
    assert "dropped" in screen and "main" in screen
    terminal.quit()


def test_top_and_address_map(terminal):
    terminal.start("faults", *ROOMY, TOUCH, "pages=2048", "wait")
    terminal.keys("v")
    terminal.wait_for(re.compile(r"2048 +2048 +0 .* poke "))
    # The line has room for this once the rate beside it has dropped.
    terminal.wait_for("not kept memory")
    terminal.keys("V", "V")
    terminal.wait_for(re.compile(r"\[anon\] .* 8\.\d MiB +20\d\d +0 +.█{28}"))
    terminal.wait_for(re.compile(r"touch/\d+ .* resident (8|9|10)\.\d MiB \(\+(8|9|10)\.\d MiB\)"))
    assert "[stack]" in snapshot(terminal)
    terminal.keys("/")
    terminal.type("stack")
    terminal.keys("Enter", "Enter")
    assert "[anon]" not in terminal.wait_for("[stack]+0x")
    terminal.quit()


def test_tree_and_flame_graph(terminal):
    terminal.start("faults", *ROOMY, TOUCH, "pages=2048", "wait")
    terminal.keys("v", "v")
    terminal.wait_for(re.compile(r"· tree.* 2048 +9\d\.\d% .* poke_pages ", re.DOTALL))
    terminal.keys("v")
    terminal.wait_for(re.compile(r"· flame.*poke_pages", re.DOTALL))
    terminal.quit()


@pytest.mark.slow
def test_recorded_crash_is_inspected(terminal, tmp_path):
    ttop.run("faults", "-b", "-g", "-w", tmp_path / "run.ttop", TOUCH, "crash=null",
             status=faults.SEGV)
    terminal.start("faults", "-r", "run.ttop")
    screen = inspect_last(terminal, "SIGSEGV")
    assert "frame of crash" in screen and "filled_table+0x8" in screen
    for width, height in (1, 1), (30, 8), (200, 50), (100, 45):
        terminal.resize(width, height)
        terminal.keys("Tab", "Down", "v")
    terminal.wait_for("Callchain")
    terminal.quit()


def test_panes_whose_source_never_ran_say_so(terminal):
    terminal.start("faults", "--", "sh", "-c", "exit 3")
    terminal.wait_for("exited 3")
    for pane in "1235":
        terminal.keys(pane)
        screen = terminal.wait_for("source is off, and has not traced the target")
        assert "No syscall" not in screen
        terminal.keys("4")
        terminal.wait_for("exited 3")
    terminal.keys("1", "x")
    assert "No syscall" not in terminal.wait_for("was started after the target had ended")
