"""Building one Go program in several ways, and what must hold for each build."""
import os
import re
import subprocess

from . import ttop
from .symbols import assert_chain, assert_lines, failure, frame_of, tool

PROGRAMS = ttop.SOURCE / "tests/live/probes/programs"
SOURCE = PROGRAMS / "probed.go"
STRIPPED, PIE = "-ldflags=-s -w", "-buildmode=pie"


def minor_version(go):
    return int(re.search(r"go1\.(\d+)", subprocess.check_output([go, "version"], text=True))[1])


def build(path, *flags, cgo, go="go", **environment):
    sources = [SOURCE, PROGRAMS / "with_c.go"] if cgo else [SOURCE]
    tool(go, "build", *flags, "-o", path, *sources,
         env={**os.environ, "GOCACHE": str(ttop.BUILD / "tests/go-cache"), "CC": "gcc",
              "CGO_ENABLED": str(int(cgo)), **environment})
    return path


def check_entry_probe(program):
    """The program itself says where the function is."""
    trace = ttop.trace("probe", "-g", "-x", program, "-e", "main.inner", program)
    address = int(re.search(r"inner is at (\d+)", trace.stderr)[1])
    assert {int(event["stack"][0]["addr"], 16) for event in trace.events} == {address}
    assert "sum 57" in trace.stderr


def check_callchain(program, inlines=True):
    event = failure(program, path="/absent/go")
    assert_chain(event, "main.inner", "main.outer", "runtime.goexit")
    assert frame_of(event, "main.inner")["file"] == str(SOURCE)
    if inlines:
        assert_lines(event, SOURCE, prefix="main.")


def check_returns(program, timing=True):
    """Three goroutines take turns while their stacks grow, and are scanned."""
    expected = sorted(3 * list(range(20)))
    trace = ttop.trace("probe", "-x", program, "-e", "main.descend%return", program)
    assert len(trace.events) == len(expected) and "sum 57" in trace.stderr
    timed = ["-x", program, "--time", "main.descend depth=%ax:s64 ret=$retval:s64", program]
    if not timing:
        assert "Go 1.18" in ttop.run("probe", *timed, status=1).stderr
        return
    trace = ttop.trace("probe", *timed)
    assert sorted((e["args"]["depth"], e["args"]["ret"]) for e in trace.events) == [
        (depth, depth) for depth in expected]
    assert "sum 57" in trace.stderr and "missed" not in trace.stderr
