"""The guest's tracefs, and the workloads for kernel functions."""
import contextlib
import os
import re
import signal
from pathlib import Path

from . import ttop

TRACEFS = Path("/sys/kernel/tracing")
READS = ttop.workload("functions/reads")
FAILURES = ttop.workload("functions/failures")
SETTINGS = """current_tracer tracing_on trace_clock trace_options tracing_cpumask buffer_percent
    set_event set_ftrace_filter set_ftrace_notrace set_ftrace_pid set_ftrace_notrace_pid
    set_graph_function options/func_stack_trace enabled_functions dynamic_events""".split()


def instances():
    return sorted(os.listdir(TRACEFS / "instances"))


def tracefs_state():
    state = {name: (TRACEFS / name).read_text() for name in SETTINGS}
    # An unused buffer reads "7 (expanded: 1408)", and the kernel rounds what is written to it.
    size = int(re.findall(r"\d+", (TRACEFS / "buffer_size_kb").read_text())[-1])
    return {**state, "instances": instances(), "buffer_size": size // 16}


def append(path, text):
    """Python's own append mode seeks, which the filter files refuse."""
    fd = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(fd, text.encode())
    finally:
        os.close(fd)


@contextlib.contextmanager
def setting(path, value, afterwards):
    assert ttop.IN_GUEST
    Path(path).write_text(value)
    try:
        yield
    finally:
        Path(path).write_text(afterwards)


def waiting_reader(spawn, count):
    reader = spawn(READS, count, "wait")
    assert reader.stdout.readline() == b"ready\n"
    return reader


def let_read(reader):
    reader.send_signal(signal.SIGUSR1)
    assert reader.wait(ttop.PATIENCE) == 0
