"""Checks of Python frames that hold for every version of CPython."""
import itertools
import json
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
