"""Situations in which a trace could stay empty without a word."""
import subprocess

import pytest

from support import ttop
from support.stage import STAGE


def run_under(*words):
    return subprocess.run(ttop.words(words), capture_output=True, text=True,
                          stdin=subprocess.DEVNULL, timeout=ttop.PATIENCE)


@pytest.mark.parametrize("offset", [-5, 100000])
def test_a_time_namespace_changes_nothing(offset):
    result = run_under("unshare", "--time", f"--monotonic={offset}", "--fork", ttop.TTOP, "trace",
                       "--json", "--failure", STAGE, "open", "/absent/file")
    trace = ttop.Trace(result.stdout)
    since_start_ns = trace.one(path="/absent/file")["time_ns"] - trace.start["time_ns"]
    assert 0 < since_start_ns < ttop.PATIENCE * 10**9


def test_the_proc_of_another_pid_namespace_is_named():
    inside = ("unshare", "--pid", "--fork", ttop.TTOP, "stat")
    refused, warned = run_under(*inside, "-p", 2), run_under(*inside, "true")
    assert (refused.returncode, warned.returncode) == (1, 0)
    assert "--mount-proc" in refused.stderr and "--mount-proc" in warned.stderr
