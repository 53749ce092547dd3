"""ttop-trace(1) against the data that it describes."""
import re

from support import ttop

MANUAL = (ttop.SOURCE / "man" / "ttop-trace.1").read_text()
CATALOG = ttop.SOURCE / "src/sources/syscalls/catalog"


def test_routine_failures_are_listed():
    data = re.findall(r'^ROUTINE\((\w+), "(.*)"\)', (CATALOG / "routine.def").read_text(), re.M)
    section = MANUAL.split(".SH ROUTINE FAILURES")[1].split(".SH")[0]
    assert data and re.findall(r"\.B (E\w+)\n(.*)", section) == data


def test_classes_are_listed():
    classes = set(re.findall(r'{ "(%+\w+)",', (CATALOG / "selection.c").read_text()))
    assert classes and set(re.findall(r"%+[a-z]+", MANUAL)) == classes
