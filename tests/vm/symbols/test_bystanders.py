"""Tracing the whole system leaves other people's files alone."""
import shutil
import subprocess

import pytest

from support import ttop
from support.symbols import OPENS, assert_chain, tool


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
