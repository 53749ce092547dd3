"""Units on a machine whose perf_event controller is on cgroup v1, and other empty targets."""
import signal
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.stage import Stage

pytestmark = pytest.mark.kernel("6.12")
UNIT = Path("/sys/fs/cgroup/hybrid.service")


@pytest.fixture
def hybrid(tmp_path):
    mount = tmp_path / "perf_event"
    mount.mkdir()
    command = ["mount", "-t", "cgroup", "-o", "perf_event", "none", mount]
    ttop.wait_until(lambda: not subprocess.run(command).returncode, "the controller to be free")
    UNIT.mkdir()
    yield
    UNIT.rmdir()
    subprocess.run(["umount", mount], check=True)
    ttop.wait_until(lambda: "perf_event" not in Path("/proc/self/cgroup").read_text(), "its return")


def test_a_unit_is_matched(hybrid, spawn, background):
    inside, outside = Stage(spawn), Stage(spawn)
    (UNIT / "cgroup.procs").write_text(str(inside.pid))
    runs = [background(*source, "--unit", "hybrid")
            for source in (("trace", "--engine", "perf", "--failure"), ("faults",))]
    for stage in inside, outside:
        stage.tell("distinct 200")
    calls, faults = (run.finish(signal.SIGINT) for run in runs)
    assert len(calls.where(name="openat")) == 200
    for trace in calls, faults:
        assert {event["pid"] for event in trace.events} == {inside.pid}
        assert "perf_event controller is on cgroup v1" in trace.stderr
    assert "cgroup v1" in ttop.run("stat", "--unit", "hybrid", "--for", "1", status=1).stderr


def test_a_kernel_thread_and_a_name_that_nothing_has(background):
    assert "2 is a kernel thread" in background("faults", "-p", 2).finish(signal.SIGINT).stderr
    said = background("faults", "--comm", "kthread").finish(signal.SIGINT).stderr
    assert "no thread is named 'kthread' (did you mean kthreadd?)" in said
