"""ttop holds a target's file only while it is mapped, and a file that changes costs only names."""
import os
import shutil
import signal
import subprocess
import sys

import pytest

from support import ttop
from support.symbols import (OPENS, assert_chain, assert_lines, attach, build_chain, build_library,
                             frame_of, held_files, release, release_unseen, tool)

CHAIN = ttop.workload("symbols/chain")
RUN = 'int run(void) { return open("/absent/library", 0) + 1; }'
# Runs each line of its input, and answers with a line.
OBEDIENT = """import ctypes, _ctypes, os, sys
print(flush=True)
for line in sys.stdin: exec(line); print(flush=True)"""


def obey(process, order):
    process.stdin.write(order.encode() + b"\n")
    return process.stdout.readline().decode().strip()


def assert_released(run, path):
    """The process that mapped the file waits meanwhile, so only noticing that it is gone helps."""
    ttop.wait_until(lambda: not any(str(path) in held for held in held_files(run)),
                    f"the release of {path}")


@pytest.fixture
def shell(spawn, tmp_path):
    """A shell in a mount namespace of its own, with a tmpfs on small/ that holds the program."""
    (tmp_path / "small").mkdir()
    process = spawn("unshare", "-m", "sh", cwd=tmp_path)
    assert obey(process, f"mount -t tmpfs none small && cp {CHAIN} small; echo $?") == "0"
    return process


@pytest.mark.parametrize("options", [["trace", *OPENS], ["faults"]], ids=["trace", "faults"])
def test_a_file_system_can_be_unmounted_after_its_program(background, shell, options):
    run = background(*options, "-p", shell.pid)
    obey(shell, "small/chain open wait; echo $?")
    run.wait_for('small/chain"')
    assert any("small/chain" in path for path in held_files(run))
    assert obey(shell, "") == "0"
    assert_released(run, "small/chain")
    assert obey(shell, "umount small; echo $?") == "0"


def test_an_unloaded_library_and_its_debug_file_are_released(spawn, background, tmp_path):
    library, debug = build_library(tmp_path / "plugin.so", RUN), tmp_path / "plugin.so.debug"
    tool("objcopy", "--only-keep-debug", library, debug)
    tool("objcopy", "--strip-debug", f"--add-gnu-debuglink={debug}", library)
    python = spawn(sys.executable, "-c", OBEDIENT)
    run, _ = attach(background, python)
    obey(python, f"plugin = ctypes.CDLL('{library}'); plugin.run()")
    run.wait_for("/absent/library")
    assert str(library) in held_files(run) and str(debug) not in held_files(run)
    obey(python, "_ctypes.dlclose(plugin._handle)")
    assert_released(run, library)
    assert frame_of(release(run, python).one(path="/absent/library"), "run")["line"] == 1


def test_a_mount_is_released_while_its_file_runs_through_another(spawn, background, tmp_path):
    """Both processes have the same file at the same path."""
    program = shutil.copy(CHAIN, tmp_path / "chain")
    bound = spawn("unshare", "-m", "sh", cwd=tmp_path)
    obey(bound, f"mount --bind {tmp_path} {tmp_path} && cd /; echo")
    plain = spawn("sh")
    run = background("trace", *OPENS, "-p", f"{bound.pid},{plain.pid}")
    obey(bound, f"{program} open wait; echo")
    run.wait_for('"inner"')
    obey(plain, f"{program} wait")
    obey(bound, "")
    ttop.wait_until(lambda: obey(bound, f"umount {tmp_path} 2>/dev/null; echo $?") == "0",
                    "the unmount")


@pytest.mark.parametrize("options", [["trace", "--failure"], ["stat"]], ids=["trace", "stat"])
def test_nothing_is_opened_without_callchains(spawn, background, tmp_path, options):
    program = shutil.copy(CHAIN, tmp_path / "chain")
    process = spawn(program, "wait")
    process.stdout.readline()
    assert str(program) not in held_files(background(*options, "-p", process.pid))
    assert str(program) in held_files(background("trace", "-g", "-p", process.pid))


@pytest.mark.parametrize("options", [["trace", *OPENS], ["faults", "-g"]], ids=["trace", "faults"])
def test_a_lease_is_not_broken(spawn, background, tmp_path, options):
    library = build_library(tmp_path / "leased.so", "void call(void (*back)(void)) { back(); }",
                            "-fno-stack-protector")
    offset = tool("nm", library).decode().split(" T call")[0].split()[-1]
    process = spawn(ttop.workload("symbols/lessee"), library, offset)
    process.stdout.readline()
    run = background(*options, "-p", process.pid)
    process.stdin.write(b"\n")
    run.wait_for('leased.so","')
    trace = release(run, process)
    assert process.returncode == 0
    assert {frame["symbol"] for event in trace.events for frame in event.get("stack", [])
            if frame["object"] == str(library)} == {None}


