"""ttop ftrace -T against the kernel's own account."""
import collections
import re
import signal

import pytest

from support import ttop
from support.functions import (READS, TRACEFS, append, instances, let_read, setting,
                               waiting_reader)


def stacks_in_the_kernels_trace(reader):
    instance = TRACEFS / "instances" / "oracle"
    instance.mkdir()
    try:
        append(instance / "set_ftrace_filter", "vfs_read\n")
        append(instance / "set_ftrace_filter", "vfs_read:stacktrace\n")
        append(instance / "options/function-fork", "1")
        append(instance / "set_ftrace_pid", f"{reader.pid}\n")
        append(instance / "current_tracer", "function")
        let_read(reader)
        append(instance / "tracing_on", "0")
        text = (instance / "trace").read_text()
    finally:
        instance.rmdir()
    blocks = re.findall(r" reads-\d+ .*<stack trace>\n((?: => .*\n)+)", text)
    frames = [re.findall(r" => (\S+)", block) for block in blocks]
    return collections.Counter(tuple(names[names.index("vfs_read"):]) for names in frames)


@pytest.mark.realtime
def test_counts_are_exact_and_stacks_are_the_kernels(spawn):
    trace = ttop.trace("ftrace", "-g", "-T", "vfs_read*", "-N", "vfs_readlink", READS, 200)
    assert len(trace.events) == len(trace.where(type="function", name="vfs_read")) == 400
    assert sorted(collections.Counter(call["pid"] for call in trace.events).values()) == [200, 200]
    assert all(call["parent"] == ttop.symbols(call)[1] for call in trace.events)
    stacks = collections.Counter(tuple(ttop.symbols(call)) for call in trace.events)
    assert len(stacks) == 2
    assert stacks == stacks_in_the_kernels_trace(waiting_reader(spawn, 200))


@pytest.mark.kernel("6.1")
def test_fields_are_known_before_the_first_call():
    trace = ttop.trace("ftrace", "-T", "vfs_read", "--filter", "parent=ksys_read", "--view", "top",
                       READS, 5)
    group = trace.one(type="group")
    assert (group["name"], group["parent"]) == ("vfs_read", "ksys_read")
    assert group["count"] == trace.summary["delivered"] >= 5


@pytest.mark.kernel("6.1")
def test_text_reads_like_the_kernels():
    lines = ttop.run("ftrace", "-b", "-T", "vfs_read", "--func-call-graph", READS, 1).stdout
    head = r" {11}reads-\d+ +\[00\d\] +\d+\.\d{6}: "
    assert re.match(f"{head}vfs_read <-ksys_read\n{head}<stack trace>\n => vfs_read\n"
                    " => ksys_read\n", lines), lines


def test_two_at_once_and_every_way_out(spawn, background):
    reader = waiting_reader(spawn, 50)
    reads = background("ftrace", "-T", "vfs_read", "-p", reader.pid)
    survivor = instances()
    killed = background("ftrace", "-g", "-T", "do_exit")
    let_read(reader)
    killed.wait_for('"comm":"reads"')
    assert len(reads.finish().where(name="vfs_read")) == 100
    assert "vfs_read" not in killed.out.read_text()
    killed.process.kill()
    killed.process.wait()
    left = instances()
    assert len(left) == 1 and left != survivor

    later = background("ftrace", "-T", "do_exit")
    assert len(instances()) == 1 and instances() != left
    later.finish(signal.SIGUSR1)


def test_losses_are_counted_exactly(spawn, background):
    reader = waiting_reader(spawn, 5000)
    run = background("ftrace", "-T", "vfs_read", "--buffer", "16K", "-p", reader.pid)
    run.process.send_signal(signal.SIGSTOP)
    let_read(reader)
    totals = run.finish(signal.SIGCONT).summary
    assert totals["lost"] > 0 and totals["delivered"] + totals["lost"] == 10000


@pytest.mark.kernel("6.12")
def test_without_kallsyms_there_are_addresses_and_one_note():
    with setting("/proc/sys/kernel/kptr_restrict", "2", afterwards="0"):
        trace = ttop.trace("ftrace", "-g", "-T", "vfs_read", READS, 2)
    assert len(trace.events) == 4 and trace.stderr.count("kptr_restrict") == 1
    for call in trace.events:
        assert call["name"].startswith("0xffff") and call["parent"] == call["stack"][1]["addr"]
        assert set(ttop.symbols(call)) == {None}


@pytest.mark.kernel("6.1")
def test_patterns_are_checked_before_anything_runs(tmp_path):
    marker = tmp_path / "ran"
    typo = ttop.run("ftrace", "-T", "vfs_raed", "touch", marker, status=2)
    assert "Near matches: vfs_read" in typo.stderr
    everything = ttop.run("ftrace", "-g", "-T", "*", "touch", marker, status=2)
    assert "--allow many-functions" in everything.stderr
    assert not marker.exists()
    listed = ttop.run("ftrace", "-F", "p9_client_r*:mod:9pnet", "-N", "*dir").stdout.splitlines()
    assert "p9_client_read [9pnet]" in listed and "p9_client_readdir [9pnet]" not in listed


@pytest.mark.slow
@pytest.mark.kernel("6.1")
def test_many_functions_of_a_module_when_allowed():
    trace = ttop.trace("ftrace", "-g", "--allow", "many-functions", "-T", "tcp_*",
                       "-T", "p9_client_walk:mod:9pnet", "sh", "-c", "test ! -e /usr/absent-$$")
    frame = trace.where(name="p9_client_walk")[0]["stack"][0]
    assert frame["symbol"] == "p9_client_walk" and "9pnet" in frame["object"]


@pytest.mark.slow
@pytest.mark.kernel("6.12")
def test_a_rate_that_cannot_be_drained_stops_the_trace():
    trace = ttop.trace("ftrace", "-T", "vfs_read", "--buffer", "8K", "--filter", "pid == 1",
                       READS, -1, status=1)
    assert "faster than ttop can drain" in trace.stderr and trace.summary["lost"]
