"""ttop trace --why. function_graph takes some seconds to switch on and off under emulation."""
import signal
import time

import pytest

from support import ttop
from support.functions import FAILURES, TRACEFS, setting
from support.symbols import tool
from support.vmlinux import fake_vmlinux

pytestmark = pytest.mark.skipif(ttop.ON_ARM64, reason="return values are read only on x86-64")

# From the kernel's source: the function that holds each `return -E...`, or that has it inlined in
# Debian's 6.1 or 6.12.
ORIGINS = {
    ("mount", "EINVAL"): "shmem_parse_one",
    ("umount2", "EINVAL"): "path_umount",
    ("openat", "EACCES"): "generic_permission",
    ("fchmod", "EPERM"): "setattr_prepare",
    ("rmdir", "ENOTEMPTY"): "shmem_rmdir",
    ("mkdir", "EEXIST"): "filename_create",
    ("unlink", "EISDIR"): "may_delete",
    ("rename", "EINVAL"): "do_renameat2",
    ("link", "EXDEV"): "do_linkat",
    ("chdir", "ENOTDIR"): "path_lookupat",
    ("access", "ELOOP"): "pick_link step_into",
    ("getxattr", "ENODATA"): "simple_xattr_get",
    ("flock", "EAGAIN"): "flock_lock_inode",
    ("ftruncate", "EINVAL"): "do_ftruncate do_sys_ftruncate",
    ("write", "EPIPE"): "pipe_write",
    ("lseek", "ESPIPE"): "vfs_llseek ksys_lseek",
    ("read", "EISDIR"): "generic_read_dir",
    ("epoll_ctl", "EPERM"): "do_epoll_ctl",
    ("socket", "EAFNOSUPPORT"): "__sock_create",
    ("bind", "EADDRINUSE"): "inet_csk_get_port",
    ("setsockopt", "EINVAL"): "do_tcp_setsockopt",
    ("sendto", "EPIPE"): "sk_stream_wait_connect",
    ("connect", "ECONNREFUSED"): "__inet_stream_connect",
    ("listen", "EOPNOTSUPP"): "sock_no_listen",
    ("mmap", "EINVAL"): "do_mmap",
    ("mprotect", "ENOMEM"): "do_mprotect_pkey",
    ("kill", "ESRCH"): "kill_pid_info_type kill_pid_info kill_something_info",
    ("wait4", "ECHILD"): "__do_wait do_wait",
    ("prlimit64", "EINVAL"): "do_prlimit",
    ("futex", "EAGAIN"): "futex_wait_setup",
}


def explain_a_tight_loop(directory, *options):
    """Returns the one failure that comes before the loop."""
    script = f"{FAILURES} {directory} 1 read; {FAILURES} {directory} 100 mount"
    trace = ttop.trace("trace", "--failure", "--why", "-e", "mount,read", *options, "sh", "-c",
                       script)
    chains = [tuple(event["origin"]) for event in trace.where(name="mount")]
    assert len(chains) == 100 and len(set(chains)) == 1 and "..." not in chains[0]
    assert chains[0][:2] == ("shmem_parse_one", "vfs_parse_fs_param")
    assert chains[0][-1] == "__x64_sys_mount" and "--why" not in trace.stderr
    read = trace.one(name="read")
    assert read["origin"][:2] == ["generic_read_dir", "vfs_read"]
    return read


@pytest.mark.slow
@pytest.mark.kernel("6.12")
def test_each_failure_of_a_tight_loop_has_its_origin(tmp_path):
    assert "origin_lines" not in explain_a_tight_loop(tmp_path)


