"""Findings on programs that hang, spin or are slow. The matrix tier has many more."""
import os
import signal

import pytest

from support import hangs, ttop, waiting
from support.causes import scene  # noqa: F401
from support.spending import needs_bpf

pytestmark = needs_bpf


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lock wait", "spinning", "python locks"])
def test_endless(scene, name):  # noqa: F811
    hangs.check_endless(scene, hangs.ENDLESS[name])


def test_slow_peer(scene):  # noqa: F811
    hangs.check_slow(scene, hangs.SLOW["slow peer"])


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="it needs FUSE")
def test_slow_file(scene):  # noqa: F811
    hangs.check_slow(scene, hangs.SLOW["slow file"])


@pytest.mark.slow
def test_an_idle_server_is_no_hang(scene):  # noqa: F811
    hangs.check_idle(scene, hangs.IDLE["redis"])


def test_a_deadlock_has_each_members_stack_and_is_found_in_a_recording(spawn, tmp_path):
    process, recording = waiting.start_locks(spawn), tmp_path / "locks.ttop"
    waiting.settled(lambda waits: waits.get("left", {}).get("deadlock"), "-p", process.pid)
    live = ttop.trace("explain", "-p", process.pid, "--for", "50ms", "-w", recording)
    cycles = {finding["comm"]: finding for finding in live.where(type="finding")
              if finding["text"].startswith("deadlock")}
    assert set(cycles) == {"left", "twice"}
    [other] = cycles["left"]["others"]
    assert other["comm"] == "right" and "take" in "".join(filter(None, ttop.symbols(other)))
    assert ttop.trace("explain", "-r", recording).events == live.events


def test_a_deadlock_outlives_its_process(spawn, background):
    process = waiting.start_locks(spawn)
    waiting.settled(lambda waits: waits.get("left", {}).get("deadlock"), "-p", process.pid)
    run = background("explain", "-p", process.pid)
    # By the time that a later ttop has looked, so has this one.
    ttop.run("time", "-p", process.pid, "--for", "1s")
    process.send_signal(signal.SIGTERM)
    first = run.finish().where(type="finding")[0]
    assert first["text"].startswith("deadlock") and "killed" in first["evidence"][0]
