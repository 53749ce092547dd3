"""What the tests of probes share."""
import json
import os
import re
import subprocess
from pathlib import Path

from . import ttop

CALLS = ttop.workload("probes/calls")
CALLS_SOURCE = ttop.SOURCE / "tests/workloads/probes/calls.c"
VALUES = ttop.workload("probes/values")
PROGRAMS = ttop.SOURCE / "tests/live/probes/programs"
TRACEFS = Path("/sys/kernel/tracing")


def line_of(mark):
    """The number of the workload's line that ends with `line: MARK`."""
    lines = CALLS_SOURCE.read_text().splitlines()
    return next(n for n, text in enumerate(lines, 1) if f"line: {mark} " in text)


def args_of(trace, name):
    return [event.get("args", {}) for event in trace.where(name=name)]


def texts_of(trace, name):
    return [event.get("text", {}) for event in trace.where(name=name)]


def probe_each(program, *definitions):
    """Runs a program with these probes in it."""
    events = [word for definition in definitions for word in ("-e", definition)]
    return ttop.trace("probe", "-x", program, *events, program)


def build_strings(directory, *command):
    """Builds the program that has C++ strings and overloads."""
    subprocess.run([*command, "-std=c++17", "-g", PROGRAMS / "strings.cc", "-o", "strings"],
                   cwd=directory, check=True)
    return directory / "strings"


def check_cxx_strings(program):
    trace = probe_each(program, "by_reference name level", "text=by_reference name:string",
                       "by_value name n", "by_view view n",
                       'one=by_view n if view == "view of mor"')
    assert texts_of(trace, "probe/by_reference") == [{"name": "short", "level": "High"},
                                                     {"name": "x" * 40, "level": "Low"}]
    assert args_of(trace, "probe/by_reference")[0]["name"].startswith("0x")
    assert args_of(trace, "probe/text") == [{"name": "short"}, {"name": "x" * 40}]
    assert args_of(trace, "probe/by_value") == [{"name": "short", "n": 1}]
    assert args_of(trace, "probe/by_view") == [{"view": "view of mor", "n": 2},
                                               {"view": "view", "n": 3}]
    assert [a["n"] for a in args_of(trace, "probe/one")] == [2]


def listed(*args):
    output = ttop.run("probe", "--json", "--list", *args).stdout
    return [json.loads(line) for line in output.splitlines()]


def compile_c(directory, sources, *flags, compiler="cc", name="program"):
    """Builds a program from {file name: text}."""
    for file, text in sources.items():
        (directory / file).write_text(text)
    subprocess.run([compiler, *flags, *sources, "-o", name], cwd=directory, check=True)
    return str(directory / name)


def many_functions(directory, count):
    """A program that calls `count` functions, and a probe set for them. An argument makes it wait
    for the end of its input first."""
    names = [f"f{i}" for i in range(count)]
    source = "".join(f"int {name}(int n) {{ return n; }}\n" for name in names)
    calls = "".join(f"{name}(argc);" for name in names)
    source += f"int getchar(void); int main(int argc) {{ if (argc > 1) getchar(); {calls} }}"
    (directory / "set").write_text("".join(f"{name} n\n" for name in names))
    return compile_c(directory, {"many.c": source}, "-g", "-w"), directory / "set"


class Server:
    """The workload, doing one job at a time on request."""

    def __init__(self, spawn, program=CALLS):
        self.process = spawn(program)
        self.pid = self.process.pid
        assert self.process.stdout.readline() == b"ready\n"

    def do(self, job, count):
        self.process.stdin.write(f"{job} {count}\n".encode())
        assert self.process.stdout.readline() == b"ready\n"

    def end(self):
        self.process.stdin.close()
        assert self.process.wait(ttop.PATIENCE) == 0


def append(path, line):
    """Adds a line to a file of the guest's tracefs."""
    fd = os.open(TRACEFS / path, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(fd, f"{line}\n".encode())
    finally:
        os.close(fd)


def tracefs_state():
    """What a run could leave changed in the guest's tracefs."""
    files = ["dynamic_events", "set_event", "set_event_pid", "trace_clock", "tracing_on",
             "trace_options", "events/syscalls/sys_enter_openat/trigger",
             "events/syscalls/sys_exit_openat/trigger"]
    return {"instances": sorted(os.listdir(TRACEFS / "instances")),
            **{name: (TRACEFS / name).read_text() for name in files}}


def row(*cells):
    """Matches a row of the pane's list of probes that begins with these cells."""
    return re.compile(r"^\W? *" + " +".join(re.escape(str(cell)) for cell in cells) + " ", re.M)
