"""Arguments and results, on both engines."""
import signal

import pytest

from support import ttop
from support.probes import compile_c
from support.syscalls import (FAMILIES, SITUATIONS, both_engines, check_families, needs_bpf,
                              needs_x86, process_state, situation, trace_alive)


def loses_first_argument(engine):
    """On arm64 the result replaces it. Without the call's entry, only BPF has the kernel's copy."""
    return ttop.ON_ARM64 and engine == "perf"


@both_engines
def test_families_print_what_they_expect(tmp_path, engine):
    check_families(tmp_path, engine, FAMILIES)


@both_engines
def test_unprintable_bytes_of_a_path(tmp_path, engine):
    program = compile_c(tmp_path, {"a.c": r"""
        #include <unistd.h>
        int main(int argc, char **argv) {
            access("/absent/a.b", F_OK);
            access("/absent/\t\xc3\x84.b", F_OK);
            return read(0, *argv, 1);
        }"""})
    text, _ = trace_alive(tmp_path, "--json", "--engine", engine, "-e", "%file", "--filter",
                          "path~/absent/*", program, last="ENOENT", times=2)
    plain, unprintable = ttop.Trace(text).events
    assert (plain["path"], plain["path_late"]) == ("/absent/a.b", False)
    assert unprintable["path"] == "/absent/\t\u00c4.b"


@both_engines
def test_memory_on_the_stack_is_shown_as_of_the_call(tmp_path, engine):
    program = compile_c(tmp_path, {"a.c": r"""
        #include <arpa/inet.h>
        #include <stdio.h>
        #include <unistd.h>
        static struct sockaddr_in elsewhere = { AF_INET };
        int main(void) {
            for (int i = 1; i <= 50; i++) {
                struct sockaddr_in address = { AF_INET, htons(i) };
                char path[320];
                snprintf(path, sizeof(path), "/absent/%0300d", i);
                connect(-1, (struct sockaddr *)&address, sizeof(address));
                chdir(path);
            }
            connect(-1, (struct sockaddr *)&elsewhere, sizeof(elsewhere));
            return read(0, &elsewhere, 1);
        }"""})
    text, _ = trace_alive(tmp_path, "--json", "--engine", engine, "-g", "-e", "connect,chdir",
                          program, last="EBADF", times=51)
    *on_stack, elsewhere = ttop.Trace(text).where(type="syscall")
    for number, (connect, chdir) in enumerate(zip(on_stack[::2], on_stack[1::2]), 1):
        assert connect["args"]["uservaddr"] == f"0.0.0.0:{number}"
        assert chdir["path"] == f"/absent/{number:0300}"
    assert [event.get("late") for event in on_stack] == [None] * 100
    assert elsewhere.get("late", False) == (engine == "perf")


@both_engines
def test_paths_are_whole(tmp_path, engine):
    trace = situation(tmp_path, engine, "untouched", "lengths", last="n" * 94 + '"',
                      options=["--failure", "-e", "openat"])
    assert trace.one(path="/absent/untouched")["errno"] == "ENOENT"
    paths = [event for event in trace.events if event["path"].startswith("/nnn")]
    assert [len(event["path"]) for event in paths] == [59, 60, 62, 63, 64, 256, 4095]
    assert not paths[0]["path_late"]
    assert engine == "perf" or not any(event["path_late"] for event in trace.events)


@both_engines
def test_restarts_are_named_and_are_no_failures(engine):
    def reads(*options):
        trace = ttop.trace("trace", "--engine", engine, "-e", "read,rt_sigreturn", *options,
                           SITUATIONS, "interrupted")
        return [(e["args"].get("count"), e["ret"], e["errno"]) for e in trace.where(type="syscall")
                if e["args"].get("count") in (101, 102, None)]

    restarted = -512, "ERESTARTSYS"
    restored = 3 if ttop.ON_ARM64 else 0  # the register holds read's descriptor, or its number
    assert reads() == [(101, *restarted), (None, restored, None), (101, 1, None),
                       (102, *restarted), (None, -4, None)]
    assert reads("--failure") == []