@pytest.mark.slow
@pytest.mark.kernel("6.1")
def test_with_debug_information_it_has_its_line(tmp_path):
    vmlinux = fake_vmlinux(tmp_path, "generic_read_dir", tmp_path / "vmlinux")
    read = explain_a_tight_loop(tmp_path, "--vmlinux", vmlinux)
    assert read["origin_exact"]
    # Each byte has a line. The function is the tracer's 5 bytes, and then the mov of -EISDIR.
    in_the_mov = [f"{tmp_path}/kernel.s:{3 + offset}" for offset in range(5, 12)]
    assert read["origin_lines"][0] in in_the_mov


@pytest.mark.kernel("6.1")
def test_refuses_before_the_command_runs(tmp_path):
    def refusal(*options):
        return ttop.run("trace", "--why", *options, "touch", tmp_path / "ran", status=1).stderr

    with setting(TRACEFS / "max_graph_depth", "3", afterwards="0"):
        assert "someone is using the top-level tracer" in refusal()
    assert "not the running kernel's" in refusal("--vmlinux", "/bin/true")
    assert not (tmp_path / "ran").exists()


@pytest.mark.matrix
def test_one_failure_of_each_kind_is_enough(background, tmp_path):
    start = time.monotonic()
    run = background("trace", "--failure", "--why", FAILURES, tmp_path, 1)
    run.wait_for('"futex"')
    seconds = time.monotonic() - start
    trace = run.finish()
    found = {(call, errno): trace.one(name=call, errno=errno)["origin"] for call, errno in ORIGINS}
    wrong = {key: chain for key, chain in found.items()
             if not chain or chain[0].split(".")[0] not in ORIGINS[key].split()}
    print(f"{len(found) - len(wrong)} of {len(found)} origins, after {seconds:.1f} s")
    assert not wrong


@pytest.mark.matrix
def test_a_loop_that_never_ends(background, spawn, tmp_path):
    loop = spawn(FAILURES, tmp_path, -1, "mount")
    run = background("trace", "--failure", "--why", "-e", "mount", "-p", loop.pid)
    run.wait_for("shmem_parse_one")
    origins = {event["origin"][0] for event in run.finish(signal.SIGTERM).where(name="mount")
               if event["origin"]}
    assert origins == {"shmem_parse_one"}


@pytest.mark.matrix
@pytest.mark.kernel("6.12")
def test_on_a_whole_system_ended_processes_make_room_for_others(background, spawn):
    run = background("trace", "--failure", "--why", "-e", "chdir", "-a")
    for _ in range(18):
        shell = spawn("sh", "-c", "while read line; do cd /absent; done 2>/dev/null")

        def has_origin():
            shell.stdin.write(b"\n")
            return any(line.get("pid") == shell.pid and line.get("origin")
                       for line in run.lines_so_far())

        ttop.wait_until(has_origin, "an origin")
        shell.kill()
        shell.wait()


@pytest.mark.matrix
@pytest.mark.kernel("6.1")
def test_without_return_values_it_lists_what_the_call_ran_through(tmp_path):
    tool("mount", "--bind", "/dev/null", "/proc/kcore")
    try:
        trace = ttop.trace("trace", "--failure", "--why", "-e", "mount", FAILURES, tmp_path, 2,
                           "mount")
    finally:
        tool("umount", "/proc/kcore")
    assert trace.stderr.count("/proc/kcore cannot be read") == 1
    assert len(trace.where(name="mount", origin=None)) == 2
    for event in trace.where(name="mount"):
        assert event["ran_through"][0] == "__x64_sys_mount"
        assert "shmem_parse_one" in event["ran_through"]


@pytest.mark.matrix
def test_the_guides_mysterious_einval(terminal):
    terminal.start("--", "mount", "-t", "tmpfs", "-o", "size=bogus", "none", "/mnt")
    terminal.wait_for("exited 32")
    terminal.keys("\\", *"errno=EINVAL call=mount", "Enter")
    terminal.wait_gone("ENOENT")
    terminal.keys("g", "w")
    terminal.wait_for("Run the command again?")
    terminal.keys("y")
    terminal.wait_for("shmem_parse_one  first returned EINVAL")
    terminal.quit()
