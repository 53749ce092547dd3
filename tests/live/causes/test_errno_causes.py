"""The less common errnos. Each list runs in one process, since starting ttop takes the time."""
import os
import re
import textwrap

import pytest

from support.causes import USER, last_cause, python
from support.symbols import tool, x86_only

LIBC = "import ctypes, mmap, struct; libc = ctypes.CDLL(None); size = ctypes.c_size_t\n"
IO_SETUP = 0 if os.uname().machine == "aarch64" else 206

# What the program does, the errno, and a pattern for the cause.
CASES = [
    ("os.rmdir('full')", "ENOTEMPTY", r"\$D/full holds [ab] and 1 more"),
    ("os.rename('empty', 'full')", "ENOTEMPTY", r"\$D/full holds [ab] and 1 more"),
    ("os.mkdir('empty/' + 'n' * 300)", "ENAMETOOLONG",
     r"the name n{20}\.\.\. has 300 bytes, and NAME_MAX is 255"),
    ("os.stat('a/' * 3000)", "ENAMETOOLONG", "the path is longer than the 4095 bytes of PATH_MAX"),
    ("os.open('fifo', os.O_WRONLY | os.O_NONBLOCK)", "ENXIO",
     r"\$D/fifo is a FIFO that nobody has open for reading"),
    ("socket(AF_UNIX).bind('sock'); open('sock')", "ENXIO", r"\$D/sock is a socket, .*"),
    ("os.setsid(); open('/dev/tty')", "ENXIO", "/dev/tty stands for the controlling terminal, .*"),
    ("os.write(os.open('full/a', os.O_RDONLY), b'x')", "EBADF",
     r"\$D/full/a was opened only for reading"),
    ("os.read(os.open('full/a', os.O_WRONLY), 1)", "EBADF",
     r"\$D/full/a was opened only for writing"),
    ("os.open('dead.pid', os.O_CREAT | os.O_EXCL)", "EEXIST",
     r"\$D/dead.pid exists and names pid 4999999, which does not run"),
    ("os.open('live.lock', os.O_CREAT | os.O_EXCL)", "EEXIST",
     r"\$D/live.lock exists and names holder \(pid \d+\)"),
    ("libc.mount(b'x', b'empty', b'nofs', 0, None)", "ENODEV",
     "the kernel has no file system of type nofs, .*"),
    ("libc.umount2(b'empty', 0)", "EINVAL",
     r"\$D/empty is no mount point; it lies on the mount \$D"),
    ("os.open('ram/f', os.O_CREAT | os.O_DIRECT)", "EINVAL",
     r"\$D/ram/f is on \$D/ram \(ramfs\), which does not support O_DIRECT for it"),
    ("os.setxattr('ram/f', 'user.a', b'')", "EOPNOTSUPP", r".*\(ramfs\), .* extended attribute"),
    ("open('turned/f', 'w')", "EROFS", r".*; it was mounted rw, but its file system has turned .*"),
    ("open('small/more', 'wb', 0).write(bytes(9))", "ENOSPC",
     r".* no blocks are free .*; holder \(pid \d+\) keeps 64.0 KiB in \$D/small/log \(deleted\)"),
    ("libc.semget(0, 99999999, 0o1600)", "EINVAL",
     r"SEMMSL in kernel.sem is \d+, and it asked for 99999999 semaphores"),
    (f"libc.syscall({IO_SETUP}, int(open('/proc/sys/fs/aio-max-nr').read()) + 1, bytes(8))",
     "EAGAIN", r"fs.aio-max-nr is \d+; the machine uses \d+, and it asked for \d+ more"),
    ("socket(type=SOCK_DGRAM).sendto(bytes(65508), ('127.0.0.1', 9))", "EMSGSIZE",
     "it sent 65508 bytes, and a UDP datagram holds 65507"),
    ("a, b = socketpair(AF_UNIX, SOCK_DGRAM); a.setsockopt(SOL_SOCKET, SO_SNDBUF, 4096)\n"
     "a.send(bytes(9000))", "EMSGSIZE", "a datagram of 9000 bytes does not fit .* of 8192 .*"),
    ("socket(type=SOCK_DGRAM).sendto(b'x', ('127.255.255.255', 9))", "EACCES",
     "127.255.255.255 is a broadcast address, which needs SO_BROADCAST"),
    ("socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP)", "EACCES",
     "net.ipv4.ping_group_range is 1 to 0, and leaves out gid 0"),
    ("fd = os.dup(0); os.close(fd); os.write(fd, b'x')", "EBADF", r"descriptor \d+ is not open"),
    ("fcntl.lockf(os.open('full/a', os.O_RDONLY), fcntl.LOCK_EX)", "EBADF",
     r"\$D/full/a was opened only for reading"),
    ("os.ftruncate(os.open('full/a', os.O_RDONLY), 0)", "EINVAL",
     r"\$D/full/a was opened only for reading"),
    ("master, terminal = os.openpty(); os.close(master); os.write(terminal, b'x')", "EIO",
     "the terminal has hung up: .*"),
    ("os.rename('full', 'full/c')", "EINVAL", r"\$D/full would be moved into itself"),
    ("os.link('full', 'c')", "EPERM", r"\$D/full is a directory, which takes no hard link"),
    ("os.listdir('full/a')", "ENOTDIR", r"\$D/full/a is -rw.*, which is no directory"),
    ("os.setxattr('full/a', 'user.a', bytes(65537))", "E2BIG",
     "the value has 65537 bytes, and XATTR_SIZE_MAX is 65536"),
    ("os.writev(1, [b''] * 1025)", "EINVAL", "the call has 1025 buffers, and IOV_MAX is 1024"),
    ("libc.setrlimit(resource.RLIMIT_NOFILE, struct.pack('QQ', 91, 90))", "EINVAL",
     "it asked for a soft limit above the hard limit of 90"),
    ("resource.setrlimit(resource.RLIMIT_NOFILE, (90, 90)); os.dup2(0, 90)", "EBADF",
     r"RLIMIT_NOFILE \(ulimit -n\) is 90, and it asked for descriptor 90"),
    ("libc.poll(bytes(91 * 8), 91, 0)", "EINVAL", "RLIMIT_NOFILE .* and it polls 91 descriptors"),
    ("os.sched_setaffinity(0, {1000, 1001})", "EINVAL",
     rf"none of the CPUs \[1000 1001\] is online; the machine has {os.cpu_count()}"),
    ("if_nametoindex('eth9')", "ENODEV", "its network .* has no interface eth9; it has lo.*"),
    ("socket().setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'eth8')", "ENODEV", ".* eth8; .*"),
    ("socket().setsockopt(IPPROTO_TCP, TCP_CONGESTION, b'fastest')", "ENOENT",
     "the kernel has no congestion control fastest; it has .*reno.*"),
    ("socket(AF_INET6).bind(('fe80::1', 80))", "EINVAL", "fe80::1 is link-local, and no .*"),
    ("s = socket(); s.bind(('', 7001)); s.bind(('', 7002))", "EINVAL",
     "the socket is already bound to port 7001"),
    ("socket().send(b'x')", "EPIPE", "the socket is not connected to any peer"),
    ("os.write(os.open('/proc/self/oom_score_adj', os.O_WRONLY), b'5000')", "EINVAL",
     r'/proc/\d+/oom_score_adj does not accept the value "5000"'),
    ("libc.mount(b'x', b'empty', b'tmpfs', 0, b'size=some')", "EINVAL",
     "during the call the kernel logged: tmpfs: Bad value for 'size'"),
    ("libc.mount(b'/proc/sys', b'/proc/sys', None, 4096, None)  # MS_BIND\n"
     "libc.mount(None, b'/proc/sys', None, 4096 | 32 | 1, None)  # and MS_REMOUNT, MS_RDONLY\n"
     "os.open('/proc/sys/net/core/somaxconn', os.O_WRONLY)", "EROFS",
     r"/proc/sys/net/core/somaxconn is on a read-only .*\(/proc/sys, proc\)"),
    ("libc.unshare(0x10000000); os.setuid(7)", "EINVAL",
     "the process is in a user namespace that does not map this id .*"),
]

