"""ttop trace --why. Tracing every function takes some seconds to switch on under emulation."""
import signal

import pytest

from support import ttop
from support.functions import FAILURES

# The function that holds each `return -E...` in Linux 6.12, or that has it inlined, and a caller.
ORIGINS = {
    ("mount", "EINVAL"): ("shmem_parse_one", "vfs_parse_fs_param"),
    ("openat", "EACCES"): ("generic_permission", "may_open"),
    ("bind", "EADDRINUSE"): ("inet_csk_get_port", "__inet_bind"),
    ("setsockopt", "EINVAL"): ("do_tcp_setsockopt", "__sys_setsockopt"),
    ("rmdir", "ENOTEMPTY"): ("shmem_rmdir", "vfs_rmdir"),
    ("mkdir", "EEXIST"): ("filename_create", "do_mkdirat"),
    ("write", "EPIPE"): ("pipe_write", "vfs_write"),
    ("read", "EISDIR"): ("generic_read_dir", "vfs_read"),
    ("mmap", "EINVAL"): ("do_mmap", "vm_mmap_pgoff"),
}
HAS_BPF = ttop.built_with("bpf")


def explained(run):
    return {(event["name"], event["errno"]) for event in run.lines_so_far() if event.get("origin")}


@pytest.mark.slow
@pytest.mark.kernel("6.12")
@pytest.mark.skipif(not HAS_BPF, reason="kprobe_multi needs a build with libbpf")
def test_names_the_function_behind_each_errno(background, tmp_path):
    run = background("trace", "--failure", "--why", FAILURES, tmp_path, -1)
    ttop.wait_until(lambda: explained(run) >= ORIGINS.keys(),
                    lambda: ORIGINS.keys() - explained(run))
    trace = run.finish(signal.SIGTERM)
    assert trace.stderr.count("origin is null until the watch is armed") == 1
    for (call, errno), (origin, caller) in ORIGINS.items():
        first, *later = trace.where(name=call, errno=errno)
        assert first["origin"] is None
        for chain in {tuple(event["origin"]) for event in later if event["origin"]}:
            assert chain[0] == origin and caller in chain, chain
            assert chain[-1] == f"__x64_sys_{call}" and "..." not in chain, chain


@pytest.mark.slow
@pytest.mark.kernel("6.1")
@pytest.mark.realtime
def test_without_return_values_it_lists_what_the_call_ran_through(tmp_path):
    trace = ttop.trace("trace", "--failure", "--why", FAILURES, tmp_path, 1)
    assert trace.stderr.count("kprobe_multi") == 1
    for (call, errno), (origin, _) in ORIGINS.items():
        event = trace.one(name=call, errno=errno)
        assert event["origin"] is None and event["ran_through"][0] == f"__x64_sys_{call}"
        assert origin in event["ran_through"], event["ran_through"]
        assert not [name for name in event["ran_through"] if name.startswith(("perf_", "__bpf"))]
