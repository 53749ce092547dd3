"""The probe pane and its editor, by keys, with uprobes on a process of the test's own."""
import os
import re
import shutil

import pytest

from support import ttop
from support.probes import CALLS, VALUES, Server, listed, row
from support.stage import STAGE, Stage


@pytest.fixture
def server(spawn):
    return Server(spawn)


def open_uprobe_form(terminal):
    terminal.keys("a")
    if "[kprobe]" in terminal.wait_for("Kind "):
        terminal.keys("Right", "Right")


@pytest.mark.alone
def test_add_a_probe_by_picking(terminal, server):
    terminal.start("probe", "-p", server.pid, "-x", CALLS)
    terminal.keys("a")
    terminal.type("hndl")
    terminal.wait_for(re.compile(r"p:ttop_\w+/handle "))
    terminal.wait_for(f"Affects only pid {server.pid}")
    terminal.keys("Enter")
    terminal.wait_for(re.compile(r"request +struct request \*"))
    terminal.keys("Right")
    terminal.wait_for(re.compile(r"request->name +const char \*"))
    terminal.type("nam")
    terminal.keys("Tab")
    terminal.wait_for(re.compile(r"index +int"))
    terminal.keys("Down", "Enter")
    terminal.wait_for(row("on", "probe/handle", "uprobe"))
    server.do("handle", 3)
    terminal.wait_for(row("on", "probe/handle", "uprobe", "ttop", 3, 0))
    terminal.wait_for("name: first  index: 2")

    terminal.resize(120, 24)
    terminal.wait_for(re.compile(r"index: 2 +handle_all"))
    terminal.keys("Enter")
    terminal.wait_for("Callchain")
    terminal.keys("a")
    terminal.wait_for(re.compile(r"Function +handle_all"))
    terminal.keys("Enter")
    terminal.wait_for(row("on", "probe/handle_all"))
    mine = f"ttop_{terminal.pid}_*/*"
    assert len(listed(mine)) == 2
    terminal.quit()
    assert "no dynamic event" in ttop.run("probe", "-n", "--del", mine, status=1).stderr


def test_members_are_picked_and_several_probes_previewed(terminal, spawn):
    process = spawn(VALUES, "wait")
    terminal.start("probe", "-p", process.pid, "-x", VALUES)
    terminal.keys("a", *"weigh", "Enter", "Right")
    screen = terminal.wait_for(re.compile(r"sample->label +const unsigned char \*(?s:.*)Affects"))
    assert "has no member" not in screen
    terminal.keys("Space", "Right", *["Down"] * 4, "Space", "Enter")
    terminal.wait_for(row("on", "probe/weigh"))
    terminal.keys("a", *"count_*")
    terminal.wait_for("2 probes, from")
    terminal.keys("Enter", "Enter")
    terminal.wait_for(row("on", "probe/count_up"))
    process.stdin.write(b"\n")
    terminal.wait_for("mode: 0640  label: label")
    terminal.keys("a", "BTab", "BTab", *["Right"] * 4, "Enter", *"sched_waking")
    terminal.wait_for("comm:string pid:s32")


@pytest.mark.parametrize("alive", [True, False])
def test_a_frame_whose_file_was_replaced(terminal, spawn, tmp_path, alive):
    program = shutil.copy(CALLS, tmp_path / "app")
    server, other = Server(spawn, program), Server(spawn)
    terminal.start("probe", "-g", "-p", f"{server.pid},{other.pid}", "-x", program,
                   "-e", "handle index")
    terminal.resize(120, 24)
    terminal.wait_for(row("on", "probe/handle"))
    server.do("handle", 1)
    terminal.wait_for(re.compile(r"index: 0 +handle_all"))
    os.rename(shutil.copy(CALLS, tmp_path / "new"), program)
    if not alive:
        server.end()
    terminal.keys("Enter")
    terminal.wait_for("Callchain")
    terminal.keys("a")
    terminal.wait_for(f"/proc/{server.pid}/map_files/" if alive else "this frame's file is gone")


def test_keys_typed_ahead_of_the_lists_mean_the_same(terminal, server):
    terminal.start("probe", "-p", server.pid, "-x", CALLS)
    terminal.keys("a", *"hndl", "Enter", "Right", *"nam", "Tab", "Down", "Enter")
    terminal.wait_for(row("on", "probe/handle", "uprobe"))
    server.do("handle", 3)
    terminal.wait_for("name: first  index: 2")
    terminal.quit()


def test_a_refused_edit_keeps_the_text_and_the_old_probe(terminal, server):
    terminal.start("probe", "-p", server.pid, "-x", CALLS, "-e", "handle index")
    terminal.wait_for(row("on", "probe/handle"))
    terminal.keys("e")
    terminal.type("bad=%zz")
    terminal.keys("Enter")
    lines = terminal.wait_for("Invalid register name").splitlines()
    caret = next(n for n, line in enumerate(lines) if "^" in line)
    assert lines[caret - 1][lines[caret].index("^")] == "%"
    assert "index bad=%zz" in terminal.text()
    server.do("handle", 1)
    assert len(listed(f"ttop_{terminal.pid}_*/*")) == 1

    terminal.keys("BSpace", "BSpace")
    terminal.type("si:s32")
    terminal.keys("Enter")
    terminal.wait_gone("Edit a probe")
    server.do("handle", 2)
    terminal.wait_for("index: 1  bad: 1")
    assert re.search(r"handle +index: 0 +\w", terminal.text())
    assert len(listed(f"ttop_{terminal.pid}_*/*")) == 1


