"""ttop ftrace -G. Switching function_graph on takes many seconds under emulation."""
import pytest

from support import ttop
from support.functions import READS, TRACEFS, instances, let_read, setting, waiting_reader


def check_graphs(graphs):
    for graph in graphs:
        calls = [(int(depth), int(ns), name) for depth, ns, name in map(str.split, graph["calls"])]
        depths = {name: depth for depth, _, name in calls}
        assert depths["rw_verify_area"] == depths["shmem_file_read_iter"] == 1
        assert depths["touch_atime"] == 2
        assert 0 < sum(ns for depth, ns, _ in calls if depth == 1) < graph["duration_ns"]


@pytest.mark.slow
def test_graphs_hold_what_the_function_called():
    trace = ttop.trace("ftrace", "-G", "vfs_read", "-N", "__rcu_read_*", READS, 5)
    assert len(trace.events) == len(trace.where(name="vfs_read")) == 10
    check_graphs(trace.events)
    assert "__rcu_read_lock" not in str(trace.events)


@pytest.mark.kernel("6.1")
def test_a_top_level_tracer_in_use_is_left_alone():
    with setting(TRACEFS / "set_ftrace_pid", "1", afterwards=""):
        refusal = ttop.run("ftrace", "-G", "vfs_read", READS, 1, status=1).stderr
        assert "someone is using the top-level tracer" in refusal and "set_ftrace_pid" in refusal
        assert (TRACEFS / "set_ftrace_pid").read_text() == "1\n"


@pytest.mark.slow
@pytest.mark.kernel("6.1")
def test_the_next_start_gives_back_the_top_level_after_sigkill(spawn, background):
    reader = waiting_reader(spawn, 1)
    run = background("ftrace", "-G", "vfs_read")
    let_read(reader)
    run.wait_for('"comm":"reads"')
    assert "another ttop" in ttop.run("ftrace", "-G", "vfs_write", status=1).stderr
    run.process.kill()
    run.process.wait()
    assert (TRACEFS / "current_tracer").read_text() == "function_graph\n"
    ttop.run("ftrace", "-T", "absent", status=2)
    assert not instances()
