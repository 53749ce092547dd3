"""Pane 3 and the key w, in a terminal."""
import re

import pytest

from support import ttop
from support.functions import FAILURES, TRACEFS, instances, let_read, waiting_reader


def is_recording(instance, tracer="function"):
    directory = TRACEFS / "instances" / instance
    try:
        return ((directory / "current_tracer").read_text() == f"{tracer}\n"
                and (directory / "tracing_on").read_text() == "1\n")
    except OSError:  # it is still being made
        return False


@pytest.mark.kernel("6.1")
def test_adding_a_function_shows_who_calls_it(terminal, spawn):
    reader = waiting_reader(spawn, 30)
    terminal.start("ftrace", "-p", reader.pid)
    terminal.wait_for("Press a to trace")
    terminal.keys("a")
    terminal.type("tcp_*")
    count = re.search(r"matches (\d+) functions", terminal.wait_for("This glob matches"))[1]
    terminal.keys("Enter")
    terminal.wait_for(f"That makes {count} functions")
    terminal.keys("n")
    terminal.wait_gone("That makes")
    assert not instances()

    terminal.keys("a")
    terminal.type("vfsread")
    terminal.wait_for("vfs_read")
    terminal.keys("Enter")
    terminal.wait_for("tracing vfs_read")
    ttop.wait_until(lambda: any(is_recording(name) for name in instances()), "the tracer")
    let_read(reader)
    terminal.keys("v")
    terminal.wait_for(re.compile(r"\b30\b.*vfs_read +ksys_read"))
    for view in "tree", "flame":
        terminal.keys("v")
        terminal.wait_for(re.compile(f"{view}.*ksys_read", re.DOTALL))
    terminal.keys("d")
    terminal.wait_for("Delete a function")
    terminal.keys("Enter")
    ttop.wait_until(lambda: not instances(), "the instance to go")
    terminal.quit()


@pytest.mark.slow
@pytest.mark.kernel("6.12")
def test_a_call_graph_is_chosen_and_folds(terminal, spawn):
    reader = waiting_reader(spawn, 1)
    terminal.start("ftrace", "-p", reader.pid)
    terminal.wait_for("Press a to trace")
    terminal.keys("c")
    terminal.type("vfsread")
    terminal.wait_for("vfs_read")
    terminal.keys("Enter")
    ttop.wait_until(lambda: any(is_recording(name, "function_graph") for name in instances()),
                    "the tracer")
    let_read(reader)
    terminal.wait_for("shmem_file_read_iter")
    terminal.keys("Enter")
    assert "atime_needs_update" not in terminal.wait_for(re.compile(r"touch_atime +\d+ calls"))
    terminal.keys("Left")
    assert "touch_atime" not in terminal.wait_for(re.compile(r"vfs_read +\d+ calls"))
    terminal.keys("*")
    terminal.wait_for("aa_file_perm")
    terminal.keys("Escape", "v", "v")
    terminal.wait_for(re.compile(r"· tree.* [mu]s .*\d% ", re.DOTALL))
    terminal.keys("v")
    # A stall in its caller can make its box too narrow for a name, so the test selects it.
    terminal.type("/shmem_file\r")
    terminal.wait_for(
        re.compile(r"(?s)· flame.*▏vfs_read.*\n shmem_file_read_iter .* in 2 events"))
    terminal.quit()


@pytest.mark.slow
@pytest.mark.kernel("6.12")
def test_why_runs_the_command_again_and_tells_one_story(terminal, tmp_path):
    terminal.resize(100, 50)
    terminal.start("trace", "--failure", "-e", "mount", FAILURES, tmp_path, 1, "mount")
    terminal.wait_for("EINVAL")
    terminal.keys("g", "w")
    terminal.wait_for("Run the command again?")
    terminal.keys("y")
    terminal.wait_for(re.compile(
        r"shmem_parse_one +first returned EINVAL.*path_mount.*the system call.* main ", re.DOTALL))
    ttop.wait_until(lambda: not instances(), "the watch to end by itself")
    terminal.quit()


@pytest.mark.kernel("6.1")
def test_why_says_what_it_waits_for_and_escape_cancels(terminal):
    terminal.start("trace", "--failure", "-e", "chdir", "sh", "-c", "cd /tmp/absent; exit 0")
    terminal.wait_for("ENOENT")
    terminal.wait_for("exited 0")
    terminal.keys("g", "w")
    terminal.wait_for("Run the command again?")
    terminal.keys("n")
    terminal.wait_for("waiting for chdir to fail again with ENOENT on /tmp/absent")
    terminal.keys("Escape")
    terminal.wait_gone("waiting for chdir")
    terminal.quit()
