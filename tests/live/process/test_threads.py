"""Processes with several threads."""
import os
import resource

import pytest

from support import ttop
from support.family import FAMILY, start_family
from support.syscalls import both_engines


@both_engines
@pytest.mark.parametrize("case", ["thread-exit", "last-thread-exit"])
def test_an_exit_from_a_thread_is_the_processes(spawn, background, engine, case):
    process = start_family(spawn, case)
    run = background("trace", "--engine", engine, "-p", process.pid)
    process.stdin.close()
    attached = run.finish()
    started = ttop.trace("trace", "--engine", engine, "--comm", "family", FAMILY, case, status=7)
    for trace in attached, started:
        event = trace.one(type="exit")
        assert (event["comm"], event["tid"], event["status"]) == ("family", event["pid"], 7)


def limited_to(descriptors):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))


def test_many_threads_take_few_descriptors_each(spawn, background):
    count, cpus = 700, os.cpu_count()
    process = start_family(spawn, "threads", count)
    run = background("trace", "--engine", "perf", "--failure", "-p", process.pid)
    assert len(os.listdir(f"/proc/{run.process.pid}/fd")) < 7 * cpus * count
    process.stdin.close()
    assert len({event["tid"] for event in run.finish().where(path="/absent/thread")}) == count


def test_paths_give_way_to_calls_at_the_limit_on_descriptors(spawn, background):
    count, cpus = 100, os.cpu_count()
    process = start_family(spawn, "threads", count)
    refused = ttop.run("trace", "--engine", "perf", "-p", process.pid, status=1,
                       preexec_fn=limited_to(2 * cpus * count))
    assert "each event takes a descriptor for each thread and CPU" in refused.stderr
    run = background("trace", "--engine", "perf", "--failure", "-p", process.pid,
                     preexec_fn=limited_to(7 * cpus * count + 256))
    process.stdin.close()
    assert len({event["tid"] for event in run.finish().where(errno="ENOENT")}) == count
