"""Under a resource limit, ttop either works or names that limit and no other."""
import signal

import pytest

from support import ttop
from support.limits import COMMANDS, HAS_SANITIZER, check


@pytest.mark.parametrize("command", COMMANDS)
def test_the_limit_on_open_files_is_named(command):
    assert any([check(command, "nofile", limit) for limit in (5, 7, 14, 21, 30, 40, 48)])


@pytest.mark.skipif(HAS_SANITIZER, reason="a sanitizer reserves terabytes")
@pytest.mark.parametrize("command", ["trace", "faults"])
def test_the_limit_on_address_space_is_named(command):
    assert any([check(command, "as", limit << 20) for limit in (24, 40, 64, 96)])


def test_the_limit_on_cpu_time_is_no_crash(spawn, background):
    run = background("stat", "-p", spawn("cat").pid)
    run.process.send_signal(signal.SIGXCPU)
    assert run.process.wait(ttop.PATIENCE) == -signal.SIGXCPU
    assert "ulimit -t" in run.err.read_text() and "crashed" not in run.err.read_text()
