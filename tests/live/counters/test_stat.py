"""ttop stat on processes of its own."""
import os
import signal
from pathlib import Path

import pytest

from support import ttop
from support.counters import GETPPID, Callers, amounts, perf, rows

CALLERS = ttop.workload("counters/callers")


def test_default_set_and_support_are_perfs():
    def support(text):
        return {row.name: row.amount == "<not supported>" for row in rows(text)}

    ours, theirs = support(ttop.run("stat", "true").stdout), support(perf("stat", "true").stderr)
    assert len(ours) == 9
    assert ours.items() <= theirs.items()


def test_a_command_is_counted_with_its_threads_from_its_exec_on():
    trace = ttop.trace("stat", "-e", f"{GETPPID},syscalls:sys_enter_execve", CALLERS, 3,
                       input="\n\n")
    calls = trace.one(name=GETPPID)
    assert (calls["value"], calls["raw"], calls["status"]) == (12000, 12000, "counted")
    assert calls["enabled_ns"] == calls["running_ns"] > 0
    assert trace.one(name="syscalls:sys_enter_execve")["value"] == 0


def test_the_exit_status_is_the_commands():
    assert "task-clock" in ttop.run("stat", "sh", "-c", "exit 7", status=7).stdout


def test_not_supported_not_counted_and_zero_differ(spawn):
    callers = Callers(spawn, 1)
    # The software PMU has no such event on any machine.
    events = ("-e", "software/config=999/,emulation-faults")
    busy = ttop.run("stat", *events, "-p", callers.pid, *callers.turn_command()).stdout
    assert amounts(busy, "software/config=999/") == {"": "<not supported>"}
    assert amounts(busy, "emulation-faults") == {"": "0"}

    callers.process.send_signal(signal.SIGSTOP)
    os.waitpid(callers.pid, os.WUNTRACED)
    idle = ttop.trace("stat", *events, "-p", callers.pid, "--for", "10ms")
    assert [(e["status"], e["value"], e["raw"]) for e in idle.events] == [
        ("not supported", None, None), ("not counted", None, 0)]


def test_per_thread(spawn):
    callers = Callers(spawn, 3)
    trace = ttop.trace("stat", "--per-thread", "-e", GETPPID, "-p", callers.pid,
                       *callers.turn_command())
    assert {e["comm"]: e["value"] for e in trace.events} == {
        "callers": 0, "caller-1": 1000, "caller-2": 2000, "caller-3": 3000}
    assert {e["pid"] for e in trace.events} == {callers.pid}
    assert {str(e["tid"]) for e in trace.events} == set(os.listdir(f"/proc/{callers.pid}/task"))


def test_a_command_has_its_own_name_per_thread():
    assert ttop.trace("stat", "--per-thread", "-e", "faults", "true").one()["comm"] == "true"


def test_a_process_per_cpu_is_not_mistaken_for_multiplexed(spawn):
    first, *_, last = sorted(os.sched_getaffinity(0)) * 2
    script = f"echo | taskset -c {first} {CALLERS} 1; echo | taskset -c {last} {CALLERS} 2"
    trace = ttop.trace("stat", "-A", "-e", GETPPID, "sh", "-c", script)
    by_shell = sum(e["value"] or 0 for e in trace.events) - 4000
    assert 0 <= by_shell < 10
    assert trace.one(cpu=first)["value"] >= 1000 and trace.one(cpu=last)["value"] >= 3000
    assert all(e["enabled_ns"] == e["running_ns"] for e in trace.events)


def test_cpu_list_narrows_a_command():
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        pytest.skip("there is only one CPU")
    for cpu, expected in (first, 1000), (others[0], 0):
        trace = ttop.trace("stat", "-C", cpu, "-e", GETPPID, "taskset", "-c", first, CALLERS,
                           input="\n")
        assert trace.one()["raw"] == expected


def test_intervals_add_up(spawn, background):
    callers = Callers(spawn, 2)
    run = background("stat", "-I", 20, "-e", GETPPID, "-p", callers.pid)
    for _ in range(3):
        callers.turn()
        seen = run.out.read_text().count("\n")
        ttop.wait_until(lambda: run.out.read_text().count("\n") > seen + 1)
    events = run.finish(signal.SIGINT).events
    assert sum(e["raw"] for e in events) == 9000
    assert sum(e["raw"] > 0 for e in events) >= 3
    times = [e["elapsed_ns"] for e in events]
    assert times == sorted(set(times))


def test_modifiers_split_a_count():
    trace = ttop.trace("stat", "-e", "faults, faults:u", "-e", "faults:k", "true")
    whole, user, kernel = (e["value"] for e in trace.events)
    assert whole == user + kernel and user > kernel


def test_a_pattern_gives_a_counter_for_each_tracepoint():
    trace = ttop.trace("stat", "-e", "syscalls:sys_*_getppid", CALLERS, input="\n")
    assert {e["name"]: e["value"] for e in trace.events} == {
        GETPPID: 1000, "syscalls:sys_exit_getppid": 1000}


def test_a_pmus_named_event():
    if not Path("/sys/bus/event_source/devices/msr/events/tsc").exists():
        pytest.skip("this machine has no msr PMU")
    named, by_term = ttop.trace("stat", "-e", "msr/tsc/,msr/event=0/", "true").events
    assert named["name"] == "msr/tsc/" and named["value"] > 0 and by_term["value"] > 0


def test_list():
    names = ttop.run("stat", "--list").stdout.split()
    assert {"task-clock", "cs", "LLC-load-misses", GETPPID} <= set(names)


@pytest.mark.parametrize("args, message", [
    (["-e", "page-fault"], "Did you mean page-faults?"),
    (["-e", "sched:sched_swich"], "Did you mean sched:sched_switch?"),
    (["-e", "cycles:z"], "no modifier"),
    (["-e", "cycles,"], "name is missing"),
    (["-e", "{cycles,instructions}"], "Leave out the braces"),
    (["-e", "absent/event=1/"], "no PMU"),
    (["-e", "software/absent=1/"], "no event or term 'absent'"),
    (["-e", "x" * 300], "longer than"),
    (["-I", "0"], "from 1 to a day"),
    (["-A", "--per-thread"], "Give -A or --per-thread"),
    (["-i", "100"], "use -I"),
])
def test_refusals(args, message):
    result = ttop.run("stat", *args, "true", status=2)
    assert message in result.stderr and result.stderr.count("\n") == 1
