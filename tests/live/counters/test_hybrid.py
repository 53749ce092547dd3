"""A CPU with two kinds of core, which a sysfs fixture and a preloaded library stand in for."""
import os
import subprocess

import pytest

from support import ttop

PMUS = "/sys/bus/event_source/devices"
STAGE = f"""
    mount -t tmpfs none {PMUS} && mount -t tracefs none "$1" && cd {PMUS} &&
    export HYBRID_EVENT=$(cat "$1"/events/syscalls/sys_enter_getppid/id) &&
    mkdir cpu_core cpu_atom && echo 40 >cpu_core/type && echo 0 >cpu_core/cpus &&
    echo 41 >cpu_atom/type && echo 1 >cpu_atom/cpus &&
    export LD_PRELOAD="$2" && shift 2 && exec "$@"
"""
# 1,000 calls on the first kind of core, and 3,000 on the second.
CALLS = """import os
for cpu, calls in (0, 1000), (1, 3000):
    os.sched_setaffinity(0, [cpu])
    for _ in range(calls):
        os.getppid()
"""

pytestmark = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="needs two CPUs")


def count(directory, *options, **variables):
    result = subprocess.run(
        ["unshare", "--mount", "sh", "-c", STAGE, "sh", directory,
         ttop.workload("counters/hybrid_cpu"), ttop.TTOP, "stat", "--json", *options, "--",
         "/usr/bin/python3", "-S", "-c", CALLS],
        env={**os.environ, "ASAN_OPTIONS": "verify_asan_link_order=0", **variables},
        capture_output=True, text=True, timeout=ttop.PATIENCE)
    assert result.returncode == 0, result.stderr
    return ttop.Trace(result.stdout)


@pytest.mark.parametrize("kernel", [{}, {"HYBRID_BY_CPU": "1"}], ids=["by-type", "by-cpu"])
def test_both_kinds_of_core_are_counted(tmp_path, kernel):
    trace = count(tmp_path, "-e", "instructions,LLC-loads,r1a8,cpu_atom/config=1/", **kernel)
    for name in "instructions", "LLC-loads", "r1a8":
        row = trace.one(name=name)
        assert row["raw"] == 4000
        assert row["value"] == pytest.approx(4000, rel=0.01)
    assert trace.one(name="cpu_atom/config=1/")["raw"] == 3000


def test_each_cpu_is_counted_by_its_own_pmu(tmp_path):
    rows = count(tmp_path, "-A", "-C", "0,1", "-e", "instructions").where(name="instructions")
    assert {row["cpu"]: row["raw"] for row in rows} == {0: 1000, 1: 3000}
