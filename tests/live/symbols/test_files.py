"""Names come from the very file that was mapped, and from its debug files."""
import os
import shutil
import socket
import subprocess

import pytest

from support import ttop
from support.stage import Stage
from support.symbols import (OPENS, assert_chain, assert_lines, attach, build_chain, debuginfod,
                             failure, frame_of, release, release_unseen, split, tool)

CHAIN = ttop.workload("symbols/chain")


@pytest.fixture
def program(tmp_path):
    return shutil.copy(CHAIN, tmp_path / "chain")


@pytest.fixture(scope="module")
def impostor(tmp_path_factory):
    """The same program, with another name for inner()."""
    return build_chain(tmp_path_factory.mktemp("impostor") / "chain", "-DINNER=impostor")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_linked_debug_file_is_used_only_if_it_matches(tmp_path, impostor, build_id):
    program = build_chain(tmp_path / "chain", f"-Wl,--build-id={build_id}")
    split(program, tmp_path / "chain.debug")
    assert_lines(failure(program, "open"))
    tool("objcopy", "--only-keep-debug", impostor, tmp_path / "chain.debug")
    assert not {"inner", "impostor"} & set(ttop.symbols(failure(program, "open")))


def test_debug_information_shared_by_dwz(tmp_path):
    program = build_chain(tmp_path / "chain")
    twin = shutil.copy(program, tmp_path / "twin")
    tool("dwz", "-m", tmp_path / "common", program, twin)
    assert_lines(failure(program, "open"))
    os.unlink(tmp_path / "common")
    os.mkfifo(tmp_path / "common")
    assert_chain(failure(program, "open"), "inner", "outer", "_start")


def test_a_fifo_in_place_of_the_debug_file(tmp_path, program):
    split(program, tmp_path / "chain.debug")
    os.unlink(tmp_path / "chain.debug")
    os.mkfifo(tmp_path / "chain.debug")
    assert_chain(failure(program, "open"), "open", None, "__libc_start_main")


