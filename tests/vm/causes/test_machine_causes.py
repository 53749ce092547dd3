"""Causes that need a sysctl, a cgroup or exhausted memory, and the distribution's kernels."""
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.causes import USER, last_cause, python
from support.syscalls import needs_bpf

pytestmark = needs_bpf
CGROUPS = Path("/sys/fs/cgroup")


def explained(*command):
    return ttop.trace("trace", "--failure", "--explain", "--", *command, status=None, cwd="/tmp")


@pytest.fixture
def sysctl():
    before = {}

    def change(name, value):
        path = Path("/proc/sys", name.replace(".", "/"))
        before.setdefault(path, path.read_text())
        path.write_text(str(value))

    yield change
    for path, value in before.items():
        path.write_text(value)


@pytest.fixture
def unit():
    """A cgroup, and the start of a shell script that joins it."""
    (CGROUPS / "cgroup.subtree_control").write_text("+cpuset +memory +pids")
    group = CGROUPS / "shop.service"
    group.mkdir()
    yield group, f"echo $$ > {group}/cgroup.procs; "
    (group / "cgroup.kill").write_text("1")
    ttop.wait_until(lambda: "populated 0" in (group / "cgroup.events").read_text())
    group.rmdir()


@pytest.mark.matrix
def test_cgroup_limits(unit):
    group, join = unit
    (group / "pids.max").write_text("1")
    (group / "memory.max").write_text("8M")
    trace = explained("sh", "-c", f"({join.replace('$$', '0')} /bin/true & wait); "
                                  f"{join} exec dd if=/dev/zero of=/dev/null bs=64M count=1")
    assert last_cause(trace, "EAGAIN", "*(fork|clone)*")["text"] == (
        "the cgroup /shop.service has reached its pids.max of 1 (TasksMax)")
    end = trace.one(type="exit", signal="SIGKILL")
    assert end["sender"] is None and end["cause"]["when"] == "at-call"
    assert end["cause"]["text"] == (
        "the OOM killer chose it; the cgroup /shop.service has run into its memory.max of 8.0 MiB")


@pytest.mark.matrix
def test_a_cpu_outside_the_cpuset(unit):
    group, join = unit
    (group / "cpuset.cpus").write_text("0")
    trace = explained("sh", "-c", f"{join} exec taskset -c 1 true")
    assert last_cause(trace, "EINVAL", "sched_setaffinity")["text"] == (
        "it asked for the CPUs [1], and its cpuset has only 0")


@pytest.mark.matrix
@pytest.mark.kernel("6.1")
def test_holders_and_their_unit_without_the_diag_modules(unit, spawn):
    code = ("s = socket(); s.bind(('0.0.0.0', 7011)); s.listen()\n",
            "u = socket(AF_UNIX); u.bind('/tmp/shop.sock'); u.listen()\n")
    holder = spawn("sh", "-c", unit[1] + 'exec "$@"', "sh",
                   *python("".join(code) + "print(flush=True); sys.stdin.read()"))
    assert holder.stdout.readline() == b"\n"
    # Under emulation, one look can use up the errno's whole budget.
    port, address = [last_cause(explained(*python(line)), "EADDRINUSE")["text"] for line in code]
    name = rf"python[\d.]* \(pid {holder.pid}, shop.service\)"
    assert re.fullmatch(rf"{name} listens on 0.0.0.0:7011", port)
    assert re.fullmatch(rf"/tmp/shop.sock: {name} listens on it", address)


