"""The first finding on real programs that hang, spin, are slow or are merely idle."""
import os

import pytest

from support import findings, hangs, ttop
from support.causes import scene  # noqa: F401


@pytest.mark.parametrize("name", hangs.ENDLESS)
def test_endless(scene, name):  # noqa: F811
    hangs.check_endless(scene, hangs.ENDLESS[name])


@pytest.mark.parametrize("name", hangs.SLOW)
def test_slow(scene, name):  # noqa: F811
    hangs.check_slow(scene, hangs.SLOW[name])


@pytest.mark.parametrize("name", hangs.IDLE)
def test_idle(scene, name):  # noqa: F811
    hangs.check_idle(scene, hangs.IDLE[name])


@pytest.mark.parametrize("name", hangs.HEALTHY)
def test_healthy(scene, name):  # noqa: F811
    hangs.check_no_hang(scene, hangs.HEALTHY[name])


def test_a_command_that_is_killed_while_it_hangs(scene):  # noqa: F811
    case = hangs.ENDLESS["lock wait"]
    with hangs.staged(scene, case):
        found = findings.explain(scene, f"{case.command} & until grep -q -- '-> .* '$! "
                                        "/proc/locks; do sleep 0.05; done; sleep 3; kill $!; wait")
    assert hangs.is_right(found, case) and "killed" in found[0]["evidence"][0], hangs.told(found)


def test_input_from_outside_is_only_a_note(spawn):
    process = spawn("grep", "x")
    [note] = ttop.wait_until(
        lambda: ttop.trace("explain", "-p", process.pid, "--for", "1s").where(type="finding"))
    assert note["kind"] == "note" and "no input" in note["text"]


def test_waiting_for_a_cpu_is_a_note(spawn):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    spawn(*pinned, "sh", "-c", "while :; do :; done")
    starved = spawn(*pinned, "nice", "-n10", "sh", "-c", "while :; do :; done")
    found = ttop.trace("explain", "-p", starved.pid, "--for", "4s").where(kind="note")
    assert any("waiting for a CPU" in finding["text"] for finding in found), found
