"""Python frames of Debian's stripped interpreter. tests/matrix has the other versions."""
import re
import shutil
import signal
import subprocess

import pytest

from support import python, ttop

pytestmark = python.needs_bpf


def test_frames_equal_the_traceback(tmp_path):
    python.check_scenes(python.DEBIAN, tmp_path)


def test_first_failure_of_a_script_that_exits_at_once():
    python.check_first_failure(python.DEBIAN)


@pytest.mark.parametrize("link", ["--symlinks", "--copies"])
def test_virtual_environment(tmp_path, link):
    python.check_environment(python.DEBIAN, tmp_path, link)


def test_threads_that_sleep_when_ttop_attaches(spawn, background):
    process, expected = python.start_sleepers(spawn, python.DEBIAN)
    trace = python.trace_sleepers(background, process).finish(signal.SIGINT)
    assert sorted(map(python.frames, trace.where(name="read"))) == sorted(expected)


def failure(script, *options, launcher=(python.DEBIAN,)):
    trace = ttop.trace("trace", "-g", "--failure", *options, "--", *launcher, "-ISc",
                       "import posix\ndef fail(): posix.access('/absent/x', 0)\n" + script)
    assert trace.stderr == ""
    return trace.one(path="/absent/x")


RECURSION = "def down(n): down(n - 1) if n else fail()\n"


def test_python_frames_go_before_outer_native_ones_when_room_is_short():
    event = failure(RECURSION + "down(9)", "--max-stack", 20)
    assert (len(event["stack"]), event["stack_end"]) == (20, "max-stack")
    assert event["stack"][0]["language"] is None and len(python.frames(event)) == 12


def test_frames_beyond_the_limit_are_marked():
    event = failure(RECURSION + "import sys; sys.setrecursionlimit(9999); down(3000)",
                    "--max-stack", 4096)
    assert python.frames(event)[1:] == [["down", "<string>", 3]] * 1023 + [[None, None, None]]


def test_frames_beyond_the_copy_of_the_native_stack():
    event = failure("def down(n): sorted([n], key=lambda n: down(n - 1) if n else fail())\n"
                    "down(50)")
    assert event["stack_end"] == "stack-too-large"
    assert [name for name, _, _ in python.frames(event)] == [
        "fail", *["<lambda>", "down"] * 51, "<module>"]


def test_line_beyond_the_copy_of_a_huge_table_is_unknown():
    event = failure("exec('x = len(dir)if 0 else abs(1)\\n' * 9000 + 'fail()')")
    assert python.frames(event) == [["fail", "<string>", 2], ["<module>", "<string>", None],
                                    ["<module>", "<string>", 3]]


def test_copied_interpreter_in_namespaces_of_its_own(tmp_path):
    """The copy goes with its namespace, so the shell stays until ttop has the event."""
    start = (f'mount -t tmpfs none {tmp_path} && cp {python.DEBIAN} "$0" && "$0" "$@" && '
             'exec 2>/dev/null && sleep 9999')
    event = failure("fail()", "--filter", "path=/absent/x", "--max-events", 1, launcher=[
        "unshare", "--mount", "--pid", "--fork", "sh", "-c", start, tmp_path / "service"])
    assert python.frames(event) == [["fail", "<string>", 2], ["<module>", "<string>", 3]]
    assert {f["object"] for f in event["stack"] if f["language"]} == {str(tmp_path / "service")}


def test_unknown_version_gives_native_frames_and_one_notice(tmp_path):
    """The layout is a known one, so only the file tells that it must not be trusted."""
    symbols = subprocess.check_output(["nm", "-D", python.DEBIAN], text=True)
    address = int(re.search(r"(\w+) R Py_Version", symbols)[1], 16)
    headers = subprocess.check_output(["readelf", "-SW", python.DEBIAN], text=True)
    start, offset = (int(n, 16) for n in re.search(r"\.rodata +\w+ +(\w+) (\w+)", headers).groups())
    with open(shutil.copy(python.DEBIAN, tmp_path / "future"), "r+b") as program:
        program.seek(address - start + offset + 2)
        program.write(bytes([99]))
    trace = ttop.trace("trace", "-g", "--failure", "--", tmp_path / "future", "-ISc",
                       "import posix\nfor _ in 'ab': posix.access('/absent/x', 0)")
    assert trace.stderr == (f"ttop: no Python frames from {tmp_path}/future: "
                            "ttop does not know this version of Python 3.99\n")
    assert [(python.frames(e), e["stack_end"]) for e in trace.where(path="/absent/x")] == [
        ([], "complete")] * 2


def test_import_searches_that_end_well_are_routine(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package/__init__.py").write_text("import os; os.path.exists('own/__init__.py')")
    script = "import sys; sys.path += ['/absent']; import package, json, misspelt"

    def missed(routine):
        trace = ttop.trace("trace", "-g", "--failure", "--filter", f"routine={routine}", "--",
                           python.DEBIAN, "-BEsc", script, cwd=tmp_path, status=1)
        return {e["path"] for e in trace.where(errno="ENOENT") if python.frames(e)}

    assert {f"{tmp_path}/package/__init__.so", "/usr/pyvenv.cfg"} <= missed(1)
    # To print the traceback, Python 3.13 looks for a file "<unknown>".
    assert missed(0) - {"", "<unknown>"} == {"own/__init__.py", "/absent"}


def test_a_crash_is_not_blamed_on_an_import_search():
    script = "import ctypes\ndef boom():\n    ctypes.string_at(0)\nboom()"
    text = ttop.run("explain", "--", python.DEBIAN, "-Ic", script, status=139).stdout
    assert "killed by SIGSEGV" in text and "at boom <string>:3" in text and "__init__" not in text
