"""Every kind of probe in batch, and what is left in tracefs afterwards."""
import os
import re
import signal
import subprocess

import pytest

from support import ttop
from support.probes import CALLS, TRACEFS, Server, append, args_of, listed, tracefs_state

ABSENT = "/tmp/ttop-absent"
OPEN = f"do_sys_openat2 dfd={'%x0' if ttop.ON_ARM64 else '%di'}:s32"
DISPATCHER = "el0_svc" if ttop.ON_ARM64 else "do_syscall_64"
OPEN_TIME = ("opening=SELECT a.dfd, b.ret, (b.TIMESTAMP - a.TIMESTAMP) AS latency_ns "
             "FROM syscalls.sys_enter_openat AS a JOIN syscalls.sys_exit_openat AS b "
             "ON a.common_pid = b.common_pid WHERE a.dfd >= 1000 && a.dfd < 2000")
EPROBE = "e:seen syscalls.sys_enter_openat dfd=$dfd:s32 path=+0($filename):ustring if dfd >= 1000"


@pytest.fixture(autouse=True)
def tracefs_is_as_before():
    before = tracefs_state()
    yield
    assert tracefs_state() == before


@pytest.mark.realtime
def test_all_kinds_fire_exactly():
    trace = ttop.trace(
        "probe", "-g", "-e", "do_sys_openat2 dfd filename:string how->flags if dfd >= 1000",
        "-e", "do_sys_openat2%return if ret == -2",
        "--time", "timed=do_sys_openat2 dfd if dfd >= 1000",
        "-e", f"{CALLS}:handle index request->name:string", "-e", f"{CALLS}:handle%return",
        "-e", EPROBE, "--sql", OPEN_TIME, CALLS, "open", 5, "handle", 4)
    numbers = range(1000, 1005)
    opens = trace.where(name="probe/do_sys_openat2")
    assert [(e["args"]["dfd"], e["args"]["filename"]) for e in opens] == [
        (n, ABSENT) for n in numbers]
    assert opens[0]["args"]["flags"] & os.O_NOFOLLOW
    assert ttop.symbols(opens[0])[0] == "do_sys_openat2" and "open_all" in ttop.symbols(opens[0])
    returns = [e for e in trace.where(name="probe/do_sys_openat2__return")
               if e["time_ns"] > opens[0]["time_ns"]]
    assert [e["args"] for e in returns] == [{"ret": -2}] * 5
    assert args_of(trace, "probe/timed") == [{"dfd": n, "ret": -2} for n in numbers]
    assert args_of(trace, "probe/handle") == [{"index": i, "name": "first"} for i in range(4)]
    assert args_of(trace, "probe/handle__return") == [{"ret": -i} for i in range(4)]
    assert args_of(trace, "probe/seen") == [{"dfd": n, "path": ABSENT} for n in numbers]
    joined = trace.where(name="synthetic/opening")
    assert [(e["args"]["dfd"], e["args"]["ret"]) for e in joined] == [(n, -2) for n in numbers]
    for whole, part in zip(joined, trace.where(name="probe/timed")):
        assert 0 < part["duration_ns"] < whole["args"]["latency_ns"] < 60e9
    assert joined[0]["stack_end"] == "kernel-only" and DISPATCHER in ttop.symbols(joined[0])
    assert trace.summary["lost"] == 0


def test_events_built_on_this_runs_uprobes():
    trace = ttop.trace(
        "probe", "-x", CALLS, "-e", "handle index tag:string", "-e", "done=handle%return",
        "--sql", "call=SELECT a.index, b.ret FROM probe.handle AS a JOIN done AS b "
        "ON a.common_pid = b.common_pid", "-e", "e:again synthetic.call n=$index:s32",
        CALLS, "handle", 3)
    assert args_of(trace, "probe/handle") == [{"index": i, "tag": "tag"} for i in range(3)]
    assert args_of(trace, "probe/again") == [{"n": i} for i in range(3)]
    assert args_of(trace, "synthetic/call") == [{"index": i, "ret": -i} for i in range(3)]


@pytest.mark.kernel("6.1")
def test_starts_beyond_the_join_table_are_lost():
    query = ("{}=SELECT a.flags, b.mode FROM syscalls.sys_enter_openat AS a JOIN "
             "syscalls.sys_enter_mkdirat AS b ON a.dfd = b.dfd WHERE a.dfd >= 1000 && a.dfd < {}")
    trace = ttop.trace("probe", "--sql", query.format("fits", 1010),
                       "--sql", query.format("overflows", 100000), CALLS, "open", 16384 + 7)
    assert trace.summary["lost"] == 7 and "table of starts is full" in trace.events[0]["remedy"]


@pytest.mark.kernel("6.1")
def test_misses_stand_beside_hits():
    trace = ttop.trace("probe", "-e", "r2:few pipe_read", "-e", "enough=pipe_read%return",
                       CALLS, "sleep", 12)
    counts = re.search(r"probe/few: (\d+) hits, (\d+) missed", trace.stderr)
    hits, misses = int(counts[1]), int(counts[2])
    assert hits == len(trace.where(name="probe/few")) and misses >= 8
    assert hits + misses >= len(trace.where(name="probe/enough")) >= 12
    assert "probe/enough" not in trace.stderr