USER_CASES = [
    ("os.open('/proc/sys/vm/swappiness', os.O_WRONLY)", "EACCES",
     "/proc/sys/vm/swappiness is -rw-r--r-- root:root, and uid 4242 may not write to it"),
    ("fcntl.fcntl(os.pipe()[0], fcntl.F_SETPIPE_SZ, 1 << 30)", "EPERM",
     r"fs.pipe-max-size is \d+, and more needs CAP_SYS_RESOURCE"),
    ("libc.ptrace(0x4206, int(open('live.lock').read()), 0, 0)", "EPERM",
     r"pid \d+ belongs to uid 0, and uid 4242 lacks CAP_SYS_PTRACE"),
]


@pytest.mark.parametrize("cases, prefix", [(CASES, []), (USER_CASES, USER)], ids=["root", "user"])
def test_causes(scene, cases, prefix):
    scene.sh("""mkdir empty full ram small turned other; touch full/a full/b; mkfifo fifo
        echo 4999999 > dead.pid; mount -t ramfs x ram; mount -t tmpfs -o size=64k x small
        mount -t tmpfs x other; mount --bind other turned; mount -o remount,ro other""")
    holder = scene.beside("holder", "log = open('small/log', 'wb', 0); log.write(bytes(65536))\n"
                                    "os.unlink('small/log')")
    scene.sh(f"echo {holder} > live.lock")
    # A call that fails in a way of its own ends each case.
    trace = scene.trace(*prefix, *python(LIBC + "".join(
        f"try:\n{textwrap.indent(code, ' ')}\nexcept OSError: pass\nlibc.chdir(None)\n"
        for code, _, _ in cases)))
    last = [before for before, event in zip(trace.events, trace.events[1:])
            if event["name"] == "chdir"]
    assert len(last) == len(cases)
    for event, (code, errno, pattern) in zip(last, cases):
        assert event["errno"] == errno and event["cause"], code
        assert re.fullmatch(pattern, scene.without_unit(event["cause"]["text"])), code


