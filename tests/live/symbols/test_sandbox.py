"""Files are parsed by processes without privileges, whose failure the trace survives."""
import os
import signal
import sys
from pathlib import Path

from support import ttop
from support.symbols import attach, build_library, sandbox_of

CALLS = """import ctypes, sys
print(flush=True)
for line in sys.stdin: getattr(ctypes.CDLL(line.split()[0]), line.split()[1])()"""


def function(name):
    return f'int {name}(void) {{ return open("/absent/{name}", 0) + 1; }}\n'


def has_ended(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_crashed_parser_costs_its_file_the_names(spawn, background, tmp_path, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "handle_segv=0")
    victim = build_library(tmp_path / "victim.so", function("before") + function("after"))
    other = build_library(tmp_path / "other.so", function("other"))
    python = spawn(sys.executable, "-c", CALLS)
    run, _ = attach(background, python)

    def call(library, name):
        python.stdin.write(f"{library} {name}\n".encode())
        run.wait_for(f"/absent/{name}")

    call(victim, "before")
    spawner, *parsers = sandbox_of(run)
    assert parsers
    for pid in parsers:
        if not has_ended(pid):
            os.kill(pid, signal.SIGSEGV)
    call(victim, "after")
    call(other, "other")
    processes = sandbox_of(run)
    trace = run.finish(signal.SIGINT)
    names = {event["args"]["filename"]: ttop.symbols(event) for event in trace.where(name="openat")}
    assert "before" in names["/absent/before"] and "other" in names["/absent/other"]
    assert "after" not in names["/absent/after"]
    assert len(names["/absent/after"]) > 5
    notice = f"{victim} loses its names, since the process that parses it crashed."
    assert trace.stderr.count(notice) == 1
    assert spawner in processes and not any(Path(f"/proc/{pid}").exists() for pid in processes)


def test_parsers_end_with_a_ttop_that_is_killed(spawn, background, tmp_path):
    python = spawn(sys.executable, "-c", CALLS)
    run, _ = attach(background, python)
    python.stdin.write(f"{build_library(tmp_path / 'one.so', function('one'))} one\n".encode())
    run.wait_for("/absent/one")
    spawner, *parsers = sandbox_of(run)
    os.kill(parsers[-1], signal.SIGSTOP)
    run.process.kill()
    ttop.wait_until(lambda: all(map(has_ended, [spawner, *parsers])), "the parsers' end")