def test_a_refusal_leaves_nothing_half_made():
    error = ttop.run("probe", "-e", "vfs_read", "--sql", OPEN_TIME, "-e", "p:bad vfs_read a=%zz",
                     "true", status=1).stderr
    assert "Invalid register name, at column" in error


@pytest.mark.kernel("6.1")
def test_lines_need_the_debug_package():
    error = ttop.run("probe", "-n", "-e", "getname_flags:72 result", status=1).stderr
    assert re.search(r"Install linux-image-6\.\S+-dbg ", error)


@pytest.mark.kernel("6.12")
def test_namesakes_in_the_kernel_are_all_probed():
    count = subprocess.check_output(["grep", "-ci", " t type_show$", "/proc/kallsyms"])
    ttop.run("probe", "--add", "type_show")
    lines = (TRACEFS / "dynamic_events").read_text().splitlines()
    append("dynamic_events", "-:probe/type_show")
    assert len(set(lines)) == int(count) > 1


def test_two_runs_a_stranger_and_a_killed_run(spawn, background):
    append("dynamic_events", f"p:theirs/open {OPEN}")
    server = Server(spawn)
    killed, living = (background("probe", "-p", server.pid, "-e", "theirs:open", "-e", "vfs_write",
                                 "-e", EPROBE, "--sql", OPEN_TIME) for _ in range(2))
    server.do("open", 2)
    killed.wait_for('"dfd":1001,"ret"')
    killed.process.kill()
    killed.process.wait()
    assert f"ttop_{killed.process.pid}_" in str(tracefs_state())
    assert "is busy" in ttop.run("probe", "--del", "theirs/open", status=1).stderr
    assert f"ttop_{killed.process.pid}_" not in str(tracefs_state())
    server.do("open", 1)
    trace = living.finish(signal.SIGTERM)
    for name in ("theirs/open", "probe/seen", "synthetic/opening"):
        assert [a["dfd"] for a in args_of(trace, name)] == [1000, 1001, 1000]
    append("dynamic_events", "-:theirs/open")


@pytest.mark.kernel("6.12")
def test_a_crash_cleans_up(spawn, background):
    run = background("probe", "-p", Server(spawn).pid, "-e", f"p:base {OPEN}",
                     "--sql", OPEN_TIME, "-e", "e:top synthetic.opening dfd=$dfd")
    run.process.send_signal(signal.SIGSEGV)
    run.process.wait(ttop.PATIENCE)


def test_kept_probes_are_listed_used_and_deleted(tmp_path):
    ttop.run("probe", "--add", f"p:k {OPEN}", "--add", "r:kr do_sys_openat2",
             "--add", f"u={CALLS}:handle", "--add", f"ur={CALLS}:handle%return",
             "--add", OPEN_TIME, "--add", "e:e synthetic.opening dfd=$dfd")
    assert [(e["name"], e["kind"]) for e in listed()] == [
        ("probe/k", "kprobe"), ("probe/kr", "kretprobe"), ("probe/u", "uprobe"),
        ("probe/ur", "uretprobe"), ("synthetic/opening", "synthetic"), ("probe/e", "eprobe")]
    assert len(ttop.trace("probe", "-e", "synthetic:opening", CALLS, "open", 2).events) == 2
    append("events/probe/kr/enable", "1")
    error = ttop.run("probe", "--del", "kr", "--del", "opening", status=1).stderr
    assert "probe/kr is busy: it is enabled in top-level tracefs" in error
    assert "the eprobe probe/e is built on it" in error
    ttop.run("probe", "--del", "*", "--force")


@pytest.mark.slow
@pytest.mark.kernel("6.1")
def test_perf_records_a_kept_probe(tmp_path):
    ttop.run("probe", "--add", "kept=do_sys_openat2 dfd")
    subprocess.run(["perf", "record", "-B", "-N", "--no-bpf-event", "-e", "probe:kept",
                    CALLS, "open", "3"], cwd=tmp_path, check=True)
    text = subprocess.check_output(["perf", "script", "-F", "trace"], cwd=tmp_path, text=True)
    append("dynamic_events", "-:probe/kept")
    assert re.findall(r"dfd=(1\d+)", text) == ["1000", "1001", "1002"]


@pytest.mark.kernel("6.1")
def test_the_older_file_of_each_kind_serves_without_dynamic_events():
    older = {"env": {**os.environ, "LD_PRELOAD": str(ttop.workload("probes/older_tracefs"))}}
    trace = ttop.trace("probe", "-e", f"p:k {OPEN} if dfd >= 1000", "-e", f"u={CALLS}:handle",
                       "--sql", OPEN_TIME, CALLS, "open", 3, "handle", 2, **older)
    counts = [len(trace.where(name=name)) for name in ("probe/k", "probe/u", "synthetic/opening")]
    assert counts == [3, 2, 3]
    ttop.run("probe", "--add", f"p:k {OPEN}", "--add", f"u={CALLS}:handle", "--add", OPEN_TIME,
             **older)
    assert ttop.run("probe", "--list", **older).stdout == ttop.run("probe", "--list").stdout
    ttop.run("probe", "--del", "*", **older)
    # These exist only in dynamic_events, which shows that it was hidden.
    assert "eprobes" in ttop.run("probe", "-e", EPROBE, "true", status=1, **older).stderr
