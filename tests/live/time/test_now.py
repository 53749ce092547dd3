"""Waits that go on: on what, on whom, and when they are reported."""
import os
import signal
from pathlib import Path

import pytest

from support import ttop, waiting
from support.spending import each_engine, total_ns
from support.waiting import Program


@each_engine
def test_futexes_and_their_owners(spawn, engine):
    waiting.check_futexes(waiting.start_locks(spawn).pid, "--engine", engine)


def test_owners_in_a_pid_namespace(spawn):
    outer = waiting.start_locks(spawn, "unshare", "--pid", "--mount-proc", "--kill-child")
    waiting.check_futexes(int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text()))


def test_pipes_locks_and_children_lead_to_untraced_processes(spawn, tmp_path):
    with Program(spawn, tmp_path, """
            def piped(other, kept):
                ends = os.pipe()
                def run(): os.close(ends[kept]); other()
                run.__name__ = other.__name__
                pid = apart(run); os.close(ends[1 - kept])
                return ends[kept], pid
            def locked(path):
                f = open(path, 'w+'); fcntl.flock(f, fcntl.LOCK_EX); return f
            def await_lock(path):
                while not os.path.exists(path + '.taken'): time.sleep(0.01)
            def hold(path, f): open(path + '.taken', 'w'); time.sleep(9999)
            def nightly(): hold('job', locked('job'))
            def head(): f = open('db', 'w+'); fcntl.lockf(f, fcntl.LOCK_EX, 10, 0); hold('head', f)
            def tail(): f = open('db', 'a+'); fcntl.lockf(f, fcntl.LOCK_EX, 10, 50); hold('tail', f)
            def producer(): await_lock('job'); locked('job')
            def consumer(): os.kill(os.getpid(), 19)
            for other in nightly, head, tail: apart(other)
            source, child = piped(producer, 0)
            sink, _ = piped(consumer, 1)
            os.mkfifo('queue')
            @thread
            def reading(): os.read(source, 1)
            @thread
            def writing(): os.write(sink, bytes(1 << 20))
            @thread
            def reaping(): os.waitpid(child, 0)
            @thread
            def opening(): open('queue')
            @thread
            def ranged():
                await_lock('head'); await_lock('tail')
                fcntl.lockf(open('db', 'a+'), fcntl.LOCK_SH, 1, 55)
            """) as program:
        behind = (f"producer, which waits for a lock on {tmp_path}/job, "
                  "held by nightly, which sleeps")
        waits = program.expect({
            "reading": (r"pipe:\[\d+\]", "written by " + behind),
            "writing": (r"pipe:\[\d+\]", "read by consumer, which is stopped by a signal"),
            "reaping": ("child", behind),
            "opening": ("queue", None),
            "ranged": (f"a lock on {tmp_path}/db", "held by tail, which sleeps")})
    assert "no process has open for writing" in waits["opening"]["remark"]
    assert not any(wait.get("deadlock") for wait in waits.values())


def test_sockets_and_sets(spawn, tmp_path):
    with Program(spawn, tmp_path, """
            tcp, unix = listen(AF_INET, ('127.0.0.1', 0)), listen(AF_UNIX, 'rpc')
            address = tcp.getsockname()
            def server(): kept = tcp._accept(), unix._accept(); time.sleep(9999)
            apart(server); tcp.close(); unix.close()
            busy = listen(AF_UNIX, 'busy')
            def lazy(): pass
            apart(lazy); busy.close()
            own = listen(AF_INET, ('127.0.0.1', 0))
            remote, local = connect(AF_INET, address), connect(AF_UNIX, 'rpc')
            r, w = os.pipe()
            @thread
            def asking(): remote.send(b'?'); remote.recv(1)
            @thread
            def calling(): local.recv(1)
            @thread
            def queued(): connect(AF_UNIX, 'busy').recv(1)
            @thread
            def accepting(): own._accept()
            @thread
            def selecting(): select.select([r, own], [], [])
            @thread
            def polling(): p = select.poll(); p.register(r, 1); p.register(remote, 1); p.poll()
            @thread
            def epolling(): e = select.epoll(); e.register(r, 1); e.register(own, 1); e.poll()
            """) as program:
        peer, listener = r"TCP 127\.0\.0\.1:\d+", r"TCP listener 127\.0\.0\.1:\d+"
        waits = program.expect({
            "asking": (peer, "served by server, which sleeps"),
            "calling": ("Unix socket rpc", "served by server, which sleeps"),
            "queued": ("Unix socket busy", "not yet accepted by lazy, which sleeps"),
            "accepting": (listener, None),
            "selecting": (listener + r", pipe:\[\d+\]", None),
            "polling": (peer, "served by server, which sleeps"),
            "epolling": (listener + r", pipe:\[\d+\]", None)})
    assert {name for name, wait in waits.items() if wait["idle"]} == {
        "accepting", "selecting", "epolling"}
    assert sorted(waits["selecting"]["set"]) == sorted(waits["epolling"]["set"])
    assert len(waits["polling"]["set"]) == 2


