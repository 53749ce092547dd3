"""The documented examples that trace the whole system or kernel functions."""
from pathlib import Path

import pytest

from support import examples

UNIT = Path("/sys/fs/cgroup/system.slice/billing.service")


@pytest.fixture
def shell(tmp_path, spawn):
    shell = examples.Shell(tmp_path, spawn)
    UNIT.mkdir(parents=True)
    (UNIT / "cgroup.procs").write_text(str(shell.service.pid))
    yield shell
    shell.service.kill()
    shell.service.wait()
    UNIT.rmdir()
    UNIT.parent.rmdir()


@pytest.mark.kernel("6.1")
@pytest.mark.parametrize("example", examples.IN_A_GUEST)
def test_example(example, shell):
    shell.check(example, examples.IN_A_GUEST[example])
