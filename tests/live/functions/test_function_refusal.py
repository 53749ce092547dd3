"""Where the function tracer is refused or absent."""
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


def test_the_panes_give_the_same_reason_and_the_others_work(refusal, terminal):
    terminal.start("ftrace", "sh", "-c", "cd /absent/place; exit 0")
    assert " ".join(refusal.split()) in " ".join(terminal.wait_for("function tracer").split())
    terminal.wait_for("exited 0")
    terminal.keys("1", "x", "R")
    terminal.wait_for("ENOENT")
    terminal.keys("g", "w")
    terminal.wait_for("No answer: cannot use the function tracer")
    terminal.quit()


def test_batch_needs_a_function():
    assert "-T GLOB" in ttop.run("ftrace", "-b", "true", status=2).stderr
