"""ttop time where waits end at a kprobe, on the whole system, and with cgroups."""
import os
import signal
from pathlib import Path

import pytest

from support import spending, ttop
from support.spending import SPEND, needs_bpf, total_ns

pytestmark = needs_bpf


@pytest.fixture
def cgroup():
    root = Path("/sys/fs/cgroup")
    (root / "cgroup.subtree_control").write_text("+cpu")
    (root / "timed").mkdir()
    yield root / "timed"
    (root / "timed/cgroup.kill").write_text("1")
    ttop.wait_until(lambda: "populated 0" in (root / "timed/cgroup.events").read_text())
    (root / "timed").rmdir()
    (root / "cgroup.subtree_control").write_text("-cpu")


@pytest.mark.realtime
def test_freezing_and_throttling_in_a_cgroup(cgroup, spawn, background):
    process = spending.start_blocked(spawn, "work=60")
    outsider = spending.start_blocked(spawn)
    (cgroup / "cgroup.procs").write_text(str(process.pid))
    run = background("time", "--no-stack", "--duration", "0", "--cgroup", cgroup)
    (cgroup / "cgroup.freeze").write_text("1")
    ttop.wait_until(lambda: "frozen 1" in (cgroup / "cgroup.events").read_text())
    (cgroup / "cpu.max").write_text("10000 100000")
    (cgroup / "cgroup.freeze").write_text("0")
    for each in process, outsider:
        each.communicate(b"\n")
    result = run.finish(signal.SIGINT)
    assert {event["pid"] for event in result.events} == {process.pid}
    assert result.where(state="frozen") and result.where(call="read", at_least=True)
    statistics = spending.figures((cgroup / "cpu.stat").read_text())
    # The kernel adds up the throttling of all CPUs, also of one that the thread has left.
    assert 0.3 < total_ns(result.where(state="throttled")) / statistics["throttled_usec"] / 1000


@pytest.mark.realtime
def test_threads_that_preempt_a_look_lose_no_wait(spawn, background):
    naps = "import time\ninput()\nfor _ in range(2000): time.sleep(0.002)"
    nappers = [spawn("taskset", "-c", cpu, "chrt", "-f", "1", "/usr/bin/python3", "-Sc", naps)
               for cpu in os.sched_getaffinity(0)]
    pids = [process.pid for process in (*nappers, spending.start_blocked(spawn))]
    run = background("time", "--engine", "bpf", "--no-stack", "--buffer", "8M",
                     "-p", ",".join(map(str, pids)))
    for napper in nappers:
        napper.stdin.write(b"\n")
    assert not any(napper.wait(ttop.PATIENCE) for napper in nappers)
    result = run.finish(signal.SIGINT)
    assert not result.where(type="lost")
    assert {event["pid"] for event in result.where(state="sleeping")} == set(pids)


@pytest.mark.matrix
@spending.each_engine
def test_a_thread_has_no_time_after_its_end(engine):
    result, _ = spending.trace("--engine", engine, "--no-stack", "-a", "sh", "-c",
                               "for i in 1 2 3 4 5; do sleep 0.1; done; sleep 2")
    assert all(event["pid"] > 0 for event in result.events)
    first_sleep = next(event for event in result.events if event["comm"] == "sleep")
    events = result.where(tid=first_sleep["tid"])
    assert events[-1]["time_ns"] < result.events[-1]["time_ns"] - 2000 * spending.MS
    assert total_ns(events) < events[-1]["time_ns"] - result.start["time_ns"]


@pytest.mark.matrix
@pytest.mark.parametrize("check", [
    lambda: spending.check_known_sleeps("bpf"),
    lambda: spending.check_parts_add_up("bpf", SPEND, "mixture=20"),
    spending.check_objects_and_wakers, spending.check_timers_have_no_waker,
    spending.check_kernel_stack], ids=["sleeps", "parts", "wakers", "timers", "kernel_stack"])
def test_as_on_the_host(check):
    check()
