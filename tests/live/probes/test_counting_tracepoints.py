"""Tracepoints that give perf a count besides their record."""
from support import ttop


def test_each_hit_comes_once():
    trace = ttop.trace("probe", "-e", "sched:sched_stat_runtime", "--", "sh", "-c",
                       "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done")
    times = [hit["time_ns"] for hit in trace.events]
    assert times and len(set(times)) == len(times) and not trace.where(type="lost")
