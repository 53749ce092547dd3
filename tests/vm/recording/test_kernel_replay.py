"""Replay of the sources that need a guest's kernel."""
import pytest

from support import ttop
from support.recording import check_replay

SITES = ttop.workload("recording/sites")


@pytest.mark.kernel("6.12")
def test_functions(tmp_path):
    text, json = check_replay(tmp_path / "run.ttop", "ftrace", "-g", "-T", "do_sys_openat2", SITES,
                              20, formats=["-b", "--json"])
    assert " => do_sys_openat2" in text
    assert len(ttop.Trace(json).where(type="function")) >= 20


@pytest.mark.kernel("6.1")
def test_kernel_probes(tmp_path):
    text, = check_replay(tmp_path / "run.ttop", "probe", "-g", "-e",
                         "p:opening do_sys_openat2 path=+0($arg2):ustring", SITES, 20,
                         formats=["-b"])
    assert "/absent/settings-19.conf" in text and "site_19" in text
