"""The first finding on real programs that hang, spin, are slow or are merely idle."""
import os

import pytest

from support import findings, hangs, incidents, ttop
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


def test_a_stopped_process_goes_by_its_main_thread(scene):  # noqa: F811
    case = findings.Case(f"{hangs.REDIS} & {hangs.await_port(7011)}; kill -STOP $!; wait",
                         ("hang", r"^redis-server \(pid \d+\) has hung", "stopped"))
    hangs.check_endless(scene, case)


def test_the_advice_names_the_worker_and_not_its_idle_parent(scene):  # noqa: F811
    server = """import os, select, socket
s = socket.create_server(("127.0.0.1", 7011)); alive = os.pipe(); c = s.accept()[0]
if not os.fork():
    s.close(); os.close(alive[1]); select.select([alive[0], os.eventfd(0)], [], []); os._exit(0)
c.close(); s.accept()"""
    case = findings.Case("curl -s 127.0.0.1:7011", ("hang", "curl", "written by"),
                         incidents.write("a.py", server) + hangs.daemon("$PY a.py"))
    found = hangs.check_endless(scene, case)
    assert found["next"].endswith(f"-p {found['others'][0]['pid']}"), found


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
