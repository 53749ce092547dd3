"""`ttop explain` names the cause of incidents in real programs, in its first finding."""
import json
import re
import subprocess

import pytest

from support import ttop
from support.causes import scene  # noqa: F401
from support.real_incidents import FUNCTIONS, INCIDENTS


@pytest.mark.parametrize("name", INCIDENTS)
def test_the_first_finding_names_the_cause(scene, name):  # noqa: F811
    incident = INCIDENTS[name]
    try:
        scene.sh(FUNCTIONS + incident.scene)
        result = subprocess.run(
            [*scene.enter, "sh", "-c",
             f'export D=$PWD; exec "$0" explain --json -- {incident.command}', ttop.TTOP],
            capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=ttop.PATIENCE)
    finally:
        scene.sh("[ ! -e servers ] || kill $(cat servers) 2>/dev/null || :")
    lines = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
    findings = [line for line in lines if line["type"] == "finding"]
    assert findings, result.stderr
    text = "\n".join([findings[0]["text"], *findings[0]["evidence"]])
    assert findings[0]["kind"] in ("failure", "death"), text
    assert [p for p in incident.mentions if not re.search(p, text, re.I)] == [], text
