"""Building variants of a program with a known callchain, and checking that chain."""
import contextlib
import platform
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import ttop

CHAIN = ttop.SOURCE / "tests/workloads/symbols/chain.c"
OPENS = ["-g", "--failure", "-e", "openat"]
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="it runs i386 code")


def tool(*args, **options):
    if not shutil.which(args[0]):
        pytest.skip(f"{args[0]} is not installed")
    return subprocess.run(ttop.words(args), check=True, stdout=subprocess.PIPE, **options).stdout


def build_chain(path, *flags, compiler="gcc"):
    tool(compiler, "-O2", "-g", "-fomit-frame-pointer", "-pthread", *flags, CHAIN, "-o", path)
    return path


def line_of(mark, source=CHAIN):
    """The number of the line that is marked `LINE mark`."""
    lines = source.read_text().splitlines()
    return 1 + next(i for i, line in enumerate(lines) if f"LINE {mark}" in line)


def failure(*command, path="/absent/chain", options=OPENS, **more):
    """The one failing open of `path` by `command`."""
    return ttop.trace("trace", *options, *command, **more).one(path=path)


def frame_of(event, symbol):
    assert symbol in ttop.symbols(event), ttop.symbols(event)
    return next(frame for frame in event["stack"] if frame["symbol"] == symbol)


def assert_chain(event, *names, end="complete"):
    """`names` appear in this order, with any others between them."""
    rest = iter(ttop.symbols(event))
    assert all(name in rest for name in names), ttop.symbols(event)
    assert event["stack_end"] == end, ttop.symbols(event)


def assert_lines(event, source=CHAIN, prefix=""):
    """inner, the inlined middle and outer follow each other, each with its line."""
    first = event["stack"].index(frame_of(event, prefix + "inner"))
    assert [(f["symbol"], Path(f["file"]).resolve(), f["line"], f["inlined"])
            for f in event["stack"][first:first + 3]] == [
        (prefix + name, source, line_of(name, source), name == "middle")
        for name in ("inner", "middle", "outer")], event["stack"]


def attach(background, process):
    """Traces the failing opens of a process once it has printed its first line."""
    line = process.stdout.readline()
    return background("trace", *OPENS, "-p", process.pid), line


def release(run, process, text=b"\n"):
    """Lets a waiting process run to its end, and returns the trace."""
    process.communicate(text)
    return run.finish()


def release_unseen(run, process):
    """As release(), but ttop sees nothing of it until the process is gone."""
    run.process.send_signal(signal.SIGSTOP)
    ttop.wait_until(lambda: ") T " in Path(f"/proc/{run.process.pid}/stat").read_text(), "the stop")
    process.communicate(b"\n")
    run.process.send_signal(signal.SIGCONT)
    return run.finish()


def build_library(path, source, *flags):
    tool("gcc", "-g", "-w", "-shared", "-fPIC", *flags, "-xc", "-", "-o", path,
         input=source.encode())
    return path


def held_files(run):
    """The paths that ttop has open or mapped."""
    proc = Path(f"/proc/{run.process.pid}")
    paths = {line.split(None, 5)[-1] for line in (proc / "maps").read_text().splitlines()}
    for link in (proc / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            paths.add(str(link.readlink()))
    return paths
