"""ttop ftrace -G. Switching function_graph on takes many seconds under emulation."""
import signal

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
@pytest.mark.realtime
def test_graphs_hold_what_the_function_called_and_no_interrupt():
    trace = ttop.trace("ftrace", "-G", "vfs_read", "-G", "hrtimer_interrupt", "-N", "__rcu_read_*",
                       "--buffer", "16M", READS, 500)
    reads, timers = trace.where(name="vfs_read"), trace.where(name="hrtimer_interrupt")
    assert len(reads) == 1000 and len(trace.events) == 1000 + len(timers)
    assert {read.get("context") for read in reads} == {None}
    assert {timer["context"] for timer in timers} == {"hardirq"}
    check_graphs(reads)
    assert "__rcu_read_lock" not in str(trace.events)
    callees = {call.split()[2] for read in reads for call in read["calls"]}
    assert not callees & {"irq_enter_rcu", "hrtimer_interrupt", "irq_exit_rcu"}


@pytest.mark.kernel("6.1")
def test_a_top_level_tracer_in_use_is_left_alone():
    with setting(TRACEFS / "set_ftrace_pid", "1", afterwards=""):
        refusal = ttop.run("ftrace", "-G", "vfs_read", READS, 1, status=1).stderr
        assert "someone is using the top-level tracer" in refusal and "set_ftrace_pid" in refusal
        assert (TRACEFS / "set_ftrace_pid").read_text() == "1\n"


@pytest.mark.slow
@pytest.mark.kernel("6.1")
def test_the_top_level_after_a_loss_and_after_sigkill(spawn, background):
    reader = waiting_reader(spawn, 400)
    run = background("ftrace", "-G", "vfs_read", "--buffer", "128K", "--allow", "high-rate")
    run.process.send_signal(signal.SIGSTOP)
    let_read(reader)
    run.process.send_signal(signal.SIGCONT)
    run.wait_for('"type":"lost"')
    run.wait_for('"comm":"reads"')
    graphs = [event for event in run.lines_so_far() if event["type"] == "function"]
    assert {graph["name"] for graph in graphs} == {"vfs_read"}
    assert "another ttop" in ttop.run("ftrace", "-G", "vfs_write", status=1).stderr
    run.process.kill()
    run.process.wait()
    assert (TRACEFS / "current_tracer").read_text() == "function_graph\n"
    ttop.run("ftrace", "-T", "absent", status=2)
    assert not instances()
