"""Findings on the whole system and on a unit."""
import signal
import subprocess
from pathlib import Path

import pytest

from support import findings


@pytest.mark.kernel("6.1")
def test_a_unit_that_restarts_in_a_loop(background):
    group = Path("/sys/fs/cgroup/system.slice/flaky.service")
    runs = background("explain", "--unit", "flaky"), background("explain")
    subprocess.run("grep -q x /dev/null; ls /absent/optional 2>/dev/null; :", shell=True)
    group.mkdir(parents=True)
    for _ in range(3):
        subprocess.run(f"echo $$ >{group}/cgroup.procs; exec cat /absent/flaky.conf", shell=True,
                       stderr=subprocess.PIPE)
    group.rmdir()
    group.parent.rmdir()
    for run in runs:
        found = [(finding["text"], finding["count"])
                 for finding in run.finish(signal.SIGINT).where(type="finding")
                 if finding["kind"] in findings.WRONG]
        assert len(found) == 1 and found[0][1] == 3, found
        assert found[0][0].startswith("cat cannot open /absent/flaky.conf")
