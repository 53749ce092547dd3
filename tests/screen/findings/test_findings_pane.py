"""Pane 0, its line above the stream, and the stream's quiet, all at 80x24."""
import re
from pathlib import Path

from support import ttop
from support.pty_screen import PtyScreen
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


@needs_bpf
def test_a_run_that_a_stalled_screen_missed_replaces_the_findings(tmp_path):
    command = [ttop.TTOP, "explain", "sh", "-c", "echo $$ >>runs; exec cat a.conf"]
    with PtyScreen(command, tmp_path) as screen:
        screen.wait_for("cat cannot open")
        screen.wait_for("exited 1")
        (tmp_path / "a.conf").touch()
        screen.read_until_quiet()  # a frame that stalls half drawn would keep the key waiting
        resume = screen.stop_output("R")
        (pid,) = ttop.wait_until(lambda: (tmp_path / "runs").read_text().split()[1:], "the run")
        ttop.wait_until(lambda: not Path(f"/proc/{pid}").exists(), "its end")
        resume()
        screen.wait_for(" Nothing is wrong.")


@needs_bpf
def test_the_stream_has_the_first_finding_and_no_noise(terminal, tmp_path):
    (tmp_path / "lib").mkdir()
    terminal.start("--", "env", "LD_LIBRARY_PATH=lib", "LANG=de_DE.UTF-8", "/bin/cat",
                   "/absent/a/rather/long/a.conf")
    screen = terminal.wait_for(
        re.compile(r"(?s)exited 1.*\n 0 cat cannot open /absent/a/rather.*/\d+ +exit"))
    rows = screen.split("SUBJECT")[1].split("──")[0].split("\n")[1:]
    assert [re.search(r"/\d+ +(\w+)", row)[1] for row in rows if row] == ["openat", "exit"]
    assert re.search(r"ENOENT +/absent/a/rather/long/a.conf", rows[0])
    assert "routine hidden (r)" in screen
    terminal.keys("r", "g")
    terminal.wait_for("ld.so.preload")
    terminal.keys("r")
    terminal.wait_gone("ld.so.preload")
    terminal.type("\\libc.so\r")
    terminal.wait_for(re.compile(r"found +libc.so.6"))
    terminal.keys("0")
    terminal.wait_for("findings")
    terminal.quit()


@needs_bpf
def test_a_search_that_waits_for_its_causes_is_not_taken_for_failed(terminal):
    """The command has ended long before the last of its tries has a cause."""
    directories = ":".join("/absent" + "/deep" * 40 + str(number) for number in range(100))
    terminal.start("--buffer", "16M", "--", "env", f"LD_LIBRARY_PATH={directories}", "LANG=C",
                   "/bin/cat", "/absent/a.conf")
    assert "libc.so" not in terminal.wait_for(re.compile(r"/\d+ +exit"))
    terminal.keys("r")
    terminal.wait_for(re.compile(r"found +libc.so.6: tried \d{3,} dir"))
    terminal.quit()


def test_no_verdict_without_syscalls(terminal):
    terminal.start("faults", "sleep", "1000")
    terminal.keys("0")
    terminal.wait_for("Syscalls are not traced")
    terminal.keys("x")
    terminal.wait_for("So far: Nothing is wrong.")
    terminal.quit()


@needs_bpf
def test_a_recording_of_the_findings_has_every_source(terminal, tmp_path):
    terminal.start("explain", "sleep", "0.01")
    terminal.keys("6", "v")
    terminal.wait_for("clock_nanosleep")
    terminal.keys("0", "S", "Up", "Left")
    assert "view" not in terminal.wait_for("[all history]").split("Scope")[1].split("\n")[0]
    terminal.keys("Enter")
    terminal.wait_for("Saved")
    terminal.quit()
    assert ttop.trace("time", "-r", next(tmp_path.glob("ttop-*.ttop"))).where(type="wait")


def test_a_batch_run_without_an_end_says_how_to_get_its_result(terminal, spawn):
    terminal.start("explain", "-b", "--comm", "absent", "-p", spawn("sleep", "1000").pid,
                   ready="Ctrl-C gives")
    terminal.keys("C-c")
    terminal.wait_for("No event of the target was seen")
