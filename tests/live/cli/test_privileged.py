"""Programs at whose exec the kernel detaches perf events."""
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import ttop

NOBODY = ("--as", "nobody")
AS_NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
MODES = {"setuid": 0o4755, "setgid": 0o2755, "execute-only": 0o711, "capability": 0o755}
CAUSE = "the kernel detaches perf events"


@pytest.fixture(scope="module")
def programs():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        directory.chmod(0o755)
        for kind, mode in MODES.items():
            shutil.copy(ttop.workload("syscalls/privileged"), directory / kind)
            (directory / kind).chmod(mode)
        # Version 2 of the attribute: CAP_NET_RAW, permitted and effective.
        os.setxattr(directory / "capability", "security.capability",
                    bytes.fromhex("01000002" "00200000") + bytes(12))
        yield directory


def perf_events(pid):
    listing = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True)
    return listing.stdout.count("perf_event")


def sources(program):
    """For each source: its options, and what it has seen of "fork late touch"."""
    return {
        "perf": (("trace", "--engine", "perf", "--failure", "-g"),
                 lambda trace: [e for e in trace.where(type="syscall", name="openat")
                                if "look_for" in ttop.symbols(e) and "main" in ttop.symbols(e)]),
        "faults": (("faults", "-g"),
                   lambda trace: [e for e in trace.where(type="fault")
                                  if ttop.symbols(e)[:2] == ["touch", "main"]]),
        "probe": (("probe", "-g", "-e", f"{program}:look_for"),
                  lambda trace: [e for e in trace.where(type="probe")
                                 if "main" in ttop.symbols(e)]),
        "stat": (("stat", "-e", "syscalls:sys_enter_getppid"),
                 lambda trace: [None] * trace.one(type="counter")["value"]),
    }


def follow(program, source, births, count, spawn, background, while_stopped):
    """The trace of a program whose children wait until ttop has its events open again."""
    options, seen = sources(program)[source]
    shell = spawn(*AS_NOBODY, "sh", "-c",
                  f"echo ready; read _; {program} {births} wait fork late touch; true")
    assert shell.stdout.readline() == b"ready\n"
    run = background(*options, "-p", shell.pid)
    before = perf_events(run.process.pid)
    if while_stopped:
        run.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, run.process.pid, os.WSTOPPED)
    shell.stdin.write(b"\n")
    assert [shell.stdout.readline() for _ in range(count)] == [b"ready\n"] * count
    run.process.send_signal(signal.SIGCONT)
    ttop.wait_until(lambda: perf_events(run.process.pid) > before, "new events")
    run.wait_for(CAUSE)
    await_idle_control_thread(run.process.pid)
    shell.stdin.write(b"\n" * count)
    trace = run.finish()
    assert CAUSE in trace.one(type="lost")["remedy"] and CAUSE in trace.stderr
    return len(seen(trace))


@pytest.mark.parametrize("source", ["perf", "faults", "probe", "stat"])
def test_a_gap_is_marked_and_the_program_is_followed_again(programs, spawn, background, source):
    """One child is born before the events are open again, and its child after."""
    assert follow(programs / "setuid", source, "fork", 1, spawn, background, True) == 1


@pytest.mark.parametrize("source", ["faults", "stat"])
def test_children_born_during_the_opening_count_once_at_most(programs, spawn, background, source):
    assert follow(programs / "setuid", source, "four", 4, spawn, background, False) <= 4


def await_idle_control_thread(pid):
    """Until ttop has opened no event for ten looks in a row, and runs no job."""
    counts = []
    # The threads that it starts come later in the list, and have its name for a moment.
    control = next(task for task in Path(f"/proc/{pid}/task").iterdir()
                   if (task / "comm").read_text() == "ttop-control\n")

    def settled():
        sleeps = "State:\tS" in (control / "status").read_text()
        counts.append(perf_events(pid) if sleeps else -len(counts))
        return len(counts) >= 10 and len(set(counts[-10:])) == 1

    ttop.wait_until(settled, "the events to be open")


@pytest.mark.parametrize("kind", MODES)
def test_a_brief_command_leaves_a_gap_that_names_the_cause(programs, kind):
    trace = ttop.trace("faults", *NOBODY, "--", programs / kind, "word")
    assert f"the start of {kind}/" in trace.one(type="lost")["remedy"]
    assert CAUSE in trace.stderr


def test_an_ordinary_program_leaves_no_gap(programs):
    trace = ttop.trace("faults", "--", programs / "setuid", "word")
    assert not trace.where(type="lost") and not trace.stderr


needs_bpf = pytest.mark.skipif(not ttop.built_with("bpf"), reason="needs BPF")
BPF = ("trace", "--engine", "bpf", "--failure", "-g")


def check_whole_stacks(trace, opens):
    assert not trace.where(type="lost") and not trace.stderr
    calls = trace.where(type="syscall")
    assert {call["stack_end"] for call in calls} == {"complete"}
    ours = [call for call in calls if "look_for" in ttop.symbols(call)]
    assert len(ours) == opens and all("main" in ttop.symbols(call) for call in ours)


@needs_bpf
@pytest.mark.parametrize("kind", MODES)
def test_bpf_has_whole_stacks_of_a_brief_command(programs, kind):
    check_whole_stacks(ttop.trace(*BPF, *NOBODY, "--", programs / kind, "word"), 1)


@needs_bpf
def test_bpf_has_whole_stacks_of_children_that_fork_and_exec(programs):
    each = "".join(f"{programs / kind} a fork b exec c fork d; " for kind in MODES)
    trace = ttop.trace(*BPF, *NOBODY, "--", "sh", "-c", each * 10)
    check_whole_stacks(trace, 4 * len(MODES) * 10)


@needs_bpf
def test_bpf_stays_with_a_process_that_becomes_setuid(programs, spawn, background):
    shell = spawn(*AS_NOBODY, "sh", "-c", f"echo ready; read _; exec {programs}/setuid a wait b")
    assert shell.stdout.readline() == b"ready\n"
    run = background(*BPF, "-p", shell.pid)
    shell.stdin.write(b"\n")
    run.wait_for("/absent/a")
    shell.stdin.write(b"\n")
    check_whole_stacks(run.finish(), 2)
