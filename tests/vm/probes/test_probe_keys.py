"""Every kind of probe, made by keys."""
import re

import pytest

from support import ttop
from support.probes import CALLS, Server, append, listed, row, tracefs_state


def choose(terminal, letters, offer):
    terminal.type(letters)
    terminal.wait_for(re.compile(rf"│ [ >]{re.escape(offer)} "))


@pytest.mark.slow
def test_all_kinds_by_keys(terminal, spawn):
    before = tracefs_state()
    server = Server(spawn)
    terminal.resize(140, 50)
    terminal.start("probe", "-p", server.pid)
    terminal.wait_for("Press a")

    terminal.keys("a")
    choose(terminal, "do_sysopenat2", "do_sys_openat2")
    terminal.keys("Enter")
    terminal.wait_for(re.compile(r"filename +const char \*"))
    terminal.keys("Space", "Down", "Space")
    terminal.wait_for("do_sys_openat2 dfd=%di:s32 filename=+0(%si):string")
    terminal.keys("Enter")
    terminal.wait_for(row("on", "probe/do_sys_openat2", "kprobe"))

    terminal.keys("a", "Right")
    choose(terminal, "do_sysopenat2", "do_sys_openat2")
    terminal.keys("Enter", "Enter")
    terminal.wait_for(row("on", "probe/do_sys_openat2__return", "kretprobe"))

    for steps, name, kind in (2, "handle", "uprobe"), (3, "handle__return", "uretprobe"):
        terminal.keys("a", *["Right"] * steps)
        choose(terminal, "probes/calls", CALLS)
        terminal.keys("Enter")
        choose(terminal, "hndl", "handle")
        terminal.keys("Enter")
        terminal.type("index" if kind == "uprobe" else "")
        terminal.keys("Enter")
        terminal.wait_for(row("on", f"probe/{name}", kind))

    terminal.keys("a", *["Right"] * 4)
    choose(terminal, "enter_openat", "syscalls:sys_enter_openat")
    terminal.keys("Enter")
    choose(terminal, "filen", "filename")
    terminal.keys("Tab", "Enter")
    terminal.wait_for(row("on", "probe/sys_enter_openat", "eprobe"))

    terminal.keys("a", *["Right"] * 5)
    for letters, offer in [("calls:enter_openat", "syscalls:sys_enter_openat"),
                           ("exit_openat", "syscalls:sys_exit_openat"),
                           ("comm", "common_pid"), ("comm", "common_pid")]:
        choose(terminal, letters, offer)
        terminal.keys("Enter")
    for field in "start.dfd", "end.ret":
        choose(terminal, field[:-1], field)
        terminal.keys("Tab")
    terminal.keys("Enter")
    terminal.wait_for(row("on", "synthetic/latency", "synthetic"))

    server.do("open", 2)
    server.do("handle", 2)
    for kind in "kprobe", "kretprobe", "uprobe", "uretprobe", "eprobe", "synthetic":
        terminal.wait_for(re.compile(rf" {kind} +ttop +2 +0 "))
    for values in ["dfd: 1001  filename: /tmp/ttop-absent", "ret: -2", "index: 1", "ret: -1",
                   re.compile("sys_enter_openat +filename: /tmp/ttop-absent"),
                   re.compile(r"dfd: 1001  ret: -2  latency_ns: [1-9]")]:
        terminal.wait_for(values)
    terminal.keys("K")
    terminal.wait_for(row("on", "synthetic/latency", "synthetic", "kept"))
    terminal.quit()
    assert ttop.run("probe", "--del", "*").stdout == "deleted synthetic/latency\n"
    assert tracefs_state() == before


@pytest.mark.kernel("6.1")
def test_a_busy_probe_is_deleted_after_a_second_question(terminal, spawn):
    before = tracefs_state()
    append("dynamic_events", "p:theirs/busy do_exit")
    append("events/theirs/busy/enable", "1")
    terminal.start("probe", "-p", Server(spawn).pid)
    terminal.keys("l")
    terminal.wait_for("theirs/busy")
    terminal.keys("d")
    terminal.wait_for("is not this run's")
    terminal.keys("y")
    assert "top-level" in terminal.wait_for("Disable it wherever it is used")
    assert listed("theirs/busy")
    terminal.keys("y")
    terminal.wait_gone("theirs/busy")
    terminal.quit()
    assert tracefs_state() == before