@pytest.mark.parametrize("has_free_thread", [False, True])
def test_a_cycle_is_a_deadlock_only_if_no_thread_could_break_it(spawn, tmp_path, has_free_thread):
    with Program(spawn, tmp_path, f"""
            r, w = os.pipe()
            def child(): os.close(r); os.write(w, bytes(1 << 20))
            def parent(): time.sleep(9999)
            pid = apart(child); os.close(w); name(parent)
            if {has_free_thread}: thread(lambda: parent())
            os.waitpid(pid, 0)
            """) as program:
        waits = program.expect({"parent": ("child", r"child, which waits to write to the full "
                                                    r"pipe:\[\d+\], read by parent")})
    assert waits["parent"].get("deadlock", False) == (not has_free_thread)


def test_an_older_wait_is_reported_at_once_and_counted_once(spawn, background):
    process = spawn("sleep", "9999")
    ttop.wait_until(lambda: "sleep" in Path(f"/proc/{process.pid}/wchan").read_text())
    switches = Path(f"/proc/{process.pid}/schedstat").read_text()
    run = background("time", "-p", process.pid)
    run.wait_for('"interim":true')
    first, last = run.finish(signal.SIGINT).where(type="wait")
    assert first["at_least"] and last["at_least"] and last["ongoing"] and "interim" not in last
    assert first["duration_ns"] < last["duration_ns"]
    assert Path(f"/proc/{process.pid}/schedstat").read_text() == switches


def test_sums_skip_interim_reports(spawn, tmp_path):
    process, recording = waiting.start_locks(spawn), tmp_path / "locks.ttop"
    ttop.wait_until(lambda: waiting.is_asleep(process.pid))
    result = ttop.trace("time", "-p", process.pid, "--for", "50ms", "-w", recording)
    assert result.where(interim=True)
    assert ttop.trace("time", "-r", recording).events == result.events
    groups = ttop.trace("time", "-r", recording, "--by", "pid").where(type="group")
    assert [group["sum"] for group in groups] == [total_ns(result.where(interim=None))]


def test_a_stopped_process_and_the_kernel_stack_of_vfork(spawn):
    stopped = spawn("sleep", "9999")
    os.kill(stopped.pid, signal.SIGSTOP)
    waiting.settled(lambda waits: [wait["state"] for wait in waits.values()] == ["stopped"],
                    "-p", stopped.pid)
    parent = spawn(ttop.workload("time/spend"), "vfork=9999000", start_new_session=True)
    try:
        waits = waiting.settled(lambda waits: waits and waits["spend"]["holder"], "-p", parent.pid)
    finally:
        os.killpg(parent.pid, signal.SIGKILL)
    assert waits["spend"]["state"] == "uninterruptible"
    # vfork() keeps its return address in a register, which only BPF can read.
    caller = "await_child" if ttop.built_with("bpf") else "vfork"
    assert {"kernel_clone", caller} <= set(ttop.symbols(waits["spend"]))
