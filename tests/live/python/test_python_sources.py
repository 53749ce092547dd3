"""Python frames in each source that has user stacks, and in recordings."""
import pytest

from support import python, ttop
from support.limits import LIBC

pytestmark = python.needs_bpf
ACCESS = "faccessat" if ttop.ON_ARM64 else "access"
SCRIPT = """import mmap, os, time
def check(mode):
    os.access('/absent/checked', mode)
def touch():
    mmap.mmap(-1, 4096)[0] = 1
def nap():
    time.sleep(0.2)
def spin():
    while time.process_time() < 0.5: pass
for _ in range(3):
    check(os.X_OK)
    check(os.W_OK)
"""
CHECKED = [["check", "<string>", 3], ["<module>", "<string>", 12]]


def trace(*args, then=""):
    return ttop.trace(*args, "-g", "--", python.DEBIAN, "-ISc", SCRIPT + then)


def innermost(events):
    return [python.frames(e)[0] for e in events if "stack" in e and python.frames(e)]


@pytest.mark.parametrize("probe", [["-x", LIBC, "-e", "access mode=$arg2:s32 if mode == 2"],
                                   ["-e", f"syscalls:sys_enter_{ACCESS} if mode == 2"]],
                         ids=["uprobe", "tracepoint"])
def test_probe_has_the_frames_of_the_hits_that_pass_its_filter(probe):
    after_children = "for _ in range(6): os.fork() or os._exit(0); os.wait()\ncheck(os.W_OK)"
    hits = trace("probe", *probe, then=after_children).where(type="probe")
    assert [python.frames(hit) for hit in hits[:3]] == [CHECKED] * 3
    assert python.frames(hits[3]) == [CHECKED[0], ["<module>", "<string>", 14]]


def test_a_kernel_probe_gets_frames_and_a_notice_once_python_is_met():
    result = trace("probe", "-e", "sched:sched_switch", "--filter", "stack~nap and stack~<module>",
                   "--max-events", 1, then="while True: nap()")
    assert ["nap", "<string>", 7] in innermost(result.where(type="probe"))
    assert "lost uncounted" in result.stderr
    assert "Python" not in ttop.run("probe", "-g", "-e", "sched:sched_switch", "sleep", 0.01).stderr


def test_page_fault():
    assert ["touch", "<string>", 5] in innermost(trace("faults", then="touch()").events)


def test_waits_and_samples():
    found = innermost(trace("time", then="nap(); spin()").events)
    assert ["nap", "<string>", 7] in found and ["spin", "<string>", 9] in found


def test_recording_keeps_the_frames(tmp_path):
    path = tmp_path / "run.ttop"
    ttop.run("trace", "-g", "--failure", "-w", path, "--", python.DEBIAN, "-ISc", SCRIPT)
    replay = ttop.trace("trace", "-r", path)
    assert python.frames(replay.where(path="/absent/checked")[1]) == CHECKED
    assert "  check (python) <string>:3\n" in ttop.run("trace", "-r", path, "-b").stdout
