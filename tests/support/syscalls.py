"""What the syscall tests on the host and in the guests share."""
import collections
import ctypes
import os
import platform
import re
import signal
import subprocess
from pathlib import Path

import pytest

from support import ttop

LOAD = ttop.workload("syscalls/load")
LOOKALIKES = ttop.workload("syscalls/lookalikes")
RARE_LOOKALIKES = {f"rare_{number}": 1 for number in range(4)}
SITUATIONS = ttop.workload("syscalls/situations")
FAMILIES = ["file", "memory", "messages", "mount", "process", "signal", "socket", "structures",
            "waiting"]

needs_bpf = pytest.mark.skipif(not ttop.built_with("bpf"), reason="built without BPF")
# Syscall events have no path for stat(), which glibc makes before 2.33.
needs_paths_of_stat = pytest.mark.skipif(
    not ttop.built_with("bpf") and not hasattr(ctypes.CDLL(None), "stat"),
    reason="built without BPF, and the perf engine may read this C library's stat() late")
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 runs i386 code")
both_engines = pytest.mark.parametrize("engine", [pytest.param("bpf", marks=needs_bpf), "perf"])

LINE = re.compile(r" *\d+\.\d{3} \((?: *\d+\.\d{3} ms| {9})\): .*?/\d+ (.*)")
# What only BPF knows: the files behind descriptors, and the working directory.
BPF_DETAIL = re.compile(r"(?<=\d)<.*?>(?=[,)])| \[cwd .*\]$")
# Nor does the perf engine know what a call has overwritten.
EARLIER_VALUE = re.compile(r"(\[[^][]*\]|\?) => ")


def trace_alive(directory, *args, last, times=1):
    """Traces a command that waits for the end of its input, which comes once `last` is written.

    Until then, whatever the perf engine reads late is still there. Returns both outputs.
    """
    output = Path(directory) / "trace.out"
    output.write_text("")
    with subprocess.Popen([ttop.TTOP, "trace", "-o", output, *ttop.words(args)], cwd=directory,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            ttop.wait_until(lambda: output.read_text().count(last) >= times
                            or process.poll() is not None, last)
        finally:
            printed, _ = process.communicate(timeout=ttop.PATIENCE)
    assert process.returncode == 0
    return output.read_text(), printed


def situation(directory, engine, *names, options=("--failure",), last):
    text, _ = trace_alive(directory, "--json", "--engine", engine, *options, SITUATIONS, *names,
                          "wait", last=last)
    return ttop.Trace(text)


def check_families(directory, engine, families):
    """Runs the programs in one trace, each in a directory of its own."""
    script = "".join(f"mkdir {name}; (cd {name}; exec {ttop.workload(f'syscalls/family_{name}')} "
                     f"<&3 3<&- >../{name}.lines) & " for name in families)
    text, _ = trace_alive(directory, "--engine", engine, "sh", "-c", f"exec 3<&0; {script}wait",
                          last="fsync(fd: -4242)", times=len(families))
    printed = {LINE.fullmatch(line)[1].removesuffix(" [read late]") for line in text.splitlines()}
    if engine != "bpf":
        printed = {EARLIER_VALUE.sub("", line) for line in printed}
    for name in families:
        *expected, end = (Path(directory) / f"{name}.lines").read_text().splitlines()
        assert end == "end" and expected
        for line in expected:
            line = line if engine == "bpf" else EARLIER_VALUE.sub("", BPF_DETAIL.sub("", line))
            similar = [other for other in printed if other.startswith(line.split("(")[0] + "(")]
            assert line in printed, "\n".join([line, "is not among", *similar[:20]])


def check_lookalikes(trace):
    """Requires each whole stack to be the one that its path names, and counts them by that."""
    counts = collections.Counter()
    for event in trace.where(type="syscall", stack_end="complete"):
        if event["path"].startswith("/absent/"):
            names = ttop.symbols(event)
            caller = event["path"].removeprefix("/absent/")
            assert names[names.index("fail") + 1] == caller
            counts[caller] += 1
    return counts


def start_gated(spawn, *args):
    """Starts `load`, which makes its calls when release() is called."""
    process = spawn(*args, env={**os.environ, "GATE": "1"})
    assert process.stdout.readline() == b"ready\n"
    return process


def release(process):
    process.stdin.write(b"x")
    assert process.stdout.readline().startswith(b"ns ")


def process_state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


def stop(process):
    process.send_signal(signal.SIGSTOP)
    threads = Path(f"/proc/{process.pid}/task")
    ttop.wait_until(lambda: all(process_state(t.name) == "T" for t in threads.iterdir()), "a stop")


def trace_while_stopped(background, processes, *options):
    run = background("trace", "--failure", "-e", "openat", "--buffer", "256K", *options,
                     "-p", ",".join(str(process.pid) for process in processes))
    stop(run.process)
    for process in processes:
        release(process)
    run.process.send_signal(signal.SIGINT)
    return run.finish(signal.SIGCONT)


def signatures():
    """The native calls, each with a dictionary of its arguments' types."""
    text = (ttop.SOURCE / "src/sources/syscalls/catalog/calls.def").read_text()
    return {name: dict(re.findall(r"(\w+):(\S+)", "".join(re.findall(r'"(.*?)"', strings))))
            for name, strings in re.findall(r'(?m)^CALL\((\w+), ((?:\s*".*")+)\)', text)}
