"""Changes to the machine that could leave a trace empty without a word."""
import contextlib
import signal
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.functions import TRACEFS
from support.stage import STAGE, Stage

pytestmark = pytest.mark.kernel("6.12")
FTRACE_ENABLED = Path("/proc/sys/kernel/ftrace_enabled")


@contextlib.contextmanager
def switched_off(switch):
    switch.write_text("0")
    try:
        yield
    finally:
        switch.write_text("1")


def test_function_tracing_that_is_switched_off(spawn, background):
    stage = Stage(spawn)
    run = background("ftrace", "-T", "vfs_read", "-p", stage.pid)
    instance, = TRACEFS.glob(f"instances/ttop_{run.process.pid}_*")
    with switched_off(instance / "tracing_on"):
        run.wait_for("tracing_on is 0")
    with switched_off(FTRACE_ENABLED):
        run.wait_for("ftrace_enabled is 0")
        refusal = ttop.run("ftrace", "-T", "vfs_read", "true", status=1).stderr
    trace = run.finish(signal.SIGINT)
    assert len(trace.where(type="lost", count=0)) == 2 and "ftrace_enabled" in trace.stderr
    assert "kernel.ftrace_enabled is 0" in refusal


def test_a_cpu_that_was_offline_between_two_checks(background):
    run = background("trace", "--engine", "perf", "--failure", "--comm", "stage")
    run.process.send_signal(signal.SIGSTOP)
    with switched_off(Path("/sys/devices/system/cpu/cpu1/online")):
        pass
    run.process.send_signal(signal.SIGCONT)
    ttop.wait_until(lambda: "CPU 1 came online" in run.err.read_text(), "the notice")
    subprocess.run(["taskset", "-c", "1", STAGE, "open", "/tmp/absent/late"], check=True)
    assert run.finish(signal.SIGINT).one(path="/tmp/absent/late")["cpu"] == 1
