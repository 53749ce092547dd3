"""The static program, copied alone into a root without libraries, on whichever kernel runs."""
import os
import re
import shutil
import subprocess

import pytest

from support import ttop
from support.doctor import reasons_in
from support.symbols import OPENS, assert_chain
from support.terminal import Terminal

pytestmark = pytest.mark.realtime

ROOT = "/tmp/bare"
IS_OLD = os.environ.get("TTOP_GUEST") == "5.10"
CHAIN = ["--", "/chain", "open"]


@pytest.fixture(scope="module", autouse=True)
def bare_root():
    assert ttop.IN_GUEST, "it mounts and probes: start it with make check-kernels"
    os.mkdir(ROOT)
    subprocess.run(["mount", "-t", "tmpfs", "none", ROOT], check=True)
    shutil.copy(ttop.BUILD / "ttop-static", f"{ROOT}/ttop")
    shutil.copy(ttop.BUILD / "tests/systems/chain", ROOT)
    for name in "proc", "sys", "dev":
        os.mkdir(f"{ROOT}/{name}")
        subprocess.run(["mount", "--rbind", f"/{name}", f"{ROOT}/{name}"], check=True)


def run(*args):
    result = subprocess.run(["chroot", ROOT, "/ttop", *args], capture_output=True, text=True,
                            timeout=ttop.PATIENCE, stdin=subprocess.DEVNULL)
    assert result.returncode == 0, result.stderr
    return result


def trace(command, *args):
    result = run(command, "--json", *args)
    return ttop.Trace(result.stdout, result.stderr)


def test_doctor_says_what_this_kernel_lacks():
    lacking = {name: reason for name, reason in reasons_in(run("doctor").stdout).items() if reason}
    for name in "hardware counters", "kernel lines", "C library lines":
        del lacking[name]
    if IS_OLD:
        assert "CONFIG_SYNTH_EVENTS" in lacking.pop("synthetic events")
        for name in "BPF engine", "calls and wakers of waits", "eprobes":
            assert "needs Linux 5.15" in lacking.pop(name)
        assert {"Python functions", "io_uring operations"} < set(lacking)
        assert set(lacking.values()) == {"this needs the BPF engine."}
    else:
        assert not lacking


def test_syscalls():
    result = trace("trace", *OPENS, *CHAIN)
    assert_chain(result.one(path="/absent/chain"), "inner", "middle", "outer", "main", "_start")
    assert ("perf" in result.stderr) == IS_OLD, result.stderr


def test_probes():
    result = trace("probe", "-g", "-e", "do_sys_openat2", "-e", "/chain:outer", *CHAIN)
    assert ["outer", "main"] in [ttop.symbols(hit)[:2] for hit in result.events]
    assert any("do_sys_openat2" in ttop.symbols(hit) for hit in result.events)


def test_functions():
    result = trace("ftrace", "-T", "do_sys_openat2", *CHAIN)
    assert [event["comm"] for event in result.events] == ["chain"]


def test_faults():
    result = trace("faults", "-g", *CHAIN)
    assert any("_start" in ttop.symbols(fault) for fault in result.events if fault.get("stack"))


def test_counters():
    result = run("stat", *CHAIN)
    assert re.search(r"[1-9]\d* +page-faults", result.stdout + result.stderr)


def test_time():
    result = trace("time", "--waits", "-a", "--for", "300ms")
    assert any(wait.get("duration_ns") for wait in result.events)


def test_the_screen(tmp_path):
    window = Terminal(tmp_path)
    try:
        window.type(f"chroot {ROOT} /ttop trace --failure -- /chain open")
        window.keys("Enter")
        window.wait_for("/absent/chain")
    finally:
        window.close()
