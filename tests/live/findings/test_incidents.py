"""The first finding of an incident. The matrix tier has many more."""
import pytest

from support import findings, healthy, incidents
from support.syscalls import needs_bpf

pytestmark = needs_bpf
CASES = {**incidents.SMALL, **incidents.REAL}


@pytest.mark.parametrize("name", [
    "missing file", "lock taken", "leaked files", "killed", "silent search", "own words",
    "tolerated before", "nginx port", "make header", "parallel compile error", "python child",
    "python goes on", "script cleans up", "child crashes", "crash after fopen"])
def test_the_first_finding(scene, name):
    findings.check_incident(scene, CASES[name])


@pytest.mark.parametrize("name", healthy.QUICK)
def test_nothing_is_wrong(scene, name):
    findings.check_healthy(scene, healthy.QUICK[name])
