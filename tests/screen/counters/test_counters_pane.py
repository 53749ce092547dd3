"""The Counters pane in a real terminal."""
import re

import pytest

from support import ttop
from support.counters import (GETPPID, Callers, amounts, need_perf_to_know_the_mark_for_threads,
                              perf)
from support.probes import CALLS, Server


def row(*cells):
    return re.compile(r"^.?\s*" + r"\s+".join(cells), re.MULTILINE)


def start(terminal, callers, *options):
    return terminal.start("stat", "-I", 50, "-p", callers.pid, *options)


def test_totals_rates_figures_and_the_three_states(terminal, spawn):
    callers = Callers(spawn, 2)
    start(terminal, callers, "-I", 300, "-e",
          f"task-clock,{GETPPID},emulation-faults,software/config=999/")
    terminal.wait_for(row("software/config=999/", "<not supported>"))
    callers.turn()
    terminal.wait_for(row("task-clock", r"[\d.]+ msec", r"\S+", r"[\d.]+ CPUs utilized", ".*█"))
    terminal.wait_for(row(GETPPID, "3,000"))
    terminal.wait_for(row("emulation-faults", "0", "0"))
    terminal.type("amajor-faults\r")
    terminal.wait_for(row("major-faults", "<not counted>"))
    terminal.quit()


def test_per_thread_and_per_cpu(terminal, spawn):
    callers = Callers(spawn, 2, "taskset", "-c", 0)
    start(terminal, callers, "-e", GETPPID).wait_for("TOTAL")
    callers.turn()
    terminal.keys("v")
    terminal.wait_for("These counts were not taken per CPU")
    terminal.keys("v")
    terminal.wait_for(row(r"caller-2/\d+", GETPPID, r"2,000.*\n",
                          r"caller-1/\d+", GETPPID, "1,000"))
    terminal.keys("V", "Enter")
    terminal.wait_for(row("0", GETPPID, "<not counted>"))
    callers.turn()
    terminal.wait_for(row("0", GETPPID, "3,000"))
    terminal.quit()


def test_adding_completes_keeps_the_others_and_explains_a_mistake(terminal, spawn):
    callers = Callers(spawn, 1)
    start(terminal, callers, "-e", GETPPID).wait_for("TOTAL")
    callers.turn()
    terminal.type("apage-fault\r")
    terminal.wait_for("Did you mean page-faults?")
    terminal.type("s,syscalls:sys_exit_getpp\t")
    terminal.wait_for("page-faults,syscalls:sys_exit_getppid")
    terminal.keys("Enter")
    terminal.wait_for(row("syscalls:sys_exit_getppid", "<not counted>"))
    callers.turn()
    terminal.wait_for(row("syscalls:sys_exit_getppid", "1,000"))
    terminal.wait_for(row(GETPPID, "2,000"))
    terminal.keys("d")
    terminal.wait_gone(GETPPID)
    terminal.type("\\name=page-faults\r")
    terminal.wait_gone("sys_exit_getppid")
    terminal.wait_for(row("page-faults", r"\d"))
    terminal.quit()


def test_it_saves_perf_data_and_opens_it(terminal, spawn, tmp_path):
    callers = Callers(spawn, 2)
    start(terminal, callers, "--per-thread", "-e", GETPPID).wait_for("THREAD")
    callers.turn()
    terminal.wait_for(row(r"caller-1/\d+", GETPPID, "1,000"))
    terminal.wait_for(row(r"caller-2/\d+", GETPPID, "2,000"))
    terminal.keys("S", "C-u", "pane.data", "Up", "Left")
    terminal.wait_for("[perf.data]")
    terminal.keys("Enter")
    ttop.wait_until((tmp_path / "pane.data").exists)
    terminal.quit()

    terminal.type("clear\r")
    terminal.start("stat", "report", "-i", "pane.data")
    terminal.wait_for(row(r"caller-2/\d+", GETPPID, "2,000"))
    terminal.keys("V", "V")
    terminal.wait_for(row(GETPPID, "3,000"))
    terminal.quit()

    need_perf_to_know_the_mark_for_threads()
    report = perf("stat", "report", "-i", tmp_path / "pane.data").stderr
    assert sorted(amounts(report, GETPPID).values()) == ["0", "1000", "2000"]


def test_from_another_pane_it_starts_only_when_asked(terminal, spawn):
    callers = Callers(spawn, 1)
    terminal.start("-p", callers.pid).keys("5")
    terminal.wait_for("x counts CPU time")
    terminal.keys("x")
    terminal.wait_for(row("context-switches"))
    terminal.quit()


@pytest.mark.alone
def test_a_probe_of_this_run_is_counted_by_its_name(terminal, spawn):
    server = Server(spawn)
    terminal.start("probe", "-p", server.pid, "-x", CALLS, "-e", "handle")
    terminal.type("5aprobe/ha\t\r")
    terminal.wait_for(row("probe/handle", "<not counted>"))
    server.do("handle", 7)
    terminal.wait_for(row("probe/handle", "7 "))
    leftovers = f"ttop_{terminal.pid}_*/*"
    terminal.quit()
    assert "no dynamic event" in ttop.run("probe", "-n", "--del", leftovers, status=1).stderr
