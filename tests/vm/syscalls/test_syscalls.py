"""Syscalls on the distribution's kernels, and of the whole system."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.symbols import assert_chain
from support.syscalls import (LOAD, SITUATIONS, both_engines, check_families, needs_bpf,
                              process_state, situation)

CGROUPS = Path("/sys/fs/cgroup")


@needs_bpf
def test_bpf_reads_this_kernels_structures(tmp_path):
    check_families(tmp_path, "bpf", ["file", "messages", "process", "socket"])


@needs_bpf
@pytest.mark.realtime
def test_bpf_situations(tmp_path):
    newer_than_debian_12 = ",cachestat" if os.environ["TTOP_GUEST"] == "6.12" else ""
    options = "-g", "-e", f"*access*,connect,chdir,exit_group{newer_than_debian_12}"
    trace = situation(tmp_path, "bpf", "large_frame", "int80", "refused", "denied",
                      options=options, last='"/tmp"')
    assert trace.one(path="/absent/large")["stack_end"] == "complete"
    assert ttop.ON_ARM64 or trace.one(path="/absent/int80")["name"] == "access"
    assert trace.one(errno="ECONNREFUSED")["state"] == "deferred"
    assert trace.one(path="/tmp")["duration_ns"] is None
    assert trace.one(type="exit")["status"] == 0


@needs_bpf
def test_a_thread_blocked_in_a_handler_has_its_whole_chain_before_and_after(spawn, background):
    process = spawn(ttop.workload("syscalls/stacks"), "handler", "wait")
    ttop.wait_until(lambda: process_state(process.pid) == "S")
    run = background("trace", "--engine", "bpf", "-g", "-e", "read", "-p", process.pid)
    run.wait_for("blocked")
    process.stdin.write(b"x")
    blocked, continued = run.finish().events
    for event in blocked, continued:
        assert_chain(event, "do_job", "handler", "interrupted", "main")


@pytest.mark.realtime
def test_perf_engine_gets_paths_from_a_probe_that_it_removes(tmp_path):
    trace = ttop.trace("trace", "--engine", "perf", "--failure", "-e", "openat", SITUATIONS,
                       "untouched", "lengths", "relative", cwd=tmp_path)
    first, *long, last = trace.events
    assert (first["path"], last["path"]) == ("/absent/untouched", "no/such")
    assert [len(event["path"]) for event in long] == [59, 60, 62, 63, 64, 256, 4095]
    assert not any(event["path_late"] for event in trace.events)
    assert Path("/sys/kernel/tracing/dynamic_events").read_text() == ""


@pytest.mark.kernel("6.1-rt")
def test_perf_engine_reads_arguments_and_signals_behind_longer_common_fields():
    trace = ttop.trace("trace", "--engine", "perf", "sh", "-c", "trap : USR1; kill -USR1 $$")
    call = trace.one(name="kill")
    assert call["duration_ns"] is not None and call["ret"] == 0
    assert trace.one(type="signal", name="SIGUSR1")["args"] == {"code": "USER",
                                                                "action": "handled"}
    assert trace.one(type="exit")["status"] == 0


@pytest.mark.kernel("6.12")
@both_engines
def test_whole_system_without_ttop_itself(background, engine):
    run = background("trace", "--engine", engine, "-a", "-e", "openat,epoll_*,write")
    subprocess.run([LOAD, "fail", "3"], check=True, stdout=subprocess.DEVNULL)
    trace = run.finish(signal.SIGINT)
    assert len(trace.where(comm="load", path="/ttop-absent")) == 3
    assert not trace.where(pid=run.process.pid)


@pytest.mark.kernel("6.1")
@needs_bpf
def test_unit_that_does_not_exist_yet_and_restarts(background):
    unit = CGROUPS / "system.slice" / "flaky.service"
    run = background("trace", "--unit", "flaky", "--failure", "-e", "openat")
    for _ in range(2):
        subprocess.run([LOAD, "fail", "50"], check=True, stdout=subprocess.DEVNULL)
        unit.mkdir(parents=True)
        subprocess.run(["sh", "-c", f"echo $$ >{unit}/cgroup.procs; exec {LOAD} fail 2"],
                       check=True, stdout=subprocess.DEVNULL)
        unit.rmdir()
    unit.parent.rmdir()
    assert len(run.finish(signal.SIGINT).where(path="/ttop-absent")) == 4


@pytest.mark.kernel("6.1")
@needs_bpf
def test_user_and_cpu_narrow_in_the_kernel():
    script = (f"taskset -c 0 setpriv --euid 7 {LOAD} fail 1; taskset -c 1 {LOAD} fail 2; "
              f"taskset -c 1 setpriv --euid 7 {LOAD} fail 4")
    trace = ttop.trace("trace", "-a", "-C", 1, "-u", 7, "--failure", "-e", "openat", "sh", "-c",
                       script)
    assert len(trace.where(path="/ttop-absent")) == 4 and trace.summary["filtered"] == 0


@pytest.mark.kernel("6.12")
@needs_bpf
def test_without_btf_the_perf_engine_steps_in():
    script = 'mount -t tmpfs none /sys/kernel/btf; exec "$@"'
    command = "unshare", "-m", "sh", "-c", script, "sh", ttop.TTOP, "trace", "--json"
    result = subprocess.run([*command, "--failure", "-e", "openat", LOAD, "fail", "1"], check=True,
                            capture_output=True, text=True)
    assert "CONFIG_DEBUG_INFO_BTF. Using --engine perf" in result.stderr
    assert ttop.Trace(result.stdout).one(path="/ttop-absent")
