"""Checks of Python frames that hold for every version of CPython."""
import itertools
import json
import subprocess
from pathlib import Path

import pytest

from support import ttop

DEBIAN = "/usr/bin/python3"
PROGRAMS = ttop.SOURCE / "tests" / "live" / "python" / "programs"
needs_bpf = pytest.mark.skipif(not ttop.built_with("bpf"), reason="Python frames need BPF")


def frames(event):
    return [[f["symbol"], f["file"], f["line"]] for f in event["stack"]
            if f["language"] == "python"]


def outline(event):
    """Python functions, and the native frames that tell where those belong."""
    names = ["libffi" if "/libffi" in f["object"] else f["symbol"] for f in event["stack"]
             if f["language"] or "/libffi" in f["object"]
             or f["symbol"] in ("_PyEval_EvalFrameDefault", "_start")]
    return [name for name, _ in itertools.groupby(names)]


def check_scenes(python, directory):
    """Every failure has the frames that `traceback` reports on the same line."""
    trace = ttop.trace("trace", "-g", "--failure", "--", python, "-I", PROGRAMS / "scenes.py",
                       directory / "seen")
    expected = json.loads((directory / "seen").read_text())
    events = {scene: trace.one(path="/absent/" + scene) for scene in expected}
    assert len(expected) == 112 and trace.stderr == ""
    for scene, event in events.items():
        assert frames(event) == expected[scene], scene
    called_back = [name for name in outline(events["qsort"]) if name != "_PyEval_EvalFrameDefault"]
    assert called_back == ["fail", "compare", "libffi", "call_back_from_c", "<module>", "_start"]
    for scene in "module", "sort-key", "qsort":
        names = outline(events[scene])
        assert names[0] == "fail"
        assert names[-3:] == ["<module>", "_PyEval_EvalFrameDefault", "_start"]
        assert events[scene]["stack_end"] == "complete"
    return events


def check_first_failure(python):
    """The process is gone before anything could be read from it."""
    script = "import posix\ndef last():\n posix.access('/absent/last', 0); posix._exit(0)\nlast()"
    trace = ttop.trace("trace", "-g", "--failure", "--", python, "-IS", "-c", script)
    assert frames(trace.one(path="/absent/last")) == [["last", "<string>", 3],
                                                      ["<module>", "<string>", 4]]


def check_environment(python, directory, link):
    """A package of a virtual environment, whose interpreter is a link or a copy."""
    subprocess.run([python, "-m", "venv", "--without-pip", link, directory / "env"], check=True)
    package = next(directory.glob("env/lib/python*/site-packages")) / "store.py"
    package.write_text("import os\ndef load():\n    os.access('/absent/store', 0)\n")
    program = directory / "app.py"
    program.write_text(f"#!{directory}/env/bin/python\n"
                       "import store\ndef start():\n    store.load()\nstart()\n")
    program.chmod(0o755)
    recording = directory / "run.ttop"
    trace = ttop.trace("trace", "-g", "--failure", "-w", recording, program)
    assert trace.stderr == ""
    assert frames(trace.one(path="/absent/store")) == [
        ["load", str(package), 3], ["start", str(program), 4], ["<module>", str(program), 5]]
    assert "start app.py:4" in ttop.run("trace", "-r", recording, "--by", "caller", "--filter",
                                        "path=/absent/store").stdout


def start_sleepers(spawn, python):
    """A process whose two threads sleep in read(), and their frames by `traceback`."""
    process = spawn(python, "-I", PROGRAMS / "sleepers.py")
    expected = [json.loads(process.stdout.readline()) for _ in range(2)]
    threads = list(Path(f"/proc/{process.pid}/task").iterdir())
    ttop.wait_until(lambda: all("pipe" in (thread / "wchan").read_text() for thread in threads))
    return process, expected


def trace_sleepers(background, process):
    run = background("trace", "-g", "-e", "read", "-p", process.pid)
    ttop.wait_until(lambda: sum(e.get("name") == "read" for e in run.lines_so_far()) == 2)
    return run
