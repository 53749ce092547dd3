"""Java's frames. tests/matrix/test_java_versions.py has other versions and flags."""
import subprocess

import pytest

from support import java, ttop
from support.symbols import OPENS, assert_chain, attach, build_library, release, release_unseen

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return java.compile_programs(tmp_path_factory.mktemp("classes"))


def test_frames_equal_javas_own(spawn, background, classes):
    # With -Xbatch a thread waits for the compiler, so the load of the machine changes nothing.
    traced = java.Traced(spawn, background, *java.command(classes, *java.CASES, flags=["-Xbatch"]))
    traced.finish()
    for case in java.CASES:
        # The perf engine copies too little of so deep a stack.
        if case != "recursion" or ttop.built_with("bpf"):
            java.check_case(traced, case)
    java.check_inlining(traced)


def test_samples_begin_at_any_instruction(spawn, background, classes):
    flags = ["-XX:-Inline", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Busy::c"]
    java.check_samples(java.busy_samples(spawn, background, classes, flags=flags), share=0.7)


def test_attaching_callers_and_a_recording(spawn, background, classes, tmp_path):
    process = spawn(*java.command(classes, "idle", "cold"))
    process.stdout.readline()
    run = background("trace", *OPENS, "-w", tmp_path / "java.ttop", "-p", process.pid)
    process.stdin.write(b"\n")
    path, *frames = process.stdout.readline().decode().strip().split("\t")
    run.wait_for(path)
    event = release(run, process).one(path=path)
    assert java.java_frames(event) == [java.parse_frame(frame) for frame in frames]
    assert ttop.trace("trace", "-r", tmp_path / "java.ttop").one(path=path) == event
    assert "Stacks.fail" in ttop.run("trace", "-r", tmp_path / "java.ttop", "--by", "caller").stdout


@pytest.mark.parametrize("source", [["faults"], ["probe", "-e", "syscalls:sys_enter_openat"]],
                         ids=["faults", "probe"])
def test_other_sources(spawn, background, classes, source):
    process = spawn(*java.command(classes, "idle", "cold"))
    process.stdout.readline()
    run = background(*source, "-g", "-p", process.pid)
    process.stdin.write(b"\n")
    _, *frames = process.stdout.readline().decode().strip().split("\t")
    run.wait_for('"Stacks.fail"')
    callers = [java.parse_frame(frame) for frame in frames[5:]]
    found = [java.java_frames(e) for e in release(run, process).events
             if e.get("stack_end") == "complete" and "Stacks.fail" in ttop.symbols(e)]
    assert found and all(frames[-len(callers):] == callers for frames in found)


def test_a_jvm_that_has_ended_unseen(spawn, background, classes):
    process = spawn(*java.command(classes, "idle", "die"), stderr=subprocess.DEVNULL)
    run, _ = attach(background, process)
    event = release_unseen(run, process).one(path="/absent/die")
    assert_chain(event, "handleOpen", end="code-gone")
    assert java.java_frames(event) == [(None, None, None)]


def test_another_kind_of_jvm_gets_native_frames_and_one_notice(spawn, background, tmp_path):
    library = build_library(tmp_path / "libjvm.so", "int JNI_CreateJavaVM() { return -1; }")
    process = spawn(ttop.workload("symbols/jit"), env={"LD_PRELOAD": str(library)})
    run, _ = attach(background, process)
    process.stdin.write(b"0\n1\n")
    ttop.wait_until(lambda: run.out.read_text().count('"path":"/absent/jit"') == 2, "both calls")
    trace = release(run, process, b"")
    for event in trace.where(path="/absent/jit"):
        assert_chain(event, "called_back", "main")
        assert not java.java_frames(event)
    assert trace.stderr.count(f"no Java frames for {library}: it is no 64-bit HotSpot") == 1