@x86_only
def test_a_file_too_large_for_a_32_bit_program(scene, tmp_path):
    source = b'#include <fcntl.h>\nint main(void) { return open("large", O_RDONLY) < 0; }'
    tool("gcc", "-m32", "-xc", "-", "-o", tmp_path / "old", input=source)
    scene.sh("truncate -s 3G large")
    assert last_cause(scene.trace(tmp_path / "old"), "EOVERFLOW")["text"].startswith(
        "$D/large has 3.0 GiB, and without O_LARGEFILE")


def test_a_full_file_system_whose_files_are_gone(scene):
    scene.sh("mkdir small; mount -t tmpfs -o size=4k x small; mkdir -p small/new/data")
    text = scene.text("""
        fd = os.open('small/new/data/f', os.O_CREAT | os.O_WRONLY)
        os.unlink('small/new/data/f'); os.rmdir('small/new/data'); os.rmdir('small/new')
        while True: os.write(fd, bytes(4096))""", "ENOSPC")
    assert "($D/small, tmpfs" in text


def test_a_path_that_a_sandbox_hides(scene):
    scene.sh("mkdir private; touch private/upload")
    trace = scene.trace("unshare", "--mount", "sh", "-c",
                        "sleep 0.05; mount -t tmpfs x private; exec cat private/upload")
    assert trace.where(path="private/upload")[-1]["cause"]["text"] == (
        "$D/private/upload exists in ttop's mounts, but the process has mounts of its own, "
        "as with PrivateTmp")


@pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="there is no FUSE")
def test_a_fuse_mount_without_its_program(scene):
    scene.sh("mkdir remote")
    scene.beside("server", LIBC + """
fd = os.open('/dev/fuse', os.O_RDWR)
assert not libc.mount(b'host:', b'remote', b'fuse.sshfs', 0,
                      b'fd=%d,rootmode=40000,user_id=0,group_id=0' % fd)
os.close(fd)""")
    assert scene.text("os.stat('remote/f')", "ENOTCONN") == (
        "the program that served the FUSE mount $D/remote (host:) has ended")
    assert scene.text("os.stat('remote/f')", "EACCES", *USER) == (
        "$D/remote is a FUSE mount of uid 0 without allow_other, so uid 4242 may not use it")


def test_landlock(scene):
    scene.sh("touch notes")
    trace = scene.trace(*python(LIBC + """
ruleset = libc.syscall(444, struct.pack('Q', 2), size(8), 0)
if ruleset < 0 or libc.syscall(446, ruleset, 0): sys.exit()
os.system('echo > notes')"""))
    if trace.where(name="landlock_create_ruleset"):
        pytest.skip("the kernel has no Landlock")
    assert last_cause(trace, "EACCES")["text"] == (
        "mode bits and ACLs allow uid 0 this, but Landlock confines the process")


def test_a_signal_that_a_handler_raises_again(scene):
    trace = scene.trace(*python("""
        import _signal as signal
        def clean_up(number, frame):
            signal.signal(number, signal.SIG_DFL); signal.raise_signal(number)
        signal.signal(signal.SIGTERM, clean_up)
        os.system(f'kill {os.getpid()}'); signal.pause()"""))
    end = trace.one(type="exit", signal="SIGTERM")
    assert end["sender"]["comm"] == "sh"
    assert end["cause"]["text"].endswith(
        "sent SIGTERM (the process caught it, and then raised it again)")