@pytest.mark.matrix
def test_sysctls(sysctl):
    for name in "symlinks", "hardlinks", "regular":
        sysctl(f"fs.protected_{name}", 1)
    sysctl("fs.inotify.max_user_watches", 1)
    sysctl("fs.inotify.max_user_instances", 1)
    sysctl("vm.max_map_count", 300)
    trace = explained("sh", "-ec", """
        mkdir -m 1777 shared; cd shared; touch file; install -m 600 file secret; chmod 666 file
        ln -s file link; chown -h 7 link file; exec "$@" """, "sh", *USER, *python("""
        import ctypes, mmap
        libc = ctypes.CDLL(None)
        libc.open(b'link', 0); libc.open(b'file', os.O_CREAT, 0); libc.link(b'secret', b'mine')
        fd = libc.inotify_init1(0); libc.inotify_init1(0)
        libc.inotify_add_watch(fd, b'/', 1); libc.inotify_add_watch(fd, b'.', 1)
        libc.mmap(None, ctypes.c_size_t(1 << 40), 3, 0x22, -1, None)
        try: held = [mmap.mmap(-1, 1) for _ in range(300)]
        finally: os._exit(0)"""))
    causes = "\n".join(event["cause"]["text"] for event in trace.events if event["cause"])
    for expected in [
        "/tmp/shared/link is another user's link in a shared sticky directory, so "
        "fs.protected_symlinks keeps uid 4242 from following it",
        "/tmp/shared/file belongs to uid 7 and lies in a shared sticky directory, so "
        "fs.protected_regular = 1 keeps uid 4242 from opening it with O_CREAT",
        "so fs.protected_hardlinks keeps uid 4242 from linking to it",
        "uid 4242 has reached fs.inotify.max_user_instances, which is 1",
        "uid 4242 has reached fs.inotify.max_user_watches, which is 1",
        "it asked for 1.0 TiB at once, and vm.overcommit_memory = 0 allows no more than",
        "vm.max_map_count is 300, and the process has 30",
    ]:
        assert expected in causes


@pytest.mark.matrix
def test_limits_of_the_machine(sysctl):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for name, value in {
        "kernel.sem": "32 64 32 1", "kernel.shmmax": 4096, "kernel.msgmni": 0,
        "kernel.keys.maxkeys": 1, "fs.epoll.max_user_watches": 99, "user.max_uts_namespaces": 0,
        "net.ipv4.ip_local_port_range": "40000 40001", "net.ipv6.conf.lo.disable_ipv6": 1,
        "vm.overcommit_memory": 2,
    }.items():
        sysctl(name, value)
    trace = explained(*python("""
        import ctypes
        libc, size = ctypes.CDLL(None), ctypes.c_size_t
        libc.semget(0, 1, 0o1600); libc.semget(0, 1, 0o1600)
        libc.shmget(0, size(8192), 0o1600); libc.msgget(0, 0o1600); libc.unshare(0x4000000)
        libc.mmap(None, size(1 << 40), 3, 0x22, -1, None)
        libc.mmap(None, size(1 << 22), 3, 0x40022, -1, None)
        s = socket(); s.bind(('127.0.0.1', 7011)); s.listen()
        clients = [socket() for _ in range(3)]
        for c in clients: c.connect_ex(('127.0.0.1', 7011))
        socket(AF_INET6).connect_ex(('::1', 7011))
        print(0, file=open('/proc/sys/fs/epoll/max_user_watches', 'w'), flush=True)
        os.setuid(4242)
        libc.epoll_ctl(libc.epoll_create1(0), 1, s.fileno(), bytes(16))
        for name in b'ab': libc.syscall(248, b'user', bytes([name]), b'x', size(1), -2)
        libc.syscall(321, 0, bytes([1] + [0] * 3 + [4, 0, 0, 0] * 3), 16)
        import time; time.sleep(2)"""))
    causes = "\n".join(event["cause"]["text"] for event in trace.events if event["cause"])
    print(causes)
    assert [] == [expected for expected in [
        "SEMMNI in kernel.sem is 1, and 1 semaphore sets exist",
        "kernel.shmmax is 4096, and it asked for 8192 bytes",
        "kernel.msgmni is 0, and 0 message queues exist",
        "the user has reached user.max_uts_namespaces, which is 0",
        "vm.overcommit_memory = 2 limits the machine to",
        "it asked for 2 huge pages, and 0 of 0 are free",
        "2 connections to 127.0.0.1:7011 fill the ports 40000 to 40001",
        "IPv6 is off on loopback",
        "the user has reached fs.epoll.max_user_watches, which is 0",
        "uid 4242 has reached its quota of keys",
        "kernel.unprivileged_bpf_disabled is 2, which forbids BPF to uid 4242",
    ] if expected not in causes]


