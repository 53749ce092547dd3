"""io_uring operations that fail."""
import errno
import subprocess

import pytest

from support import ttop

URING = ttop.workload("causes/uring")


@pytest.fixture(autouse=True)
def needs_io_uring():
    if subprocess.run([URING, "0"], capture_output=True).returncode == 77:
        pytest.skip("io_uring is disabled")


def operations(scene, case, *options):
    text = scene.ttop("trace", "--explain", "--json", "-g", *options, "--", URING, case)
    return ttop.Trace(text).where(type="uring")


def callers(event):
    return [frame["symbol"] for frame in event["stack"]]


def test_failures_have_their_arguments_causes_and_submitters(scene):
    scene.sh("touch part; mkdir other; mount -t tmpfs x other")
    events = operations(scene, "many", "--failure")
    seen = subprocess.run([*scene.enter, URING, "many"], capture_output=True, text=True).stderr
    assert [event["ret"] for event in events] == list(map(int, seen.split()))
    assert [event["name"] for event in events] == [
        "openat", "write", "connect", "renameat", "unlinkat", "timeout"]
    assert all(event["errno"] == errno.errorcode[-event["ret"]] for event in events)
    assert all(event["tid"] == event["pid"] and event["comm"] == "uring" for event in events)
    opened, written, connected, renamed = events[:4]
    assert opened["path"] == "missing/segment" and "open_later" in callers(opened)
    assert opened["cause"]["text"] == "$D/missing does not exist"
    assert written["fd_path"] == "/dev/full" and "write_to_fixed_file" in callers(written)
    assert connected["cause"]["text"] == "nobody listens on 127.0.0.1:7011"
    assert renamed["cause"]["text"].endswith("is on the mount $D/other (tmpfs)")


def test_a_ring_that_the_kernel_polls(scene):
    event, = operations(scene, "polled", "--failure")
    assert (event["name"], event["path"], event["errno"]) == ("mkdirat", "missing/new", "ENOENT")
    assert not event["stack"]


def test_a_failure_after_a_flood_of_successes(scene):
    event, = operations(scene, "100000", "--failure")
    assert event["errno"] == "ENOSPC"
    assert "write_to_fixed_file" in callers(event) and "collect" not in callers(event)


def test_all_operations_and_the_choice_by_name(scene):
    assert [event["name"] for event in operations(scene, "2")] == ["nop", "nop", "write"]
    assert [event["name"] for event in operations(scene, "2", "-e", "write")] == ["write"]


def test_text_has_them_only_with_explain(scene):
    line = ("write(fd: 0</dev/full>, buf: \"data\", count: 4, pos: 0) = -1 ENOSPC "
            "No space left on device [io_uring]\n")
    assert line in scene.ttop("trace", "--failure", "--explain", "--", URING, "0")
    assert "ENOSPC" not in scene.ttop("trace", "--failure", "--", URING, "0")
