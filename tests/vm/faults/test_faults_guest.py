"""Faults on Debian's kernels, across the system, and without root."""
from pathlib import Path

import pytest

from support import faults, ttop
from support.faults import CRASHES, SEGV, TOUCH

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@pytest.fixture
def paranoid():
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    before = setting.read_text()
    yield lambda level: setting.write_text(str(level))
    setting.write_text(before)


@pytest.mark.realtime
def test_whole_system():
    result, at = faults.trace("-a", "-g", TOUCH, "pages=20", "places", "crash=overflow",
                              status=SEGV)
    result.events = result.where(comm="touch")
    events = faults.check_pages(result, at["base"], 20)
    assert {e["access"] for e in events} == {"write" if faults.ON_X86 else None}
    assert result.one(addr=hex(at["heap"]))["mapping"] == "[heap]"
    assert ttop.symbols(result.one(outcome="crash"))[:25] == ["recurse"] * 25


@pytest.mark.realtime
@pytest.mark.skipif(not ttop.built_with("bpf"), reason="the message takes BPF")
def test_messages_of_successive_children():
    script = f"{CRASHES} assert; {CRASHES} double-free; true"
    result, _ = faults.trace("--major", "sh", "-c", script)
    crashes = result.where(outcome="crash")
    assert [crash["cause"] for crash in crashes] == ["failed assertion", "heap error"]
    [main] = [frame for frame in crashes[0]["stack"] if frame["symbol"] == "main"]
    assert [variable["name"] for variable in main["variables"]] == ["argc", "argv", "how", "thread"]


def test_own_command_without_root(paranoid):
    paranoid(2)
    result, at = faults.trace("-g", TOUCH, "pages=20", "crash=null", status=SEGV, **NOBODY)
    faults.check_pages(result, at["base"], 20)
    crash = result.one(outcome="crash")
    assert (crash["addr"], crash["signal"]) == ("0x10", "SIGSEGV")
    assert ttop.symbols(crash)[:3] == ["poke", "crash", "main"]
    assert "taken in the kernel are left out" in result.stderr

    result, _ = faults.trace(TOUCH, "recover", "crash=null", **NOBODY)
    assert result.one(addr="0x10")["outcome"] == "unresolved"


@pytest.mark.kernel("6.1")
def test_refusal_names_the_setting(paranoid):
    paranoid(3)
    assert "perf_event_paranoid" in ttop.run("faults", "-b", "true", status=1, **NOBODY).stderr
