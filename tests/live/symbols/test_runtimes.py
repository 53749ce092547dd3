"""C++, Rust, Go, and code that is generated at run time."""
import os
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.symbols import (OPENS, assert_chain, assert_lines, attach, failure, frame_of, line_of,
                             release, tool)

PROGRAMS = Path(__file__).resolve().parent / "programs"
JIT = ttop.workload("symbols/jit")
demangling = pytest.mark.skipif(not ttop.built_with("iberty"), reason="built without libiberty")


@demangling
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cplusplus(tmp_path, compiler):
    source, long_name = PROGRAMS / "failing.cc", "n" * 4096
    tool(compiler, "-O2", "-g", f"-DLONG_NAME={long_name}", source, "-o", tmp_path / "failing")
    event = failure(tmp_path / "failing", path="/absent/c++")
    assert_chain(event, "store::Shelf<int>::reach", "store::Shelf<int>::fetch",
                 f"store::{long_name}", "main", "_start")
    assert frame_of(event, "store::Shelf<int>::fetch")["line"] == line_of("fetch", source)


@demangling
@pytest.mark.parametrize("flags,name", [
    ([], "failing::store::Shelf::fetch"),
    (["-Csymbol-mangling-version=v0"], "<failing::store::Shelf>::fetch"),
], ids=["default", "v0"])
def test_rust(tmp_path, flags, name):
    if flags and b"symbol-mangling-version" not in tool("rustc", "-Chelp"):
        pytest.skip("this rustc has only its legacy mangling")
    source = PROGRAMS / "failing.rs"
    tool("rustc", "-O", "-g", *flags, source, "-o", tmp_path / "failing")
    event = failure(tmp_path / "failing", path="/absent/rust")
    # Newer compilers mangle by v0 unasked.
    [fetch] = [f for f in event["stack"] if f["symbol"] in (name, "<failing::store::Shelf>::fetch")]
    assert (fetch["file"], fetch["line"]) == (str(source), line_of("fetch", source))
    assert_chain(event, fetch["symbol"], "failing::main", "_start")


@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w"], ["-ldflags=-s -w", "-buildmode=pie"]],
                         ids=["whole", "stripped", "stripped-pie"])
def test_go(tmp_path, flags):
    source = PROGRAMS / "failing.go"
    tool("go", "build", *flags, "-o", tmp_path / "failing", source,
         env={**os.environ, "GOCACHE": str(ttop.BUILD / "tests/go-cache"), "CGO_ENABLED": "0"})
    event = failure(tmp_path / "failing", path="/absent/go")
    assert_chain(event, "os.OpenFile", "os.Open", "main.inner", "runtime.goexit")
    assert_lines(event, source, prefix="main.")


@pytest.fixture
def perf_map():
    """perf_map(PID) is the path of that process's map, which is removed afterwards."""
    paths = []
    yield lambda pid: paths.append(Path(f"/tmp/perf-{pid}.map")) or paths[-1]
    for path in paths:
        path.unlink(missing_ok=True)


def generated(event):
    return [frame["symbol"] for frame in event["stack"] if frame["object"] == "[jit]"]


def test_node(tmp_path, perf_map):
    tool("node", "--version")
    script = "function lookFor() { require('fs').existsSync('/absent/node'); } lookFor()"
    event = failure("node", "--perf-basic-prof", "--interpreted-frames-native-stack", "-e", script,
                    path="/absent/node", options=["-g", "--failure"], cwd=tmp_path)
    perf_map(event["pid"])
    assert any("lookFor" in (name or "") for name in generated(event)), event["stack"]
    assert_chain(event, "__libc_start_main", "_start")


def test_node_without_its_flag_is_told_of_it():
    tool("node", "--version")
    script = "for (let i = 0; i < 50000; i++) if (!(i % 5000)) require('fs').existsSync('/absent')"
    trace = ttop.trace("trace", "-g", "--failure", "node", "-e", script)
    assert trace.stderr.count("node with --perf-basic-prof") == 1


def test_a_perf_map_with_bad_and_late_lines(spawn, background, perf_map):
    process = spawn(JIT)
    run, line = attach(background, process)
    code, path = int(line, 16), perf_map(process.pid)
    path.write_bytes(b"nonsense\n\xff\x00 1 x\n10\n" + b"f" * 40 + b" 8 overflow\n" +
                     f"{code:x} 40 replaced\n{code:x} 40 bare name\n"
                     f"{code + 0x40:#x} 0x40 prefixed\n{code + 0x80:x} 40 half a li".encode())
    process.stdin.write(b"0\n1\n2\n")
    ttop.wait_until(lambda: run.out.read_text().count("/absent/jit") >= 6, "three calls")
    with open(path, "a") as file:
        file.write("ne\n")

    def call_again():
        process.stdin.write(b"2\n")
        return "half a line" in run.out.read_text()

    ttop.wait_until(call_again, "the late name")
    events = release(run, process, b"").where(path="/absent/jit")
    assert [generated(e) for e in events[:3]] == [["bare name"], ["prefixed"], [None]]
    assert_chain(events[-1], "called_back", "half a line", "main", "_start")


def make_huge(path, text):
    with open(path, "w") as file:
        file.truncate(1 << 40)
        file.seek(1 << 40)
        file.write("\n" + text)


def make_link(path, text):
    target = path.with_suffix(".target")
    target.write_text(text)
    path.symlink_to(target)


def make_foreign(path, text):
    path.write_text(text)
    os.chown(path, 12345, 12345)


@pytest.mark.parametrize("make,name", [
    (lambda path, text: os.mkfifo(path), None),
    (make_link, None),
    (make_foreign, None),
    (make_huge, "listed"),
], ids=["fifo", "link", "foreign", "huge"])
def test_a_strange_perf_map(spawn, background, perf_map, make, name):
    process = spawn(JIT)
    run, line = attach(background, process)
    path = perf_map(process.pid)
    try:
        make(path, f"{int(line, 16):x} 40 listed\n")
        event = release(run, process, b"0\n").one(path="/absent/jit")
    finally:
        path.with_suffix(".target").unlink(missing_ok=True)
    assert generated(event) == [name]
    assert_chain(event, "called_back", "main", "_start")


def test_a_perf_map_under_a_containers_own_pid(spawn, background):
    unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("namespaces are not allowed here")
    with open(JIT, "rb") as program:
        fd = program.fileno()
        outside = spawn(*unshare, "sh", "-c", f"mount -t tmpfs none /tmp && exec /dev/fd/{fd}",
                        pass_fds=[fd])
    code = int(outside.stdout.readline(), 16)
    pid = int(Path(f"/proc/{outside.pid}/task/{outside.pid}/children").read_text())
    Path(f"/proc/{pid}/root/tmp/perf-1.map").write_text(f"{code:x} 40 contained\n")
    run = background("trace", *OPENS, "-p", pid)
    assert generated(release(run, outside, b"0\n").one(path="/absent/jit")) == ["contained"]
