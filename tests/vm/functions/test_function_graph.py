"""ttop ftrace -G. Switching function_graph on takes many seconds under emulation."""
import re
import signal
import subprocess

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


def check_time_by_callee(recording, reads):
    """Every view by time gives a callee what the graphs have for it."""
    total = sum(read["duration_ns"] for read in reads)
    inner = sum(int(call.split()[1]) for read in reads for call in read["calls"]
                if call.split()[::2] == ["1", "shmem_file_read_iter"])
    replay = ("-r", recording, "--filter", "name=vfs_read")
    lines = [line.split() for line in ttop.run("ftrace", *replay, "--folded").stdout.splitlines()]
    assert sum(int(ns) for _, ns in lines) == total
    assert sum(int(ns) for path, ns in lines
               if path.startswith("reads;vfs_read;shmem_file_read_iter")) == inner
    tree = ttop.run("ftrace", *replay, "--view", "tree", "--sum", "duration").stdout
    assert re.search(rf"(?m)^ +1000 .* {100 * inner / total:.1f}% +- shmem_file_read_iter$", tree)


@pytest.mark.slow
def test_graphs_hold_what_the_function_called_and_no_interrupt(tmp_path):
    trace = ttop.trace("ftrace", "-G", "vfs_read", "-G", "hrtimer_interrupt", "-N", "__rcu_read_*",
                       "--buffer", "16M", "-w", tmp_path / "run.ttop", "--retval", READS, 500)
    reads, timers = trace.where(name="vfs_read"), trace.where(name="hrtimer_interrupt")
    assert len(reads) == 1000 and len(trace.events) == 1000 + len(timers)
    assert {read.get("context") for read in reads} == {None}
    assert {timer["context"] for timer in timers} == {"hardirq"}
    check_graphs(reads)
    assert "__rcu_read_lock" not in str(trace.events)
    callees = {call.split()[2] for read in reads for call in read["calls"]}
    assert not callees & {"irq_enter_rcu", "hrtimer_interrupt", "irq_exit_rcu"}
    assert ("no return values" in trace.stderr) == ("returned" not in reads[0])
    check_time_by_callee(tmp_path / "run.ttop", reads)


@pytest.mark.matrix
def test_depth_duration_and_return_values(tmp_path):
    """Debian's kernels record no return values, so a field that is always 0 stands in for them."""
    real, faked = TRACEFS / "events/ftrace/funcgraph_exit/format", tmp_path / "format"
    faked.write_text(real.read_text().replace(" overrun;", " retval;"))
    subprocess.run(["mount", "--bind", faked, real], check=True)
    try:
        reads = ttop.trace("ftrace", "-G", "vfs_read", "--depth", 2, READS, 20).events
    finally:
        subprocess.run(["umount", real], check=True)
    assert {call.split()[0] for read in reads for call in read["calls"]} == {"1", "2"}
    returns = {call.split()[2]: text for call, text in zip(reads[0]["calls"], reads[0]["returns"])}
    assert reads[0]["returned"] == returns["rw_verify_area"] == "0" and not returns["touch_atime"]

    least = sorted(read["duration_ns"] for read in reads)[len(reads) // 2] // 4
    trace = ttop.trace("ftrace", "-G", "vfs_read", "--duration", f"{least}ns", READS, 20)
    assert len(trace.events) + trace.summary["filtered"] == 40
    assert min(int(call.split()[1]) for read in trace.events for call in read["calls"]) >= least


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
