"""Counting the whole system, CPUs, users, cgroups and probes."""
import os
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.counters import GETPPID, Callers, amounts, check_perf_file, check_ttop_file

CALLERS = ttop.workload("counters/callers")
DYNAMIC_EVENTS = "/sys/kernel/tracing/dynamic_events"
CPU_MAP_RECORD, CPU_MAP_RANGE = 74, 2


def test_the_system_per_cpu_reads_back(spawn, tmp_path):
    callers = Callers(spawn, 2, "taskset", "-c", 1)
    table = ttop.run("stat", "record", "-o", tmp_path / "all.data", "-a", "-A", "-e",
                     f"{GETPPID},cpu-clock,cycles", *callers.turn_command()).stdout
    counts = amounts(table, GETPPID)
    assert int(counts["CPU0"]) < 10 and 3000 <= int(counts["CPU1"]) < 3010
    assert set(amounts(table, "cycles").values()) == {"<not supported>"}
    check_ttop_file(tmp_path / "all.data", table)


@pytest.mark.kernel("6.1")
def test_perfs_counts_per_cpu(tmp_path):
    data = tmp_path / "perf.data"
    table = check_perf_file(data, "-C", 1, "-A", "-e", "cs,cpu-clock", "true")
    assert set(amounts(table, "cs")) == {"CPU1"}
    table = check_perf_file(data, "-a", "-A", "-I", 100, "-e", "cs,cpu-clock", "sleep", 0.2)
    assert set(amounts(table, "cs")) == {"CPU0", "CPU1"}
    cpu_map = struct.pack("IHHH", CPU_MAP_RECORD, 0, 16, CPU_MAP_RANGE)
    assert re.search(re.escape(cpu_map), data.read_bytes())


def perf_events(pid):
    listing = subprocess.run(["ls", "-l", f"/proc/{pid}/fd"], capture_output=True, text=True)
    return listing.stdout.count("[perf_event]")


def test_a_cgroup_that_appears_later_and_is_made_again(spawn, background):
    cgroup = Path("/sys/fs/cgroup/counted")
    # As systemd does. Until some controller is on, new cgroups lack that of perf events too.
    (cgroup.parent / "cgroup.subtree_control").write_text("+pids")
    run = background("stat", "--cgroup", "/counted", "-e", GETPPID)
    outsider = Callers(spawn, 1)
    without = perf_events(run.process.pid)
    for _ in range(2):
        (cgroup / "inner").mkdir(parents=True)
        callers = Callers(spawn, 2)
        (cgroup / "inner" / "cgroup.procs").write_text(str(callers.pid))
        ttop.wait_until(lambda: perf_events(run.process.pid) == without + os.cpu_count())
        callers.turn()
        outsider.turn()
        callers.process.kill()
        callers.process.wait()
        (cgroup / "inner").rmdir()
        cgroup.rmdir()
        ttop.wait_until(lambda: perf_events(run.process.pid) == without)
    assert run.finish(signal.SIGINT).one()["value"] == 6000


@pytest.mark.kernel("6.12")
def test_comm_and_user_choose_threads(spawn):
    mine = Callers(spawn, 2)
    by_name = ttop.trace("stat", "-a", "--comm", "caller-2", "-e", GETPPID, *mine.turn_command())
    assert by_name.one()["value"] == 2000
    theirs = Callers(spawn, 1, "setpriv", "--reuid", 65534)
    both = f"{mine.turn_command()[-1]}; {theirs.turn_command()[-1]}"
    by_user = ttop.trace("stat", "-a", "-u", 65534, "-e", GETPPID, "sh", "-c", both)
    assert by_user.one()["value"] == 1000


@pytest.mark.realtime
def test_probes():
    def define(line):
        with open(DYNAMIC_EVENTS, "w", opener=lambda path, _: os.open(path, os.O_WRONLY)) as file:
            file.write(line)

    define("p:counted/kernel __x64_sys_getppid\ne:counted/event syscalls.sys_enter_getppid\n")
    try:
        trace = ttop.trace("stat", "-e", "counted/kernel", CALLERS, 2, input="\n")
        assert trace.one(name="counted:kernel")["value"] == 3000
        assert "event probe" in ttop.run("stat", "-e", "counted:event", "true", status=2).stderr
    finally:
        define("-:counted/kernel\n-:counted/event\n")


@pytest.mark.kernel("6.1")
def test_an_ordinary_user_counts_the_user_side():
    paranoid = Path("/proc/sys/kernel/perf_event_paranoid")
    before = paranoid.read_text()
    paranoid.write_text("2")
    try:
        trace = ttop.trace("stat", "-e", "faults,cycles", "true", user=65534)
        assert trace.one(name="faults:u")["value"] > 0
        assert trace.events[1]["status"] == "not supported"
    finally:
        paranoid.write_text(before)
