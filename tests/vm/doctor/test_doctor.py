"""ttop doctor under each obstacle, beside what the commands themselves say."""
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.doctor import reasons_in
from support.functions import setting, tracefs_state

PARANOID = "/proc/sys/kernel/perf_event_paranoid"
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
TRACEFS_CHECKS = ["tracepoints", "kprobes and kretprobes", "uprobes and uretprobes", "eprobes",
                  "synthetic events", "calls and their stacks", "call graphs"]


def run_as(wrapper, *args):
    return subprocess.run([*wrapper, ttop.TTOP, *args], capture_output=True, text=True,
                          timeout=ttop.PATIENCE)


def doctor(*wrapper):
    result = run_as(wrapper, "doctor")
    assert (result.returncode, result.stderr) == (0, "")
    return reasons_in(result.stdout)


@pytest.mark.kernel("6.1")
def test_root_without_a_tracefs_mount():
    before = tracefs_state()
    reasons = doctor("unshare", "--mount", "sh", "-c", 'umount /sys/kernel/tracing && "$@" && '
                     "! grep -q ' /sys/.* tracefs ' /proc/mounts", "sh")
    assert not any(reasons[name] for name in [*TRACEFS_CHECKS, "perf engine", "page faults"])
    assert not reasons["why: the errno's origin"]
    assert "PMU" in reasons["hardware counters"]
    assert tracefs_state() == before


@pytest.mark.kernel("6.12")
def test_an_ordinary_user():
    with setting(PARANOID, "3", afterwards=Path(PARANOID).read_text()):
        reasons = doctor(*NOBODY)
        refusal = run_as(NOBODY, "ftrace", "-F", "vfs_read").stderr
    assert "perf_event_paranoid is 3" in reasons["page faults"]
    assert all("sudo" in reasons[name] for name in TRACEFS_CHECKS)
    assert "kptr_restrict" in reasons["kernel functions"]
    assert refusal == f"ttop: {reasons['calls and their stacks']}\n"


@pytest.mark.kernel("6.12")
def test_only_cap_perfmon_and_cap_bpf():
    capabilities = "+perfmon,+bpf"
    with setting(PARANOID, "2", afterwards=Path(PARANOID).read_text()):
        reasons = doctor(*NOBODY, f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}")
    assert not any(reasons[name] for name in ["the whole system", "page faults"])
    assert bool(reasons["BPF engine"]) != ttop.built_with("bpf")
    assert all("sudo" in reasons[name] for name in [*TRACEFS_CHECKS, "perf engine"])


@pytest.mark.slow
@pytest.mark.kernel("6.1")
def test_a_pid_namespace_and_hidden_addresses():
    with setting("/proc/sys/kernel/kptr_restrict", "2", afterwards="0"):
        reasons = doctor("unshare", "--pid", "--fork", "--mount-proc")
    for name in "all of the host's processes", "calls and their stacks", "eprobes":
        assert "PID namespace" in reasons[name]
    assert "kptr_restrict" in reasons["kernel functions"] and not reasons["page faults"]
