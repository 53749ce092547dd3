"""Limits, missing capabilities and seccomp filters."""
import re

import pytest

from support import ttop
from support.causes import USER, last_cause

LIMIT = "resource.setrlimit(resource.RLIMIT_{0}, ({1}, {1}))\n"
LIBC = "import ctypes; libc = ctypes.CDLL(None)\n"
LEAK = "while True: os.open('/etc/passwd', 0)"
SIZE = r"[\d.]+ \w*B"
MKDIRAT = 34 if ttop.ON_ARM64 else 258
SECCOMP = LIBC + f"""import struct
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, {MKDIRAT}), (6, 0, 0, 0x50001), (6, 0, 0, 0x7fff0000)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *rule) for rule in rules))
assert not libc.prctl(22, 2, struct.pack('HP', 4, ctypes.addressof(code)), 0, 0)
"""

# What the program does, its errno, and a pattern for the cause, all of which is from the call.
CASES = {
    "one-file": (LIMIT.format("NOFILE", 64) + LEAK, "EMFILE",
                 r"RLIMIT_NOFILE \(ulimit -n\) is 64, and 61 of 64 are /etc/passwd"),
    "many-files": (LIMIT.format("NOFILE", 640) + "for i in range(640): os.open(str(i), os.O_CREAT)",
                   "EMFILE", r"RLIMIT_NOFILE \(ulimit -n\) is 640, and about 630 of them are "
                             r"files in \$D \(63 of 64 sampled\)"),
    "pipes": (LIMIT.format("NOFILE", 32) + "while True: os.pipe()", "EMFILE",
              r"RLIMIT_NOFILE \(ulimit -n\) is 32, and \d\d of 31 are pipes"),
    "inotify-without-descriptors": (LIBC + LIMIT.format("NOFILE", 3) + "libc.inotify_init1(0)",
                                    "EMFILE", r"RLIMIT_NOFILE \(ulimit -n\) is 3.*"),
    "message-queue": (LIBC + LIMIT.format("MSGQUEUE", 100) + "libc.mq_open(b'/q', 66, 384, None)",
                      "EMFILE", r"the user's queues would exceed RLIMIT_MSGQUEUE .* 100 bytes"),
    "address-space": (LIMIT.format("AS", 1 << 30) + "import mmap; mmap.mmap(-1, 1 << 30)", "ENOMEM",
                      rf"RLIMIT_AS \(ulimit -v\) is 1.0 GiB; the process has {SIZE} "
                      "and asked for 1.0 GiB more"),
    "data": (LIMIT.format("DATA", 1 << 28) + "import mmap; mmap.mmap(-1, 1 << 29, 2)", "ENOMEM",
             rf"RLIMIT_DATA \(ulimit -d\) is 256.* MiB; the process has {SIZE} .* 512.*"),
    "file-size": (LIMIT.format("FSIZE", 1024) + "f = open('f', 'wb', 0)\n"
                  "while True: f.write(bytes(1000))", "EFBIG",
                  r"RLIMIT_FSIZE \(ulimit -f\) is 1.0 KiB"),
    "timers": (LIBC + LIMIT.format("SIGPENDING", 0) + "libc.timer_create(1, None, bytes(8))",
               "EAGAIN", r"the user's timers .* RLIMIT_SIGPENDING \(ulimit -i\), which is 0"),
    "long-variable": ("os.execve('/bin/true', ['true'], {'A': '1', 'FLAGS': 'x' * 4000000})",
                      "E2BIG", r"the variable FLAGS has 4000007 bytes, and exec allows \d+ for "
                               r"each \(MAX_ARG_STRLEN\)"),
    "many-arguments": (LIMIT.format("STACK", 1 << 20) +
                       "os.execve('/bin/true', ['x' * 99] * 3000 + ['y' * 200], {})", "E2BIG",
                       "3001 arguments and variables take 324209 bytes with their pointers, and "
                       "exec allows 262144 .*the longest: argument 3000 has 201 bytes"),
    "seccomp": (SECCOMP + "libc.mkdirat(-100, b'/absent/state', 0o700)", "EPERM",
                "a seccomp filter refused mkdirat of /absent/state before the kernel looked at it"),
    "broken-pipe": ("r, w = os.pipe(); os.close(r); os.write(w, b'x')", "EPIPE",
                    r"every reader of pipe:\[\d+\] has closed it or ended"),
}

USER_CASES = {
    "tasks": (LIMIT.format("NPROC", 1) + "os.fork()", "EAGAIN",
              r"RLIMIT_NPROC \(ulimit -u\) is 1, and uid 4242 has \d+ processes and threads"),
    "locked": (LIBC + LIMIT.format("MEMLOCK", 4096) + "libc.mlock(bytes(1 << 20), 1 << 20)",
               "ENOMEM", r"RLIMIT_MEMLOCK \(ulimit -l\) is 4.0 KiB; the process has 0 B and asked "
                         "for 1.0 MiB more"),
    "nice": (LIMIT.format("NICE", 0) + "os.setpriority(0, 0, -20)", "EACCES",
             r"uid 4242 lacks CAP_SYS_NICE, and RLIMIT_NICE \(ulimit -e\) is 0, .* to -20"),
    "real-time": (LIMIT.format("RTPRIO", 0) + "os.sched_setscheduler(0, 1, os.sched_param(5))",
                  "EPERM", r"uid 4242 lacks CAP_SYS_NICE, and RLIMIT_RTPRIO \(ulimit -r\) is 0"),
    "hard-limit": (LIMIT.format("NOFILE", 50) + LIMIT.format("NOFILE", 60), "EPERM",
                   "the hard limit is 50, and uid 4242 lacks CAP_SYS_RESOURCE to raise it"),
    "chroot": ("os.chroot('.')", "EPERM", "uid 4242 lacks CAP_SYS_CHROOT, which chroot needs"),
    "raw-socket": ("socket(AF_INET, SOCK_RAW, 1)", "EPERM",
                   "uid 4242 lacks CAP_NET_RAW, which a raw socket needs"),
    "setuid": ("os.setuid(0)", "EPERM", "uid 4242 lacks CAP_SETUID, which taking .* needs"),
}


@pytest.mark.parametrize("name", [*CASES, *USER_CASES])
def test_cause(scene, name):
    code, errno, pattern = CASES.get(name) or USER_CASES[name]
    cause = scene.cause(code, errno, *(USER if name in USER_CASES else []))
    assert re.fullmatch(pattern, cause["text"]), cause["text"]
    assert cause["when"] == "at-call"


def test_a_filter_is_not_blamed_for_a_call_that_it_allows(scene):
    assert scene.text(SECCOMP + "os.rmdir('absent')", "ENOENT") == "$D/absent does not exist"


def test_a_refused_path_that_was_never_in_memory(scene):
    scene.sh("""echo 'const char path[1 << 20] = "/absent/state";' | cc -shared -xc - -o path.so""")
    code = SECCOMP + "libc.mkdirat(-100, ctypes.CDLL('./path.so').path, 0o700)"
    assert scene.text(code, "EPERM") == (
        "a seccomp filter refused mkdirat of /absent/state before the kernel looked at it")


def test_open_files_without_bpf(scene):
    trace = scene.trace_alive("import time\n" + LIMIT.format("NOFILE", 200) + LEAK, "EMFILE")
    assert last_cause(trace, "EMFILE") == {
        "text": "RLIMIT_NOFILE (ulimit -n) is 200, and 197 of 200 are /etc/passwd",
        "when": "later", "holders": []}