def test_a_program_keeps_its_names_when_it_is_gone_before_its_first_event_is_read(
        spawn, background, tmp_path):
    program = shutil.copy(CHAIN, tmp_path / "chain")
    shell = spawn("sh", "-c", f"{program} wait open; rm {program}")
    shell.stdout.readline()
    [pid] = open(f"/proc/{shell.pid}/task/{shell.pid}/children").read().split()
    run = background("trace", *OPENS, "-p", pid)
    assert_lines(release_unseen(run, shell).one(path="/absent/chain"))


def test_a_large_library_is_truncated_while_its_frames_are_named(tmp_path):
    library = build_library(tmp_path / "big.so", "".join(
        f'void f{i}(void) {{ access("/absent/big", 0); }}\n' for i in range(300)))
    os.truncate(library, 130 << 20)
    trace = ttop.trace("trace", "-g", "--failure", sys.executable, "-c", f"""
import ctypes, _ctypes, os, time
big = ctypes.CDLL("{library}")
for i in range(300):
    big[f"f{{i}}"]()
    time.sleep(0.3 if i == 0 else 0)
_ctypes.dlclose(big._handle)
os.truncate("{library}", 0)""")
    events = trace.where(path="/absent/big")
    assert len(events) == 300
    assert all(ttop.symbols(event)[1] in (f"f{i}", None) for i, event in enumerate(events))


@pytest.fixture
def twins(tmp_path):
    """Two programs of equal size and time, whose inner functions have different names."""
    programs = [build_chain(tmp_path / name, f"-DINNER={name}") for name in ("first", "other")]
    size = max(program.stat().st_size for program in programs)
    for program in programs:
        os.truncate(program, size)
        os.utime(program, (1e9, 1e9))
    return programs


def test_a_program_overwritten_with_equal_size_and_time(spawn, background, twins):
    first, other = twins
    shell = spawn("sh")
    run = background("trace", *OPENS, "-p", shell.pid)
    for count in 1, 2:
        obey(shell, f"{first} open wait; cp -p {other} {first}; echo")
        ttop.wait_until(lambda: count == sum(
            line.get("path") == "/absent/chain" for line in run.lines_so_far()), "the event")
        obey(shell, "")
    before, after = release(run, shell).where(path="/absent/chain")
    assert_chain(before, "first", "_start")
    assert_chain(after, "other", "_start")


def test_such_a_program_that_nobody_saw_in_time_gets_no_names(spawn, background, twins):
    """The sleep outlasts a tick of the clock that stamps files."""
    first, other = twins
    shell = spawn("sh", "-c", f"echo; read _; {first} open; sleep 0.1; cp -p {other} {first}")
    run, _ = attach(background, shell)
    assert_chain(release_unseen(run, shell).one(path="/absent/chain"), "open", None, end="no-file")


def test_a_running_program_keeps_its_names_when_it_is_renamed(spawn, background, tmp_path):
    program = build_chain(tmp_path / "chain", "-Wl,--build-id=none")
    process = spawn(program, "wait", "open", "wait")
    run, _ = attach(background, process)
    program.rename(tmp_path / "moved")
    process.stdin.write(b"\n")
    run.wait_for("/absent/chain")
    assert_lines(release(run, process).one(path="/absent/chain"))


def test_debug_sections_in_zstd_give_lines_or_the_reason(tmp_path):
    program = shutil.copy(CHAIN, tmp_path / "chain")
    if subprocess.run(["objcopy", "--compress-debug-sections=zstd", program]).returncode:
        pytest.skip("objcopy lacks zstd")
    trace = ttop.trace("trace", *OPENS, program, "open")
    event = trace.one(path="/absent/chain")
    assert_chain(event, "inner", "outer", "_start")
    if f"frames in {program} get no lines: its debug sections are compressed" not in trace.stderr:
        assert_lines(event)


def test_events_that_wait_for_unwind_tables_stay_whole_and_in_order(spawn, background, tmp_path):
    """Each library takes the addresses of the one before, and ttop meets them all at once."""
    count, source = 12, "int run(void) { for (int i = 0; i < 5; i++) NAME(); return 0; }"
    libraries = [
        build_library(tmp_path / f"{i}.so",
                      f'int NAME(void) {{ volatile char room[{16 * i + 1}]; room[0] = 0; '
                      f'return open("/absent/{i}", 0); }}' + source, f"-DNAME=step{i}")
        for i in range(count)]
    shell = spawn("sh", "-c", 'echo; read _; exec "$@"', "-", ttop.workload("symbols/loader"),
                  *libraries)
    run, _ = attach(background, shell)
    events = [e for e in release_unseen(run, shell).events if "/absent/" in e.get("path", "")]
    assert [e["path"] for e in events] == [f"/absent/{i // 5}" for i in range(5 * count)]
    for i, event in enumerate(events):
        assert_chain(event, f"step{i // 5}", "run", "main", "_start")


def test_generated_code_does_not_hold_tmp(spawn, background):
    process = spawn(ttop.workload("symbols/jit"))
    run, _ = attach(background, process)
    process.stdin.write(b"0\n")
    run.wait_for("[jit]")
    assert "/tmp" not in held_files(run)
    run.finish(signal.SIGTERM)
