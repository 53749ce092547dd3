"""Who or what ended a process, and what its exit tells."""
import os
import signal

import pytest

from support import ttop
from support.causes import python
from support.syscalls import needs_bpf, process_state

LIBC = "import ctypes; libc = ctypes.CDLL(None)\n"
DEFAULT = "import _signal as s; s.signal(s.{}, s.SIG_DFL)\n"
NO_CORE = ["prlimit", "--core=0"]
MAP = ("import mmap; f = os.open('small/ring', os.O_CREAT | os.O_RDWR); os.ftruncate(f, 1 << 20)\n"
       "m = mmap.mmap(f, 1 << 20)\n")

CASES = {
    "short-file": (MAP + "os.ftruncate(f, 10); m[1 << 19]",
                   "it touched byte 524288 of the mapped file ring, which has only 10 bytes"),
    "full-tmpfs": (MAP + "m[0] = m[1 << 19] = 1", "it touched byte 524288 of the mapped file ring, "
                                                  "and its tmpfs had no room for that page"),
    "abort": ("os.abort()", "it sent SIGABRT to itself, as abort() does"),
    "pipe": (DEFAULT.format("SIGPIPE") + "r, w = os.pipe(); os.close(r); os.write(w, b'x')",
             "it wrote to a pipe or socket that nobody reads any longer"),
    "file-size": (DEFAULT.format("SIGXFSZ") + "resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))\n"
                  "os.ftruncate(os.open('f', os.O_CREAT | os.O_RDWR), 10)",
                  "it wrote beyond RLIMIT_FSIZE (ulimit -f), which is 9 B"),
    "cpu": ("resource.setrlimit(resource.RLIMIT_CPU, (1, 1))\nwhile True: pass",
            "it used up the hard RLIMIT_CPU (ulimit -t) of 1 s"),
    "alarm": ("import _signal as s; s.setitimer(0, 0.001); s.pause()",
              "a timer of its own ran out, as set by alarm()"),
    "null": (LIBC + "libc.strlen(16)", "it touched address 0x10, where nothing is mapped"),
}


# With interrupts off, the kernel lets only one BPF program look up the mapping behind a SIGBUS.
@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.alone] * (MAP in CASES[name][0])) for name in CASES])
def test_the_kernels_reason(scene, name):
    code, expected = CASES[name]
    scene.sh("mkdir small; mount -t tmpfs -o size=4k x small")
    end = scene.trace(*NO_CORE, *python(code)).one(type="exit")
    assert (end["cause"]["text"], end["cause"]["when"]) == (expected, "at-call")
    assert (end["sender"] is None) == (name != "abort")


@needs_bpf
@pytest.mark.alone
def test_a_ttop_with_another_target_leaves_the_mapping_alone(scene, spawn, background):
    background("trace", "--failure", "--explain", "-p", spawn("cat").pid)
    test_the_kernels_reason(scene, "short-file")


def test_a_stack_overflow(scene):
    scene.sh("echo 'int main() { return main() + 1; }' | cc -xc - -o run")
    trace = scene.trace(*NO_CORE, "--stack=1048576", "./run")
    for event in trace.one(type="signal"), trace.one(type="exit"):
        assert event["cause"]["text"] == (
            "its stack outgrew RLIMIT_STACK (ulimit -s), which is 1.0 MiB")


@needs_bpf
def test_the_killer_of_a_process_that_slept_all_along(spawn, background):
    victim = spawn("cat", "-u")
    ttop.wait_until(lambda: process_state(victim.pid) == "S", "its read")
    run = background("trace", "--failure", "--explain", "-p", victim.pid)
    victim.send_signal(signal.SIGKILL)
    end = run.finish().one(type="exit")
    with open("/proc/self/comm") as comm:
        own = {"pid": os.getpid(), "comm": comm.read().strip()}
    assert end["sender"] == {**own, "uid": os.getuid()} and end["argv"] == ["cat", "-u"]
    assert end["cause"] == {"text": f"{own['comm']} (pid {own['pid']}, uid 0) sent SIGKILL",
                            "when": "at-call", "holders": [own]}


def test_an_exit_has_its_arguments_and_last_words(scene):
    script = "echo result; echo first >&2; echo more; echo second >&2; exit 3"
    end = scene.trace("sh", "-c", script).one(type="exit")
    assert end["argv"] == ["sh", "-c", script] and end["last_stderr"] == "first\nsecond\n"
    assert end["cause"] is None and end["sender"] is None
    lines = scene.ttop("trace", "--failure", "--explain", "sh", "-c", script).splitlines()
    assert [line.strip() for line in lines[-2:]] == ["stderr: first", "stderr: second"]


def test_last_words_are_whole_lines(scene):
    code = "for i in range(300): os.writev(2, [b'line ', b'%d\\n' % i])\nos._exit(1)"
    words = scene.trace(*python(code)).one(type="exit")["last_stderr"]
    assert words == "".join(f"line {i}\n" for i in range(244, 300))


def test_a_library_that_is_never_found(scene):
    scene.sh("mkdir lib; echo 'int f() {}' | cc -shared -xc - -o lib/libgone.so; "
             "echo 'int f(); int main() { f(); }' | cc -xc - -Llib -lgone -o run")
    text = scene.trace("env", "LD_LIBRARY_PATH=/absent", "./run").one(type="exit")["cause"]["text"]
    assert text.startswith("the library libgone.so was never found; it was looked for in /absent, ")

    scene.sh("echo 'int g;' | cc -shared -xc - -o lib/libgone.so")
    end = scene.trace("env", "LD_LIBRARY_PATH=/absent:lib", "./run").one(type="exit")
    assert end["status"] == 127 and "undefined symbol" in end["last_stderr"]
    assert end["cause"] is None
