"""Callchains from each stack that a program can have, for syscalls and for faults."""
import signal
from pathlib import Path

import pytest

from support import ttop
from support.faults import SEGV
from support.symbols import assert_chain
from support.syscalls import (LOOKALIKES, RARE_LOOKALIKES, both_engines, check_lookalikes,
                              needs_bpf, process_state, stop)

STACKS = ttop.workload("syscalls/stacks")
CHAINS = {
    "main": ["do_job", "start", "main", "_start"],
    "thread": ["do_job", "start"],
    "handler": ["do_job", "handler", "interrupted", "start", "main", "_start"],
    "nested": ["do_job", "inner_handler", "handler", "interrupted", "start", "main", "_start"],
    "thread-handler": ["do_job", "handler", "interrupted", "start"],
}
on_sigaltstack = pytest.mark.parametrize("place", ["handler", "nested", "thread-handler"])


def failure(engine, *command):
    trace = ttop.trace("trace", "--engine", engine, "-g", "--failure", "-e", "openat", *command)
    return trace.one(path="/absent/stacks")


@both_engines
def test_a_call_that_is_noted_on_entry_has_a_stack_when_it_succeeds(engine):
    trace = ttop.trace("trace", "--engine", engine, "-g", "-e", "close,clock_nanosleep", "sleep",
                       "0.001")
    calls = trace.where(ret=0)
    assert {call["name"] for call in calls} == {"close", "clock_nanosleep"}
    assert all(call["stack"] for call in calls)


@needs_bpf
@on_sigaltstack
def test_a_call_in_a_handler_leads_to_the_interrupted_code(place):
    assert_chain(failure("bpf", STACKS, place, "fail"), *CHAINS[place])


def test_the_perf_engine_says_that_the_interrupted_code_is_on_another_stack():
    assert_chain(failure("perf", STACKS, "handler", "fail"), "do_job", "handler", end="other-stack")


@needs_bpf
@on_sigaltstack
def test_a_fault_in_a_handler_leads_to_the_interrupted_code(place):
    trace = ttop.trace("faults", "-g", STACKS, place, "touch")
    last = [event for event in trace.events if ttop.symbols(event)[0] == "do_job"][-1]
    assert_chain(last, *CHAINS[place])


@needs_bpf
@pytest.mark.parametrize("options", [["-g"], []], ids=["callchains", "none"])
def test_a_crash_in_a_handler_leads_to_the_interrupted_code(options):
    trace = ttop.trace("faults", *options, STACKS, "handler", "crash", status=SEGV)
    assert_chain(trace.one(outcome="crash"), *CHAINS["handler"])


@needs_bpf
@both_engines
@pytest.mark.parametrize("place", ["main", "thread", "nested"])
def test_a_thread_that_is_blocked_at_attach_has_its_whole_chain(spawn, background, engine, place):
    process = spawn(STACKS, place, "wait")
    threads = Path(f"/proc/{process.pid}/task")
    ttop.wait_until(lambda: {process_state(thread.name) for thread in threads.iterdir()} == {"S"})
    run = background("trace", "--engine", engine, "-g", "-e", "read", "-p", process.pid)
    run.wait_for("blocked")
    assert_chain(run.finish(signal.SIGINT).one(state="blocked"), *CHAINS[place])


@needs_bpf
def test_a_thread_near_the_main_stack_has_only_its_own_stack_copied(spawn, background):
    """Without address randomisation, threads' stacks lie within 1 GiB of the main one."""
    process = spawn("setarch", "-R", STACKS, "thread", "flood")
    assert process.stdout.readline() == b"ready\n"
    run = background("trace", "-g", "--failure", "--buffer", "1M", "-p", process.pid)
    stop(run.process)
    process.stdin.close()
    process.wait()
    run.process.send_signal(signal.SIGCONT)
    ends = [event["stack_end"] for event in run.finish().where(path="/absent/stacks")]
    assert ends == ["complete"] * 100


def test_a_remembered_walk_serves_no_stack_that_only_looks_alike():
    # The ring holds the whole burst. Without BPF each stack takes 8 KiB or more of it.
    ring = "64M" if ttop.built_with("bpf") else "256M"
    trace = ttop.trace("trace", "-g", "--failure", "--buffer", ring, "-e", "openat",
                       LOOKALIKES, 4000)
    assert check_lookalikes(trace) == {"main": 4000, "padded": 4000, **RARE_LOOKALIKES}
