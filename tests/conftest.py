"""Fixtures that end whatever a test started."""
import fcntl
import os
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.terminal import Terminal


@pytest.fixture(autouse=True)
def share_of_the_kernel(request):
    """Several runs of this checkout may test at once, but a test marked "alone" waits for the
    others to pause. It holds the gate meanwhile, so that no new test starts."""
    if ttop.IN_GUEST:
        yield
        return
    alone = request.node.get_closest_marker("alone")
    with open(__file__) as kernel:
        with open(ttop.SOURCE / "tests/pytest.ini") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(kernel, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


@pytest.fixture
def spawn():
    """spawn(ARGS...) starts a process with piped input and output."""
    started = []

    def start(*args, **options):
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0, **options}
        started.append(subprocess.Popen(ttop.words(args), **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def background(tmp_path):
    """background(COMMAND, ARGS...) starts a ttop that writes JSON."""
    started = []

    def start(*args, **options):
        started.append(ttop.Background(tmp_path, *args, **options))
        return started[-1]

    yield start
    for run in started:
        run.close()


@pytest.fixture
def terminal(tmp_path):
    """An 80x24 tmux window whose working directory is tmp_path."""
    window = Terminal(tmp_path)
    yield window
    window.close()


def is_in_vm_tier(item, series, named):
    """A slow test has one kernel there, and the real-time one runs only what is marked for it."""
    if item.get_closest_marker("matrix"):
        return False
    if series in named or series not in ("6.12", "6.1-rt"):
        return True
    return not item.get_closest_marker("slow") and (
        series == "6.12" or item.get_closest_marker("realtime"))


def is_for_this_kernel(item):
    """The matrix runs all tests of 6.1 on the real-time kernel, and the rest of those of 6.12."""
    series, tier = os.environ.get("TTOP_GUEST", ""), os.environ.get("TTOP_TIER")
    named = {mark.args[0] for mark in item.iter_markers("kernel")}
    if not named <= {series, series.removesuffix("-rt")}:
        return False
    if tier == "vm":
        return is_in_vm_tier(item, series, named)
    if tier == "matrix":
        return series.endswith("-rt") or not is_in_vm_tier(item, series, named)
    return not item.get_closest_marker("matrix")


def pytest_collection_modifyitems(config, items):
    """Keeps system-wide tests off the host, and gives each machine the tests meant for it."""
    guest_tests = ttop.SOURCE / "tests/vm"
    paths = {Path(item.fspath) for item in items}
    if not ttop.IN_GUEST and any(path.resolve().is_relative_to(guest_tests) for path in paths):
        raise pytest.UsageError("tests/vm traces the whole system: start it with tests/run vm")
    items[:] = [item for item in items if is_for_this_kernel(item)
                and (ttop.ON_ARM64 or not item.get_closest_marker("arm64"))]
    items.sort(key=lambda item: bool(item.get_closest_marker("last")))
