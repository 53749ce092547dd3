"""What is shed when ttop cannot keep up, and what stays exact. Here it is stopped outright."""
import collections
import os
import subprocess

from support import ttop
from support.syscalls import (LOAD, LOOKALIKES, RARE_LOOKALIKES, both_engines, check_lookalikes,
                              needs_bpf, start_gated, trace_while_stopped)

ONE_CPU = "taskset", "-c", min(os.sched_getaffinity(0))
FLOOD = 20_000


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
def test_a_flooding_thread_keeps_the_stacks_of_its_new_sites(spawn, background):
    flood = start_gated(spawn, *ONE_CPU, LOOKALIKES, FLOOD)
    trace = trace_while_stopped(background, [flood], "-g")
    assert trace.summary["lost"] and check_lookalikes(trace).items() > RARE_LOOKALIKES.items()
    assert trace.summary["delivered"] + trace.summary["lost"] == 2 * FLOOD + 4


@needs_bpf
def test_a_slow_reader_costs_no_new_site(spawn):
    flood = start_gated(spawn, LOOKALIKES, 5 * FLOOD)
    run = spawn(ttop.TTOP, "trace", "--json", "--failure", "-ge", "openat", "--history", "1M",
                "-p", flood.pid, stderr=subprocess.DEVNULL)
    first = run.stdout.readline()
    flood.communicate(b"x")
    trace = ttop.Trace((first + run.communicate(timeout=ttop.PATIENCE)[0]).decode())
    assert trace.summary["lost"] and check_lookalikes(trace).items() > RARE_LOOKALIKES.items()


@needs_bpf
def test_a_slow_reader_costs_no_site_in_a_program_that_starts_later(spawn, tmp_path):
    done = tmp_path / "done"
    run = spawn(ttop.TTOP, "trace", "--json", "--failure", "-ge", "openat", "--history", "1M",
                "sh", "-c", f"{LOAD} fail {10 * FLOOD} >&2; {LOOKALIKES} 0; : >{done}",
                stderr=subprocess.DEVNULL)
    ttop.wait_until(done.exists, "the end of the command")
    trace = ttop.Trace(run.communicate(timeout=ttop.PATIENCE)[0].decode())
    assert trace.summary["lost"] and check_lookalikes(trace) == RARE_LOOKALIKES


def calls_by_process(trace):
    totals = collections.Counter()
    for call in trace.where(type="syscall") + trace.summary["lost_calls"]:
        totals[call["pid"], call["comm"], call["name"], call["errno"]] += call.get("count", 1)
    return totals


@needs_bpf
def test_lost_rows_are_counted_by_process_call_and_errno(spawn, background, tmp_path):
    sizes = FLOOD, 2 * FLOOD
    floods = [start_gated(spawn, *ONE_CPU, LOAD, "fail", size) for size in sizes]
    trace = trace_while_stopped(background, floods, "-w", tmp_path / "run.ttop")
    assert calls_by_process(trace) == {(flood.pid, "load", "openat", "ENOENT"): size
                                       for flood, size in zip(floods, sizes)}
    assert ttop.trace("trace", "-r", tmp_path / "run.ttop").summary == trace.summary
    replayed = ttop.trace("trace", "-s", "-r", tmp_path / "run.ttop")
    assert replayed.one(name="openat")["errnos"] == {"ENOENT": sum(sizes)}


@needs_bpf
def test_rows_that_a_slow_reader_costs_are_counted_too(spawn):
    flood = start_gated(spawn, LOAD, "fail", 10 * FLOOD)
    run = spawn(ttop.TTOP, "trace", "--json", "--failure", "-e", "openat", "--history", "1M",
                "-p", flood.pid, stderr=subprocess.DEVNULL)
    first = run.stdout.readline()
    flood.communicate(b"x")
    trace = ttop.Trace((first + run.communicate(timeout=ttop.PATIENCE)[0]).decode())
    assert trace.summary["lost"]
    assert calls_by_process(trace) == {(flood.pid, "load", "openat", "ENOENT"): 10 * FLOOD}


@needs_bpf
def test_the_top_view_counts_lost_rows(spawn, background, terminal, tmp_path):
    flood = start_gated(spawn, *ONE_CPU, LOAD, "fail", 9000)
    assert trace_while_stopped(background, [flood], "-gw", tmp_path / "run.ttop").summary["lost"]
    terminal.start("-r", tmp_path / "run.ttop")
    terminal.wait_for("ENOENT")
    terminal.keys("v")
    terminal.keys("b")
    terminal.wait_for("by process, lost rows counted")
    terminal.wait_for(" 9000 ")


@needs_bpf
def test_totals_stay_exact(spawn, background):
    flood = start_gated(spawn, *ONE_CPU, LOAD, "fail", FLOOD)
    rare = start_gated(spawn, *ONE_CPU, LOAD, "fail", 3)
    trace = trace_while_stopped(background, [flood, rare], "-s")
    assert trace.one(name="openat")["errnos"] == {"ENOENT": FLOOD + 3}
    assert {total["pid"]: total["errors"] for total in trace.where(type="process_total")} == \
        {flood.pid: FLOOD, rare.pid: 3}
    assert trace.summary["seen"] == FLOOD + 3
