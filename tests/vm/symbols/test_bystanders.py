"""Tracing the whole system leaves other people's files alone."""
import shutil
import signal
import subprocess

import pytest

from support import ttop
from support.symbols import OPENS, assert_chain, sandbox_of, tool


@pytest.mark.kernel("6.12")
def test_a_bystander_can_unmount(spawn, background, tmp_path):
    small = tmp_path / "small"
    small.mkdir()
    tool("mount", "-t", "tmpfs", "none", small)
    program = shutil.copy(ttop.workload("symbols/chain"), small)
    run = background("trace", *OPENS, "-a", "--filter", "path=/absent/chain")
    process = spawn(program, "open", "wait")
    run.wait_for("/absent/chain")
    process.communicate(b"\n")
    ttop.wait_until(lambda: not subprocess.run(["umount", small]).returncode, "the unmount")
    assert_chain(run.lines_so_far()[1], "inner", "_start")


@pytest.mark.kernel("6.12")
def test_parsers_are_not_traced(spawn, background):
    run = background("trace", "-a", "-g", "--filter", "comm~ttop* or path=/absent/chain")
    spawn(ttop.workload("symbols/chain"), "open", "wait")
    run.wait_for("/absent/chain")
    assert len(sandbox_of(run)) > 1
    assert {event["comm"] for event in run.finish(signal.SIGINT).where(type="syscall")} == {"chain"}
