"""Waits that go on, on the whole system and in cgroups."""
from pathlib import Path

import pytest

from support import ttop, waiting
from support.spending import SPEND


@pytest.fixture
def cgroup():
    root = Path("/sys/fs/cgroup")
    (root / "cgroup.subtree_control").write_text("+cpu")
    (root / "watched").mkdir()
    yield root / "watched"
    (root / "watched/cgroup.kill").write_text("1")
    ttop.wait_until(lambda: "populated 0" in (root / "watched/cgroup.events").read_text())
    (root / "watched").rmdir()
    (root / "cgroup.subtree_control").write_text("-cpu")


def test_a_frozen_cgroup(cgroup, spawn):
    process = spawn("sleep", "9999")
    (cgroup / "cgroup.procs").write_text(str(process.pid))
    (cgroup / "cgroup.freeze").write_text("1")
    ttop.wait_until(lambda: "frozen 1" in (cgroup / "cgroup.events").read_text())
    waits = waiting.ongoing("--engine", "perf", "--no-stack", "--cgroup", cgroup)
    assert [(wait["pid"], wait["state"]) for wait in waits.values()] == [(process.pid, "frozen")]


@pytest.mark.matrix
def test_futexes_as_on_the_host(spawn):
    waiting.check_futexes(waiting.start_locks(spawn).pid)


@pytest.mark.matrix
def test_throttling_is_found(cgroup, spawn):
    process = spawn(SPEND, "work=9999000")
    (cgroup / "cgroup.procs").write_text(str(process.pid))
    (cgroup / "cpu.max").write_text("5000 100000")
    found = ttop.trace("explain", "--for", "3s", "--cgroup", cgroup).where(type="finding")
    assert any("CPU quota" in finding["text"] for finding in found), found


@pytest.mark.matrix
def test_only_the_hung_process_stands_out_on_the_whole_system(spawn):
    process = waiting.start_locks(spawn)
    ttop.wait_until(lambda: waiting.is_asleep(process.pid))
    found = ttop.trace("explain", "--for", "3s", "--max-findings", 50).where(type="finding")
    assert found[0]["text"].startswith("deadlock")
    assert {finding["pid"] for finding in found if finding["kind"] == "hang"} == {process.pid}
