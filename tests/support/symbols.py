"""Building variants of a program with a known callchain, and checking that chain."""
import contextlib
import http.server
import os
import platform
import shutil
import signal
import subprocess
import threading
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


def split(program, debug, link=True):
    tool("objcopy", "--only-keep-debug", program, debug)
    tool("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []), program)


def build_id(path):
    return tool("readelf", "-n", path).decode().split("Build ID: ")[1].split()[0]


@contextlib.contextmanager
def debuginfod(cache, *files):
    """A server on the loopback. It holds back the end of each file until its gate is set."""
    bodies = {f"/buildid/{build_id(file)}/debuginfo": file.read_bytes() for file in files}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            listener.asked.append(self.path)
            if self.path not in bodies:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", len(bodies[self.path]))
            self.end_headers()
            self.wfile.write(bodies[self.path][:1000])
            listener.gate.wait(ttop.PATIENCE)
            self.wfile.write(bodies[self.path][1000:])

    listener = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    listener.asked, listener.gate = [], threading.Event()
    listener.env = {"PATH": os.environ["PATH"], "DEBUGINFOD_CACHE_PATH": str(cache),
                    "DEBUGINFOD_URLS": f"http://127.0.0.1:{listener.server_port}"}
    threading.Thread(target=listener.serve_forever, args=[0.02]).start()
    try:
        yield listener
    finally:
        listener.gate.set()
        listener.shutdown()
        listener.server_close()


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
    tool("gcc", "-g", "-w", "-fpermissive", "-shared", "-fPIC", *flags, "-xc", "-", "-o", path,
         input=source.encode())
    return path


def children_of(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found += map(int, listing.read_text().split())
    return found


def sandbox_of(run):
    """The pids of ttop's spawner, and after it of its parsers."""
    for pid in children_of(run.process.pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{pid}/comm").read_text() == "ttop-spawner\n":
                return [pid, *children_of(pid)]
    return []


def held_files(run):
    """The paths that ttop and its parsers have open or mapped."""
    paths = set()
    for pid in run.process.pid, *sandbox_of(run):
        proc = Path(f"/proc/{pid}")
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            paths |= {line.split(None, 5)[-1] for line in (proc / "maps").read_text().splitlines()}
            for link in (proc / "fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    paths.add(str(link.readlink()))
    return paths
