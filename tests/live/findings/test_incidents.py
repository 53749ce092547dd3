"""The first finding of an incident. The matrix tier has many more."""
import os

import pytest

from support import findings, healthy, incidents
from support.syscalls import needs_bpf

pytestmark = needs_bpf
CASES = {**incidents.SMALL, **incidents.REAL}


@pytest.mark.parametrize("name", [
    "missing file", "lock taken", "leaked files", "killed", "silent search", "own words",
    "tolerated before", "nginx port", "make header", "parallel compile error", "python child",
    "python goes on", "script cleans up", "child crashes", "crash after fopen",
    "deleted directory", "labelled line", "dot file before", "another name", "no terminal before"])
def test_the_first_finding(scene, name):
    findings.check_incident(scene, CASES[name])


@pytest.mark.parametrize("name", healthy.QUICK)
def test_nothing_is_wrong(scene, name):
    findings.check_healthy(scene, healthy.QUICK[name])


def test_a_failed_step_of_a_script_that_ends_well_is_a_note(scene):
    findings.stage(scene, incidents.python("{}['price']"))
    found = findings.explain(scene, "$PY app.py; jq9; true")
    assert {note["kind"] for note in found} == {"note"}
    assert any("KeyError: 'price'" in note["text"] for note in found), found
    assert any("jq9" in note["text"] and note["next"].startswith("install") for note in found)


def test_a_traceback_is_quoted_by_its_last_line(scene):
    case = incidents.python(incidents.SOCKETS + """def ask(timeout):
    with create_connection(("127.0.0.1", 7011)) as c:
        c.settimeout(timeout); c.send(b"?"); c.recv(1)
ask(timeout=0.1)""", beside=("server", incidents.LISTEN))
    findings.stage(scene, case)
    first = findings.explain(scene, case.command)[0]
    assert "got no answer" in first["text"] and "TimeoutError" in first["evidence"][1], first


def test_the_pid_file_of_a_running_process_is_not_to_be_removed(scene):
    findings.stage(scene, incidents.python(
        "import os; open('a.pid', 'w').write(os.environ['OWNER']); open('a.pid', 'x')"))
    first = findings.explain(scene, f"OWNER={os.getpid()} $PY app.py")[0]
    assert "EEXIST" in first["text"] and first["next"].startswith("stop that process"), first