@pytest.mark.alone
def test_switch_inspect_save_delete_and_load(terminal, server, tmp_path):
    terminal.start("probe", "-p", server.pid, "-x", CALLS, "-e", "many h", "-e", "handle index")
    terminal.wait_for(row("on", "probe/handle"))
    terminal.keys("]", "x")
    terminal.wait_for(row("off", "probe/handle"))
    server.do("handle", 5)
    terminal.keys("x")
    terminal.wait_for(row("on", "probe/handle"))
    server.do("handle", 100)
    terminal.wait_for(row("on", "probe/handle", "uprobe", "ttop", 100))
    terminal.keys("H")
    terminal.wait_for("count 100  min 0  p50 49  p90 89  p99 98  max 99")
    terminal.keys("B", *"index", "Enter")
    terminal.wait_for("KEY, of 100")
    terminal.keys("Down")
    terminal.wait_for("count 1  min 1  p50 1 ")
    terminal.keys("Escape")
    terminal.wait_for("count 100  min 0")
    terminal.keys("l", "Enter")
    assert re.search("prefix +p", terminal.wait_for("field:s32 index;"))
    terminal.keys("Escape")
    terminal.wait_gone("field:s32")
    terminal.keys("W", "Enter")
    terminal.wait_for("saved 2")
    assert (tmp_path / "ttop.probes").read_text() == (
        f"ttop-probe-set 1\n{CALLS}:many h\n{CALLS}:handle index\n")
    terminal.keys("d")
    terminal.wait_gone("probe/handle")
    terminal.keys("L", "Enter")
    terminal.wait_for(row("on", "probe/handle"))


def test_time_a_function_and_keep_it(terminal, server):
    group = f"test_{os.getpid()}"
    terminal.start("probe", "-p", server.pid, "-x", CALLS)
    try:
        terminal.keys("a", "BTab", "BTab", "BTab")
        terminal.type(f"{group}/deep")
        terminal.keys("Tab", "Tab", "Tab")
        terminal.type("desc")
        terminal.wait_for(re.compile(r" descend"))
        terminal.keys("C-t")
        terminal.wait_for(row("on", f"{group}/deep", "timed"))
        server.do("descend", 2)
        terminal.wait_for(re.compile(r"deep +[\d.]+ m?s  ret: 3"))
        terminal.keys("K")
        terminal.wait_for(row("on", f"{group}/deep", "timed", "kept"))
        terminal.quit()
        assert [e["kind"] for e in listed(f"{group}/*")] == ["uprobe", "uretprobe"]
    finally:
        ttop.run("probe", "--del", f"{group}/*", status=None)


def test_a_strangers_probe_is_watched_and_deleted_after_a_question(terminal, server):
    name = f"test_{os.getpid()}/theirs"
    ttop.run("probe", "-x", CALLS, "--add", f"{name}=handle index")
    try:
        terminal.start("probe", "-p", server.pid)
        terminal.keys("l")
        terminal.wait_for(row("-", name, "uprobe", "other"))
        terminal.type(f"/{name}")
        terminal.keys("Enter", "x")
        terminal.wait_for(row("on", name))
        server.do("handle", 4)
        terminal.wait_for(row("on", name, "uprobe", "other", 4))
        terminal.keys("d")
        terminal.wait_for(f"{name} is not this run's")
        assert listed(name)
        terminal.keys("y")
        ttop.wait_until(lambda: not listed(name), "the deletion")
    finally:
        ttop.run("probe", "--del", name, status=None)


def test_a_long_path_is_offered_by_its_end(terminal, spawn, tmp_path):
    program = tmp_path / ("deep/" * 20) / "service"
    program.parent.mkdir(parents=True)
    shutil.copy(STAGE, program)
    terminal.start("probe", "-p", Stage(spawn, program=program).pid)
    terminal.wait_for("Press a")
    open_uprobe_form(terminal)
    terminal.wait_for(re.compile(r"…(/deep)+/service +in the target"))


def test_a_childs_program_is_offered_and_a_plain_file_is_not(terminal, tmp_path):
    shutil.copy("/bin/sleep", tmp_path / "zzworker")
    shutil.copy("/bin/sleep", tmp_path / "zzidle")
    (tmp_path / "zznotes").touch()
    terminal.start("trace", "-e", "execve", "sh", "-c", "zzworker 600; :",
                   env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    terminal.wait_for("zzworker/")
    terminal.keys("2")
    open_uprobe_form(terminal)
    terminal.wait_for(re.compile(r"/zzworker +in the target"))
    terminal.type("zz")
    assert "zznotes" not in terminal.wait_for(re.compile(r"/zzidle *│"))
    terminal.quit()


def test_a_kind_that_the_kernel_lacks_gives_the_reason(terminal, server):
    refusal = ttop.run("probe", "-p", server.pid, "--for", "1ms", "-e", "vfs_read", status=None)
    if "CONFIG_KPROBE_EVENTS" not in refusal.stderr:
        pytest.skip("this kernel has kprobes")
    terminal.start("probe", "-p", server.pid)
    terminal.wait_for("Press a")
    terminal.keys("a")
    terminal.wait_for("[uprobe]")
    terminal.wait_for(re.compile(r"calls +in the target"))
    terminal.keys("Left")
    assert "[kretprobe]" in terminal.wait_for("cannot use kprobes")
    for size in (1, 1), (20, 6), (30, 9), (200, 60), (80, 24):
        terminal.resize(*size)
        terminal.keys("Tab")
    terminal.wait_for("cannot use kprobes")
    terminal.quit()