@both_engines
def test_unknown_numbers(engine):
    trace = ttop.trace("trace", "--engine", engine, "--errno", "ENOSYS", SITUATIONS, "numbers")
    assert [(e["name"], e["errno"]) for e in trace.events] == [("syscall_9999", "ENOSYS"),
                                                               ("syscall_-1", "ENOSYS")]
    assert list(trace.events[0]["args"].values()) == [hex(n) for n in range(1, 7)]
    assert trace.summary["delivered"] == 2


@both_engines
def test_calls_that_change_cpu_keep_order_and_arguments(engine):
    trace = ttop.trace("trace", "--engine", engine, "-e", "sched_setaffinity", SITUATIONS,
                       "migrate")
    assert [event["args"]["len"] for event in trace.events] == list(range(128, 28, -1))
    assert all(event["duration_ns"] > 0 for event in trace.events)


@both_engines
def test_call_blocked_at_attach(spawn, background, engine):
    process = spawn(SITUATIONS, "wait")
    ttop.wait_until(lambda: process_state(process.pid) == "S")
    run = background("trace", "--engine", engine, "-g", "-e", "read,exit_group", "-p", process.pid)
    run.wait_for("blocked")
    process.stdin.write(b"x")
    blocked, continued, ended, exited = run.finish().events
    assert (blocked["state"], blocked["ret"], blocked["args"]["count"]) == ("blocked", None, 1)
    assert blocked["fd_path"].startswith("pipe:") and "wait_for_input" in ttop.symbols(blocked)
    assert (continued["state"], continued["ret"]) == ("continued", 1)
    assert continued["args"]["fd"] == (None if loses_first_argument(engine) else 0)
    assert continued["duration_ns"] is None
    assert (ended["name"], ended["ret"]) == ("exit_group", None)
    assert (exited["type"], exited["status"]) == ("exit", 0)


@both_engines
def test_relative_path_of_a_process_that_exits_at_once(tmp_path, engine):
    trace = ttop.trace("trace", "--engine", engine, "--failure", "-e", "openat", SITUATIONS,
                       "relative", cwd=tmp_path)
    event = trace.events[-1]
    if engine == "bpf":
        assert (event["path"], event["cwd"]) == ("no/such", str(tmp_path))
    else:
        assert event["path"] == "no/such" or (event["path"] is None and "paths are" in trace.stderr)


@both_engines
def test_reused_descriptor_never_shows_the_earlier_file(engine):
    trace = ttop.trace("trace", "--engine", engine, "--failure", "-e", "fchdir", SITUATIONS,
                       "reuse")
    files = ["/dev/null", "/dev/full"] if engine == "bpf" else [None, None]
    assert [(e["args"]["fd"], e["fd_path"]) for e in trace.events] == [(50, f) for f in files]


@both_engines
def test_call_that_seccomp_denies(tmp_path, engine):
    trace = situation(tmp_path, engine, "denied", options=["--failure", "-e", "chdir"],
                      last="EACCES")
    event = trace.one(name="chdir")
    assert (event["errno"], event["duration_ns"]) == ("EACCES", None)
    assert event["path"] == (None if loses_first_argument(engine) else "/tmp")
    assert "state" not in event


@needs_x86
@both_engines
def test_i386_program(tmp_path, engine):
    text, _ = trace_alive(tmp_path, "--json", "--engine", engine, "-g", "-e",
                          "access,nanosleep,mmap2,writev", ttop.workload("syscalls/i386"),
                          last="writev")
    trace = ttop.Trace(text)
    access = trace.one(name="access", path="/absent/i386")
    assert access["args"]["mode"] == "W_OK" and "main" in ttop.symbols(access)
    assert trace.one(name="nanosleep")["args"]["rqtp"] == "{sec: 0, nsec: 1234}"
    assert trace.one(name="writev")["args"]["vec"] == '["narrow"]'
    mapped = trace.where(name="mmap2")[-1]
    assert mapped["args"]["len"] == 12288 and 0 < int(mapped["ret"], 16) < 1 << 32


