"""Runs ttop explain in a scene, on a line for the shell."""
import re
import shutil
from typing import NamedTuple

import pytest

from . import ttop
from .causes import PYTHON, USER

WRONG = {"failure", "death", "hang"}
ENVIRONMENT = ["env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LANG=C.UTF-8",
               "HOME=/nonexistent",
               f"PY={PYTHON[0]}", f"USER_={' '.join(USER)}"]


class Case(NamedTuple):
    """In the lines, $PY is Python, and $USER_ runs a command as an ordinary user."""
    command: str
    answer: tuple = ()  # what the first line of the first finding must match
    setup: str = ""
    beside: tuple = ()  # the name and the Python code of an untraced process
    needs: str = ""  # programs that are no dependency of the tests


def stage(scene, case):
    for program in case.needs.split():
        if not shutil.which(program, path="/usr/sbin:/usr/bin"):
            pytest.skip(f"{program} is not installed")
    scene.enter = [*scene.enter, *ENVIRONMENT, f"D={scene.directory}"]
    scene.sh("chmod 1777 .\n" + case.setup)
    if case.beside:
        scene.beside(*case.beside)


def explain(scene, command, *options):
    """The findings. A single command replaces the shell."""
    line = command if re.search(r"(?m)[;&|]\s|^\w+=", command) else "exec " + command
    return ttop.Trace(scene.ttop("explain", "--json", *options, "--", "sh", "-c",
                                 line)).where(type="finding")


def check_incident(scene, case):
    try:
        stage(scene, case)
        findings = explain(scene, case.command)
    finally:
        scene.sh("[ ! -e servers ] || kill $(cat servers) 2>/dev/null || :")
    told = [(finding["kind"], finding["text"], finding["evidence"]) for finding in findings]
    assert findings and findings[0]["kind"] in WRONG, told
    assert all(re.search(pattern, findings[0]["text"]) for pattern in case.answer), told


def check_healthy(scene, case):
    stage(scene, case)
    findings = explain(scene, f"{case.command} && touch $D/ended-well")
    wrong = [(finding["text"], finding["evidence"]) for finding in findings
             if finding["kind"] in WRONG]
    assert not wrong, wrong
    scene.sh("test -e ended-well")
