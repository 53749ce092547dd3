"""Findings on a unit and on the whole system."""
import signal
import subprocess
from pathlib import Path

import pytest

from support import findings


@pytest.mark.kernel("6.1")
@pytest.mark.matrix
@pytest.mark.parametrize("target", [["--unit", "flaky"], []], ids=["unit", "system"])
def test_findings_of_a_unit_that_restarts(background, target):
    group = Path("/sys/fs/cgroup/system.slice/flaky.service")
    run = background("explain", *target)
    subprocess.run("grep -q x /dev/null; ls /etc/optional 2>/dev/null; :", shell=True)
    group.mkdir(parents=True)
    for _ in range(3):
        subprocess.run(f"echo $$ >{group}/cgroup.procs; exec cat /absent/flaky.conf", shell=True,
                       stderr=subprocess.PIPE)
    group.rmdir()
    group.parent.rmdir()
    found = [finding for finding in run.finish(signal.SIGINT).where(type="finding")
             if finding["kind"] in findings.WRONG]
    told = [(finding["text"], finding["evidence"]) for finding in found]
    assert len(found) == 1 and found[0]["text"].startswith("cat cannot open /absent/flaky"), told
    assert "cat exited with 1" in found[0]["evidence"][0] and found[0]["count"] == 3, told
