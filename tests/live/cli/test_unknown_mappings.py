"""Callchains whose mappings were lost are counted, with the cause."""
import os
import signal

import pytest

from support import ttop
from support.stage import STAGE

# Each exec of the stage maps a few files, which takes about 700 bytes of records.
SCRIPT = f"echo ready; read _; for i in $(seq 600); do {STAGE} open /absent/x; done; echo done"


def flood_while_stopped(spawn, background, buffer):
    shell = spawn("taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c",
                  SCRIPT + "; read _")
    assert shell.stdout.readline() == b"ready\n"
    run = background("trace", "-g", "-e", "openat", "--failure", "--buffer", buffer,
                     "-p", shell.pid)
    run.process.send_signal(signal.SIGSTOP)
    shell.stdin.write(b"\n")
    assert shell.stdout.readline() == b"done\n"
    # The record of this exit is lost too if the ring is full, and the shell stays a zombie.
    shell.stdin.write(b"\n")
    os.waitid(os.P_PID, shell.pid, os.WEXITED | os.WNOWAIT)
    run.process.send_signal(signal.SIGCONT)
    return run.finish()


@pytest.mark.skipif(not ttop.built_with("bpf"), reason="perf's ring fills before that of mappings")
def test_they_are_counted_and_the_remedy_works(spawn, background):
    trace = flood_while_stopped(spawn, background, "2M")
    cut = len(trace.where(stack_end="no-mapping"))
    assert trace.summary["without_mapping"] == cut and trace.summary["lost_task_records"] > 0
    assert "records of forks and mappings were lost" in trace.stderr
    assert cut and f"{cut} callchains end at an unknown mapping: the records" in trace.stderr

    roomy = flood_while_stopped(spawn, background, "16M")
    assert roomy.summary["without_mapping"] == roomy.summary["lost_task_records"] == 0
