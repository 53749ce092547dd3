"""What needs no function tracer: its refusal, and a watch that is cancelled before it is armed."""
import pytest

from support import ttop


@pytest.fixture
def refusal():
    listing = ttop.run("ftrace", "-F", "vfs_read", status=None)
    if not listing.returncode:
        pytest.skip("this kernel allows the function tracer")
    assert "cannot use the function tracer: " in listing.stderr
    return listing.stderr.removeprefix("ttop: ")


def test_batch_refuses_before_the_command_runs(refusal, tmp_path):
    marker = tmp_path / "ran"
    assert refusal in ttop.run("ftrace", "-T", "vfs_read", "touch", marker, status=1).stderr
    assert refusal in ttop.run("trace", "--failure", "--why", "touch", marker, status=1).stderr
    assert not marker.exists()


def test_the_pane_gives_the_same_reason_and_the_others_work(refusal, terminal):
    terminal.resize(300, 30)
    terminal.start("ftrace", "cat", "/absent/file")
    terminal.wait_for(refusal.strip()[:90])
    terminal.keys("1", "x", "R")
    terminal.wait_for("/absent/file")
    terminal.quit()


def test_why_says_what_it_waits_for_and_escape_cancels(terminal):
    terminal.start("trace", "--failure", "-e", "chdir", "sh", "-c", "cd /absent/place")
    terminal.wait_for("ENOENT")
    terminal.wait_for("ended")
    terminal.keys("w")
    terminal.wait_for("Run the command again?")
    terminal.keys("n")
    terminal.wait_for("waiting for chdir to fail again with ENOENT on /absent/place")
    terminal.keys("Escape")
    terminal.wait_gone("waiting for chdir")
    terminal.quit()


def test_batch_needs_a_function():
    assert "-T GLOB" in ttop.run("ftrace", "-b", "true", status=2).stderr
