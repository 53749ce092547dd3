"""What is shed when ttop cannot keep up, and what stays exact. Here it is stopped outright."""
import os
import signal

from support import ttop
from support.syscalls import LOAD, both_engines, needs_bpf, release, start_gated, stop

ONE_CPU = "taskset", "-c", min(os.sched_getaffinity(0))
FLOOD = 20_000


def trace_while_stopped(background, processes, *options):
    run = background("trace", "--failure", "-e", "openat", "--buffer", "256K", *options,
                     "-p", ",".join(str(process.pid) for process in processes))
    stop(run.process)
    for process in processes:
        release(process)
    run.process.send_signal(signal.SIGINT)
    return run.finish(signal.SIGCONT)


@both_engines
def test_delivered_and_lost_add_up(spawn, background, engine):
    flood = start_gated(spawn, *ONE_CPU, LOAD, "fail", FLOOD)
    trace = trace_while_stopped(background, [flood], "--engine", engine)
    assert trace.summary["lost"] and len(trace.where(type="syscall")) == trace.summary["delivered"]
    assert trace.summary["delivered"] + trace.summary["lost"] == FLOOD
    assert trace.events[-1]["type"] == "lost"


@needs_bpf
def test_stacks_go_first_and_a_rare_failure_stays(spawn, background):
    flood = start_gated(spawn, *ONE_CPU, LOAD, "fail", FLOOD)
    rare = start_gated(spawn, *ONE_CPU, LOAD, "fail", 3)
    trace = trace_while_stopped(background, [flood, rare], "-g")
    ends = [event["stack_end"] for event in trace.where(pid=flood.pid)]
    whole = ends.count("complete")
    assert 0 < whole < len(ends) and ends[whole:] == ["shed"] * trace.summary["without_stack"]
    assert [event.get("pid") for event in trace.events[len(ends):]] == [None] + [rare.pid] * 3
    assert all("main" in ttop.symbols(event) for event in trace.where(pid=rare.pid))
    assert len(ends) + trace.summary["lost"] == FLOOD
    assert f"{trace.summary['lost']} of the lost calls were openat = ENOENT in load/{flood.pid}" \
        in trace.stderr


@needs_bpf
def test_totals_stay_exact(spawn, background):
    flood = start_gated(spawn, *ONE_CPU, LOAD, "fail", FLOOD)
    rare = start_gated(spawn, *ONE_CPU, LOAD, "fail", 3)
    trace = trace_while_stopped(background, [flood, rare], "-s")
    assert trace.one(name="openat")["errnos"] == {"ENOENT": FLOOD + 3}
    assert {total["pid"]: total["errors"] for total in trace.where(type="process_total")} == \
        {flood.pid: FLOOD, rare.pid: 3}
    assert trace.summary["seen"] == FLOOD + 3
