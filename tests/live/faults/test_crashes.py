"""Faults that end in a signal."""
import os
import signal

import pytest

from support import faults, ttop
from support.faults import BUS, SEGV, TOUCH, x86_only


@pytest.mark.parametrize("options", [["-g"], [], ["--major"]])
def test_null_dereference(options):
    result, _ = faults.trace(*options, TOUCH, "crash=null", status=SEGV)
    event = result.one(outcome="crash")
    assert (event["addr"], event["mapping"], event["signal"]) == ("0x10", "[unmapped]", "SIGSEGV")
    assert ttop.symbols(event)[:3] == ["poke", "crash", "main"]
    assert "0x1122334455667788" in event["regs"].values()
    assert event["stack_end"] == "complete"


@pytest.mark.parametrize("how, mapping, access, cause", [
    ("readonly", "[anon]", "write", "access not permitted"),
    ("freed", "[unmapped]", "write", "address not mapped"),
    ("execute", "[anon]", "execute", "access not permitted"),
    pytest.param("kernel-address", "[unmapped]", "write", "address not mapped", marks=x86_only),
])
@pytest.mark.parametrize("options", [["-g"], []])
def test_causes(options, how, mapping, access, cause):
    result, at = faults.trace(*options, TOUCH, f"crash={how}", status=SEGV)
    event = result.one(outcome="crash")
    assert (event["addr"], event["mapping"], event["cause"]) == (hex(at["base"]), mapping, cause)
    assert event["access"] == (access if faults.ON_X86 else None)


@x86_only
@pytest.mark.skipif(not ttop.built_with("bpf"), reason="perf's steps fill the signal's ring too")
def test_crash_while_the_ring_is_full(spawn, background):
    process = spawn(TOUCH, "wait", "pages=5000", "crash=null",
                    preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    process.stdout.readline()
    run = background("faults", "-g", "--buffer", "128K", "-p", process.pid)
    run.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, run.process.pid, os.WSTOPPED)
    process.stdin.write(b"x")
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    run.process.send_signal(signal.SIGCONT)
    result = run.finish()
    event = result.one(outcome="crash")
    assert (event["addr"], event["access"]) == ("0x10", "write")
    assert result.summary["lost"] > 4000


@x86_only
def test_pointer_that_is_no_address():
    event = faults.trace(TOUCH, "crash=wild", status=SEGV)[0].one(outcome="crash")
    assert (event["addr"], event["cause"]) == (None, "general protection fault")
    assert event["regs"]["rdi"] == "0xdeadbeefdeadbeef"


def test_bus_error(tmp_path):
    result, _ = faults.trace(TOUCH, "crash=truncated", status=BUS, cwd=tmp_path)
    event = result.one(outcome="crash", signal="SIGBUS")
    assert (event["mapping"], event["offset"]) == (str(tmp_path / "truncated.data"), "0x1000")


@pytest.mark.parametrize("steps", [["-g", TOUCH], [TOUCH], [TOUCH, "recover"]])
def test_stack_overflow(steps):
    """The handler of the last case has no stack to run on."""
    event = faults.trace(*steps, "crash=overflow", status=SEGV)[0].one(outcome="crash")
    stack_pointer = int(list(event["regs"].values())[1], 16)
    assert abs(int(event["addr"], 16) - stack_pointer) < faults.PAGE
    assert event["cause"] == "stack overflow"
    assert set(ttop.symbols(event)) == {"recurse"} and event["stack_end"] != "complete"
    assert len(event["stack"]) >= 25 or not ttop.built_with("bpf")


def test_handled_fault_is_no_crash():
    result, _ = faults.trace(TOUCH, "recover", "crash=null", "crash=null")
    assert [e["outcome"] for e in result.where(addr="0x10")] == ["handled", "handled"]
    assert not result.where(outcome="crash")


def test_handler_that_raises_the_signal_again():
    result, _ = faults.trace(TOUCH, "raise-again", "crash=null", status=SEGV)
    assert [e["outcome"] for e in result.where(addr="0x10")] == ["handled", "crash"]
    assert ttop.symbols(result.one(outcome="crash"))[0] == "poke"


def test_signal_from_a_process_is_no_fault():
    assert not faults.trace(TOUCH, "kill", status=SEGV)[0].where(signal="SIGSEGV")


def test_crash_of_a_grandchild_in_text():
    text = ttop.run("faults", "-b", "sh", "-c", f"{TOUCH} crash=null; true").stdout
    crash = text[text.index("addr 0000000000000010 crash [unmapped]"):]
    assert "SIGSEGV: address not mapped" in crash and "1122334455667788" in crash
    assert crash.index(" poke ") < crash.index(" main ")
