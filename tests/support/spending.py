"""Tracing tests/workloads/time/spend.c, and adding up where its time went."""
import re
from pathlib import Path

import pytest

from . import ttop

SPEND = ttop.workload("time/spend")
MS = 1_000_000
ENGINES = ["bpf"] * ttop.built_with("bpf") + ["perf"]
each_engine = pytest.mark.parametrize("engine", ENGINES)
needs_bpf = pytest.mark.skipif("bpf" not in ENGINES, reason="this build has no BPF")


def figures(output):
    """What the workload measured itself."""
    return {name: int(number) for name, number in re.findall(r"^(\w+) (\d+)$", output, re.M)}


def trace(*args):
    result = ttop.trace("time", *args)
    return result, figures(result.stderr)


def within(events, function):
    return [event for event in events if function in ttop.symbols({"stack": [], **event})]


def total_ns(events):
    return sum(event["duration_ns"] for event in events
               if event["type"] in ("wait", "sample") and not event.get("interim"))


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def start_blocked(spawn, *scenes):
    """The workload, once it waits for a line before it plays the scenes."""
    process = spawn(SPEND, "line", *scenes)
    assert process.stdout.readline() == b"ready\n"
    ttop.wait_until(lambda: state_of(process.pid) == "S")
    return process


def is_ended_by_timer(wait):
    """The real-time kernel runs timers in threads."""
    return wait["waker"] is None or wait["waker"]["comm"].startswith("ktimers/")


def check_known_sleeps(engine):
    result, measured = trace("--engine", engine, SPEND, "naps=20")
    assert not result.where(at_least=True, ongoing=False)
    for function, asked_ns in ("first_nap", 20 * MS), ("second_nap", 60 * MS):
        sleep = max(within(result.where(state="sleeping", ongoing=False), function),
                    key=lambda event: event["duration_ns"])
        # The timer runs from before the thread leaves its CPU.
        least_ns = asked_ns * (0.5 if ttop.IN_GUEST else 0.95)
        assert total_ns(within(result.events, function)) >= least_ns
        assert sleep["duration_ns"] <= measured[function]
        assert sleep["stack_end"] == "complete" and "main" in ttop.symbols(sleep)
        assert not sleep["at_least"] and is_ended_by_timer(sleep), sleep
        assert sleep["call"] == ("clock_nanosleep" if engine == "bpf" else None)


def check_parts_add_up(engine, *args):
    result, measured = trace("--engine", engine, *args)
    assert result.summary["lost"] == 0
    for name in "work", "doze", "pong":
        events = result.where(tid=measured[f"{name}_tid"])
        # A thread exists before and after it can read the clock.
        longest_life_ns = events[-1]["time_ns"] - measured[f"{name}_created"]
        assert 0.99 * measured[f"{name}_lived"] <= total_ns(events) <= 1.01 * longest_life_ns, name
    return result, measured


def check_objects_and_wakers():
    result, measured = trace(SPEND, "exchanges")

    def first(*functions, call):
        waits = [wait for wait in result.where(state="sleeping", ongoing=False)
                 if re.fullmatch(call, wait["call"] or "") and wait["pid"] == wait["tid"]]
        for function in functions:
            waits = within(waits, function)
        return [wait for wait in waits if not wait.get("count")][0]

    pipe = first("over_pipe", call="read")
    assert "pipe" in pipe["on"] and pipe["waker"]["comm"] == "writer"
    assert pipe["waker"]["pid"] == pipe["pid"] != pipe["waker"]["tid"]
    assert pipe["args"]["count"] == 1
    for call in "read", "p?poll", "p?select6?", "epoll_p?wait":
        wait = first("over_tcp", call=call)
        assert f"127.0.0.1:{measured['port']}" in wait["on"], wait
        assert wait["waker"]["comm"] == "writer", wait
    mutex = first("over_mutex", call="futex")
    assert int(str(mutex["args"]["uaddr"]), 0) == measured["lock"]
    assert mutex["waker"]["comm"] == "holder"


def check_timers_have_no_waker():
    result, _ = trace(SPEND, "bystander=40")
    naps = within(result.where(state="sleeping", call="clock_nanosleep"), "first_nap")
    assert naps and [nap for nap in naps if not is_ended_by_timer(nap)] == []


def check_kernel_stack():
    result, _ = trace(SPEND, "vfork=20")
    wait = max(within(result.where(state="uninterruptible", ongoing=False), "await_child"),
               key=lambda event: event["duration_ns"])
    assert "kernel_clone" in ttop.symbols(wait)[:4]
    assert not [name for name in ttop.symbols(wait) if "bpf" in (name or "")]