def test_a_fifo_in_place_of_split_dwarf(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # gcc 10 leaves the .dwo file there
    program = build_chain(tmp_path / "chain", "-gsplit-dwarf")
    [unit] = tmp_path.glob("*.dwo")
    unit.unlink()
    os.mkfifo(unit)
    assert_chain(failure(program, "open"), "inner", "outer", "_start")


def test_a_line_table_out_of_all_proportion_costs_only_lines(tmp_path):
    """It is the sound one, with 30 million more rows at its end that compress to nothing."""
    program = build_chain(tmp_path / "chain")
    tool("objcopy", f"--dump-section=.debug_line={tmp_path}/lines", program)
    table = (tmp_path / "lines").read_bytes()[4:] + b"\x01" * 30_000_000
    (tmp_path / "lines").write_bytes(len(table).to_bytes(4, "little") + table)
    tool("objcopy", f"--update-section=.debug_line={tmp_path}/lines", program)
    tool("objcopy", "--compress-debug-sections", program)
    event = failure(program, "open")
    assert_chain(event, "inner", "middle", "outer", "_start")
    assert [frame_of(event, name)["line"] for name in ("inner", "middle", "outer")] == [None] * 3


@pytest.mark.skipif(not ttop.built_with("lzma"), reason="built without liblzma")
def test_minidebuginfo(tmp_path, program):
    split(program, tmp_path / "mini", link=False)
    tool("objcopy", "--strip-debug", tmp_path / "mini")
    tool("xz", tmp_path / "mini")
    tool("objcopy", f"--add-section=.gnu_debugdata={tmp_path}/mini.xz", program)
    assert_chain(failure(program, "open"), "inner", "outer", "main", "_start")


@pytest.mark.parametrize("replaced", [False, True])
def test_a_program_removed_or_upgraded_before_attaching(spawn, background, program, impostor,
                                                        replaced):
    process = spawn(program, "wait", "open", "wait")
    process.stdout.readline()
    os.unlink(program)
    if replaced:
        shutil.copy(impostor, program)
    run = background("trace", *OPENS, "-p", process.pid)
    event = release(run, process, b"\n\n").one(path="/absent/chain")
    assert_lines(event)
    assert_chain(event, "inner", "_start")


def test_a_program_overwritten_between_two_runs(spawn, background, program, impostor):
    shell = spawn("sh", "-c", f"echo; read _; {program} open; echo; read _; {program} open")
    run, _ = attach(background, shell)
    shell.stdin.write(b"\n")
    shell.stdout.readline()
    run.wait_for('"inner"')
    shutil.copyfile(impostor, program)
    first, second = release(run, shell).where(path="/absent/chain")
    assert_chain(first, "inner", "_start")
    assert_chain(second, "impostor", "_start")


@pytest.mark.parametrize("change", ["rm chain", "sleep 0.1"], ids=["replaced", "overwritten"])
def test_a_program_changed_before_anyone_looked_gets_no_names(spawn, background, tmp_path, program,
                                                              impostor, change):
    """The sleep outlasts a tick of the clock that stamps files."""
    shell = spawn("sh", "-c", f"echo; read _; ./chain open; {change}; cp {impostor} chain",
                  cwd=tmp_path)
    run, _ = attach(background, shell)
    assert_chain(release_unseen(run, shell).one(path="/absent/chain"), "open", None, end="no-file")


@pytest.mark.parametrize("mount", [
    "mount -t tmpfs none app && cp image/chain app",
    "mount -t overlay -o lowerdir=image:empty none app",
], ids=["tmpfs", "overlay"])
def test_a_container_has_its_own_file_at_the_path(spawn, background, tmp_path, impostor, mount):
    for name in "app", "image", "empty":
        (tmp_path / name).mkdir()
    shutil.copy(impostor, tmp_path / "app/chain")
    shutil.copy(CHAIN, tmp_path / "image/chain")
    shell = spawn("unshare", "-m", "sh", "-c",
                  f"{mount} && echo && read _ && app/chain open; read _", cwd=tmp_path)
    if subprocess.run(["unshare", "-m", "sh", "-c", mount], cwd=tmp_path).returncode:
        pytest.skip(f"this machine refuses: {mount}")
    run, _ = attach(background, shell)
    shell.stdin.write(b"\n")
    run.wait_for("/absent/chain")
    assert_lines(release(run, shell).one(path="/absent/chain"))


@pytest.fixture
def server(tmp_path, program):
    """A debuginfod on the loopback that has the stripped program's debug file."""
    split(program, tmp_path / "served", link=False)
    with debuginfod(tmp_path / "cache", tmp_path / "served") as listener:
        yield listener


def test_debuginfod_is_not_asked_unless_wanted(program, server):
    assert "inner" not in ttop.symbols(failure(program, "open", env=server.env))
    assert server.asked == []


def test_debuginfod_reports_progress_and_gives_lines(spawn, background, program, server):
    process = spawn(program, "wait", "open", "wait")
    process.stdout.readline()
    run = background("trace", "--debuginfod", *OPENS, "-p", process.pid, env=server.env)
    process.stdin.write(b"\n")
    ttop.wait_until(lambda: "so far" in run.err.read_text(), "a progress notice")
    server.gate.set()
    trace = release(run, process)
    assert_lines(trace.one(path="/absent/chain"))
    assert f"debuginfod: {program}: done" in trace.stderr


@pytest.mark.slow
def test_a_silent_debuginfod_is_no_progress(tmp_path, program):
    split(program, tmp_path / "withheld", link=False)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        trace = ttop.trace("trace", "--debuginfod", *OPENS, program, "open", env={
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache"),
            "DEBUGINFOD_TIMEOUT": "2", "DEBUGINFOD_RETRY_LIMIT": "0"})
    assert "asking" in trace.stderr and "so far" not in trace.stderr
    assert_chain(trace.one(path="/absent/chain"), "open", None, "__libc_start_main")


def test_debuginfod_without_a_server_says_what_to_set(program):
    trace = ttop.trace("trace", "--debuginfod", *OPENS, program, "open", env={})
    assert trace.stderr.count("DEBUGINFOD_URLS,") == 1
    assert_lines(trace.one(path="/absent/chain"))


def test_a_program_in_a_memfd_has_its_own_name(spawn, background):
    script = ("import os, sys; fd = os.memfd_create('payload', 0);"
              "os.write(fd, open(sys.argv[1], 'rb').read()); os.execve(fd, sys.argv[1:], {})")
    stage = Stage(spawn, "/usr/bin/python3", "-I", "-S", "-c", script)
    run = background("trace", "-g", "--failure", "-p", stage.pid)
    stage.tell("open /absent/memfd")
    run.wait_for("/absent/memfd")
    stage.process.stdin.close()
    assert ("main", "/memfd:payload") in [
        (frame["symbol"], frame["object"])
        for frame in run.finish().one(path="/absent/memfd")["stack"]]
