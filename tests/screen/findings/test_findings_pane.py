"""Pane 0, its line above the stream, and the stream's quiet, all at 80x24."""
import re

from support.syscalls import needs_bpf


@needs_bpf
def test_from_the_finding_to_its_event_and_to_the_cure(terminal, tmp_path):
    terminal.start("explain", "cat", "a.conf", "b.conf")
    screen = terminal.wait_for(re.compile(r"(?s)1\. cat cannot.*2\. cat cannot.*look harmless"))
    assert re.search("1 Syscalls.*6 Time.*0 Findings", screen.splitlines()[0])
    assert "next: create it" in screen
    terminal.keys("Down", "Enter")
    terminal.wait_for("filename: a.conf")
    terminal.keys("Escape")
    terminal.wait_for("findings 2/2")
    terminal.keys("s")
    terminal.wait_for("Saved")
    assert f"2. cat cannot open {tmp_path}/a.conf" in next(tmp_path.glob("ttop-*.txt")).read_text()
    terminal.type("\\path=a.conf\r")
    terminal.wait_for("findings 1/1")
    terminal.keys("Escape")
    terminal.wait_for("findings 1/2")
    for name in "a.conf", "b.conf":
        (tmp_path / name).touch()
    terminal.keys("R")
    terminal.wait_for(" Nothing is wrong.")
    terminal.quit()


def test_no_verdict_without_syscalls(terminal):
    terminal.start("faults", "sleep", "1000")
    terminal.keys("0")
    terminal.wait_for("Syscalls are not traced")
    terminal.keys("x")
    terminal.wait_for("So far: Nothing is wrong.")
    terminal.quit()
