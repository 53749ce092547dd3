"""Python frames in each version of CPython that is installed.

Those of pyenv are found. TTOP_PYTHONS is a pattern for further interpreters, such as
'/opt/py/*/bin/python3' after `micromamba create -p /opt/py/3.15 -c conda-forge python=3.15`.
With py-spy on the PATH, it is the peer for a running process.
"""
import functools
import glob
import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from support import python, ttop

pytestmark = python.needs_bpf
PYENV = os.environ.get("PYENV_ROOT", os.path.expanduser("~/.pyenv"))
FOUND = [python.DEBIAN, *sorted(glob.glob(f"{PYENV}/versions/[0-9]*/bin/python")
                                + glob.glob(os.environ.get("TTOP_PYTHONS", "")))]
LAYOUTS = (ttop.SOURCE / "include/ttop/callchain/python_layouts.def").read_text()
MINORS = [int(minor) for minor in re.findall(r"\.minor = (\d+)", LAYOUTS)]


@functools.cache
def version(interpreter):
    """The major and the minor version, and the letters of a debug or free-threaded build."""
    script = "import sys; print('%d.%d.' % sys.version_info[:2] + getattr(sys, 'abiflags', ''))"
    major, minor, flags = subprocess.check_output([interpreter, "-c", script], text=True).split(".")
    return int(major), int(minor), flags.strip()


KNOWN = [p for p in FOUND if version(p) in [(3, minor, "") for minor in MINORS]]


@pytest.mark.parametrize("interpreter", KNOWN)
def test_frames_equal_the_traceback(interpreter, tmp_path):
    python.check_scenes(interpreter, tmp_path)
    python.check_first_failure(interpreter)


@pytest.mark.parametrize("link", ["--symlinks", "--copies"])
@pytest.mark.parametrize("interpreter", KNOWN)
def test_virtual_environment(interpreter, link, tmp_path):
    python.check_environment(interpreter, tmp_path, link)


@pytest.mark.parametrize("interpreter", KNOWN)
def test_layout_equals_the_headers(interpreter):
    generator = ttop.SOURCE / "build-aux" / "python-layouts"
    made = subprocess.check_output([generator, interpreter], text=True)
    assert made[made.index("{"):] in LAYOUTS


@pytest.mark.skipif(not shutil.which("py-spy"), reason="py-spy is not installed")
@pytest.mark.parametrize("interpreter", KNOWN)
def test_running_process_equals_py_spy(interpreter, spawn, background):
    process, _ = python.start_sleepers(spawn, interpreter)
    dump = subprocess.run(["py-spy", "dump", "--json", "--nonblocking", "--pid", str(process.pid)],
                          capture_output=True, text=True)
    if dump.returncode and version(interpreter)[1] == MINORS[-1]:
        pytest.skip("py-spy does not know the newest version")
    theirs = [[[f["name"], f["filename"], f["line"]] for f in thread["frames"]]
              for thread in json.loads(dump.stdout)]
    trace = python.trace_sleepers(background, process).finish(signal.SIGINT)
    assert sorted(map(python.frames, trace.where(name="read"))) == sorted(theirs)


@pytest.mark.parametrize("interpreter", [p for p in FOUND if p not in KNOWN])
def test_unknown_interpreter_gives_native_frames_and_one_notice(interpreter):
    script = "import os\nfor i in range(3): os.access('/absent/old', 0)"
    trace = ttop.trace("trace", "-g", "--failure", "--", interpreter, "-c", script)
    events = trace.where(path="/absent/old")
    assert len(events) == 3 and len(trace.stderr.splitlines()) == 1
    assert "no Python frames from /" in trace.stderr
    assert all(e["stack_end"] == "complete" and not python.frames(e) for e in events)