@pytest.mark.matrix
@pytest.mark.skipif(not shutil.which("apparmor_parser"), reason="needs Debian's apparmor")
def test_the_apparmor_profile_of_a_process_that_is_gone():
    subprocess.run(["mount", "-t", "securityfs", "security", "/sys/kernel/security"])
    subprocess.run(["apparmor_parser", "--replace", "--skip-cache", "--quiet"], check=True,
                   input=b"profile shop flags=(attach_disconnected) { /** rmix, }")
    trace = explained("sh", "-c", "printf 'exec shop' > /proc/self/attr/apparmor/exec; "
                                  "exec touch /tmp/order")
    assert last_cause(trace, "EACCES", "openat")["text"] == (
        "mode bits and ACLs allow uid 0 this, but AppArmor confines the process as shop (enforce)")


@pytest.mark.matrix
def test_a_holder_in_a_container(spawn):
    group = CGROUPS / f"docker-{'0123456789abcdef' * 4}.scope"
    group.mkdir()
    lock = "f = open('/tmp/lock', 'w'); fcntl.flock(f, fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
    holder = spawn(*python(lock + "print(flush=True); sys.stdin.read()"))
    assert holder.stdout.readline() == b"\n"
    (group / "cgroup.procs").write_text(str(holder.pid))
    assert last_cause(explained("flock", "-n", "/tmp/lock", "true"), "EAGAIN")["text"].endswith(
        f"(pid {holder.pid}, container 0123456789ab) holds an exclusive flock")


@pytest.mark.matrix
def test_the_limit_on_real_time():
    trace = explained("prlimit", "--core=0", "--rttime=20000:unlimited", "chrt", "--fifo", "1",
                      "sh", "-c", "while :; do :; done")
    assert trace.one(type="exit")["cause"]["text"].endswith("its RLIMIT_RTTIME of 20000 us")


def test_failures_that_no_syscall_returns():
    """Their tracepoints and structures differ between kernels."""
    trace = explained("unshare", "--net", "sh", "-c", 'ip link set lo up; "$0" many; exec "$@"',
                      ttop.workload("causes/uring"), *python(r"""
        from _struct import pack
        n = socket(AF_NETLINK, SOCK_RAW)
        n.send(pack('IHHII8BI', 28, 24, 0x405, 0, 0, AF_INET, 33, 0, 0, 254, 3, 0, 1, 0))
        n.recv(4096)
        u = socket(type=SOCK_DGRAM); u.connect(('127.0.0.1', 53))
        u.send(b'id\0\0\0\1' + bytes(6) + b'\2db\0\0\1\0\1')
        s = socket(); s.bind(('127.0.0.1', 7011)); s.listen(0)
        c, d = socket(), socket(); c.settimeout(0.2); d.settimeout(0.2)
        c.connect(('127.0.0.1', 7011)); c.send(b'ping')
        d.connect_ex(('127.0.0.1', 7011)); d.close()
        for waiting in u, c:
            try: waiting.recv(1)
            except OSError: waiting.close()"""))
    assert [(event["name"], event["errno"]) for event in trace.where(type="uring")] == [
        ("openat", "ENOENT"), ("write", "ENOSPC"), ("connect", "ECONNREFUSED"),
        ("renameat", "ENOENT"), ("unlinkat", "EINVAL"), ("timeout", "ETIME")]
    assert trace.one(type="uring", name="openat")["path"] == "missing/segment"
    assert trace.where(type="netlink")[-1]["cause"]["text"].endswith("Invalid prefix length")
    assert trace.one(type="lookup")["args"]["name"] == "db"
    assert [event["name"] for event in trace.where(type="abandoned")] == ["connect", "request"]