@needs_x86
@both_engines
def test_int80_from_64_bit_code(tmp_path, engine):
    trace = situation(tmp_path, engine, "int80", options=["-e", "access,dup2"], last="int80")
    assert trace.one(path="/absent/int80")["name"] == "access" and not trace.where(name="dup2")


@needs_bpf
def test_refused_nonblocking_connect_is_a_failure():
    trace = ttop.trace("trace", "--errno", "ECONNREFUSED", "-g", SITUATIONS, "refused")
    event, = trace.events
    port = trace.stderr.split()[-1]
    assert (event["name"], event["ret"], event["state"]) == ("connect", -111, "deferred")
    assert event["args"]["uservaddr"] == f"127.0.0.1:{port}" and event["duration_ns"] > 0
    assert "refused" in ttop.symbols(event)


@both_engines
def test_process_group_from_getown_is_no_errno(engine):
    trace = ttop.trace("trace", "--engine", engine, "-e", "fcntl", "unshare", "-fp", SITUATIONS,
                       "owner")
    assert [(e["ret"], e["errno"]) for e in trace.events if e["args"]["cmd"] == "GETOWN"] == \
        [(-1, None)]


@both_engines
def test_signals_and_exits(engine):
    trace = ttop.trace("trace", "--engine", engine, "-g", "-e", "%process", SITUATIONS, "crash",
                       status=128 + signal.SIGSEGV)
    crash = trace.one(type="signal")
    assert (crash["name"], crash["args"]["code"]) == ("SIGSEGV", "ACCERR")
    assert crash["args"].get("addr") == ("0x10000000" if engine == "bpf" else None)
    assert ttop.symbols(crash)[0] == "crash"
    assert trace.one(type="exit")["signal"] == "SIGSEGV"


@needs_bpf
def test_exit_names_the_signal_that_killed():
    trace = ttop.trace("trace", "-e", "%process", "sh", "-c", "kill $$",
                       status=128 + signal.SIGTERM)
    assert trace.one(type="exit")["signal"] == "SIGTERM" and not trace.where(name="SIGKILL")


@needs_bpf
def test_exec_keeps_its_arguments_and_stack():
    trace = ttop.trace("trace", "-g", "-e", "execve", SITUATIONS, "thread_exec")
    first, second = trace.events
    assert first["args"]["argv"] == [SITUATIONS, "thread_exec"] and not first["stack"]
    assert second["args"]["argv"] == ["true", "from a thread"] and second["ret"] == 0
    assert "execute" in ttop.symbols(second)


@needs_bpf
def test_call_newer_than_the_build(tmp_path):
    cachestat = 451
    program = f"import ctypes; print(ctypes.CDLL(None).syscall({cachestat}, -1, 0, 0, 0))"
    trace = ttop.trace("trace", "--errno", "EBADF,ENOSYS", "/usr/bin/python3", "-Ic", program)
    if trace.events[-1]["errno"] == "ENOSYS":
        assert trace.events[-1]["name"] in (f"syscall_{cachestat}", "cachestat")
        pytest.skip("this kernel has no cachestat")
    assert trace.one(name="cachestat")["args"] == {"fd": -1, "cstat_range": "0x0", "cstat": "0x0",
                                                   "flags": "0x0"}


@needs_bpf
def test_stacks_are_copied_as_far_as_they_are_in_use():
    trace = ttop.trace("trace", "-g", "--failure", SITUATIONS, "large_frame", "huge_frame")
    large, huge = trace.one(path="/absent/large"), trace.one(path="/absent/huge")
    assert large["stack_end"] == "complete" and ttop.symbols(large)[-1] == "_start"
    assert huge["stack_end"] != "complete" and "huge_frame" in ttop.symbols(huge)
