"""A target that can give no events is told, with the cause."""
import os
import signal
from pathlib import Path

import pytest

from support import ttop
from support.stage import Stage

CPUS = sorted(os.sched_getaffinity(0))
ENGINE = "bpf" if ttop.built_with("bpf") else "perf"


def notices(background, *options, command="trace"):
    return background(command, *options).finish(signal.SIGINT).stderr


@pytest.mark.parametrize("options, cause", [
    (("--comm", "stafe"), "no thread is named 'stafe' (did you mean stage?)"),
    (("-u", "nobody"), "no process has the effective user of -u"),
    (("--cgroup", "/absent/group"), "there is no cgroup /sys/fs/cgroup"),
    (("--unit", "absent"), "no process is in the unit absent.service"),
    (("--container", "abc123"), "no process is in a container whose id begins with abc123"),
])
def test_each_option_names_its_cause(spawn, background, options, cause):
    said = notices(background, "-p", Stage(spawn).pid, *options)
    assert f"the target matches nothing yet: {cause}" in said


def test_options_that_match_only_one_by_one(spawn, background):
    other = spawn("setpriv", "--reuid=65534", "sh", "-c", "echo; read _")
    other.stdout.readline()
    both = ("-p", f"{Stage(spawn).pid},{other.pid}", "-u", "nobody", "--comm")
    assert "no thread matches all" in notices(background, *both, "stage", command="faults")
    assert not notices(background, *both, "sh", command="faults")


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_cpus_on_which_the_target_cannot_run(spawn, background):
    stage = Stage(spawn)
    os.sched_setaffinity(stage.pid, CPUS[:1])
    assert "affinity excludes" in notices(background, "-p", stage.pid, "-C", CPUS[1])
    assert not notices(background, "-p", stage.pid, "-C", CPUS[0], "--engine", ENGINE)
    pinned = {"preexec_fn": lambda: os.sched_setaffinity(0, CPUS[:1])}
    assert "affinity excludes" in ttop.run("faults", "-C", CPUS[1], "true", **pinned).stderr


def await_state(pid, state):
    ttop.wait_until(lambda: f"State:\t{state}" in Path(f"/proc/{pid}/status").read_text(), state)


def test_a_stopped_process_and_a_zombie(spawn, background):
    process = spawn("cat")
    process.send_signal(signal.SIGSTOP)
    await_state(process.pid, "T")
    assert f"{process.pid} is stopped" in notices(background, "-p", process.pid)
    os.kill(process.pid, signal.SIGKILL)
    await_state(process.pid, "Z")
    refusal = ttop.run("trace", "-p", process.pid, status=1).stderr
    assert f"zombie until process {os.getpid()} waits" in refusal


def test_a_command_none_of_whose_processes_matched():
    assert "no event matched the target: comm other" in ttop.run("faults", "--comm", "other",
                                                                 "true").stderr
    assert not ttop.run("faults", "--comm", "true", "true").stderr
