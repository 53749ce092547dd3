"""Running an everyday job with and without ttop."""
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from . import ttop

SCRIPT = ttop.SOURCE / "tests/workloads/transparency/jobs"
JOBS = ["configure", "build", "git", "tar", "package", "nginx", "redis", "daemon", "setuid",
        "unmount", "replace", "cplusplus", "go", "java", "python", "node", "perl", "pipeline",
        "locks", "signals", "crash", "ptrace", "surroundings"]
TRACERS = {
    "bpf": ["trace", "--engine", "bpf", "--failure", "-g"],
    "perf": ["trace", "--engine", "perf", "--failure", "-g"],
    "probes": ["probe", "-g", "-x", "libc", "-e", "close", "--time", "getpid"],
    "faults": ["faults", "-g", "--max-stack", "4"],
    "counters": ["stat"],
    "time": ["time"],
    "explain": ["explain"],
}
PROGRAMS = ttop.workload("transparency")


def run_job(job, *tracer):
    """The exit status and output of a job, and what it left to say afterwards."""
    options = {"env": {**os.environ, "PROGRAMS": PROGRAMS}, "timeout": 5 * ttop.PATIENCE,
               "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with tempfile.TemporaryDirectory() as directory:
        result = subprocess.run(ttop.words([*tracer, SCRIPT, job]), cwd=directory, **options)
        if job == "daemon":
            result.stdout += subprocess.run([SCRIPT, job, "after"], cwd=directory, **options).stdout
    status = result.returncode
    return (128 - status if status < 0 else status), result.stdout


@functools.cache
def untraced(job):
    status, output = run_job(job)
    assert status == (139 if job == "crash" else 0) and output, (status, output)
    return status, output


def assert_transparent(job, tracer, directory):
    if "bpf" in tracer and not ttop.built_with("bpf"):
        pytest.skip("built without BPF")
    if job == "daemon" and "explain" in tracer:
        pytest.skip("it follows the daemon, which waits for the tracer's end")
    output = Path(directory, "trace.json")
    traced = run_job(job, ttop.TTOP, *tracer, "--json", "-o", output, "--")
    assert traced == untraced(job), (traced, untraced(job))
    assert ttop.Trace(output.read_text()).summary["delivered"] > 0
