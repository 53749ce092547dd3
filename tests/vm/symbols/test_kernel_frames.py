"""The kernel's frames: symbols, modules, lines, and hidden addresses."""
import os
import struct
from pathlib import Path

import pytest

from support import ttop
from support.symbols import frame_of, tool

# The guest's root is served by the 9p module.
IN_MODULE = "v9fs_file_open"


def trace_opening():
    return ttop.trace("ftrace", "-g", "-T", IN_MODULE, "true")


def kernel_address(name):
    return int(tool("grep", "-m1", f" {name}$", "/proc/kallsyms").split()[0], 16)


def kernel_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    start = notes.index(struct.pack("III4s", 4, 20, 3, b"GNU")) + 16
    return notes[start:start + 20].hex()


@pytest.fixture
def boot():
    tool("mount", "-t", "tmpfs", "none", "/boot")
    yield Path("/boot")
    tool("umount", "-l", "/boot")


def test_symbols_modules_and_lines(tmp_path, boot):
    """The vmlinux stands in for the real one: it gives do_dentry_open a line, at another base."""
    offset = kernel_address("do_dentry_open") - kernel_address("_stext")
    (tmp_path / "open.s").write_text(f".text\n.skip {offset}\n.rept 4096; nop; .endr\n")
    tool("as", "-g", tmp_path / "open.s", "-o", tmp_path / "open.o")
    tool("ld", "-e0", f"--build-id=0x{kernel_build_id()}", tmp_path / "open.o",
         "-o", boot / f"vmlinux-{os.uname().release}")
    event = trace_opening().where(type="function")[0]
    in_module, in_core = frame_of(event, IN_MODULE), frame_of(event, "do_dentry_open")
    assert (in_module["object"], in_module["kernel"], in_module["file"]) == ("[9p]", True, None)
    assert (in_core["object"], in_core["file"], in_core["line"]) == (
        "[kernel]", str(tmp_path / "open.s"), 3)


@pytest.mark.kernel("6.12")
def test_hidden_addresses_get_one_notice():
    setting = Path("/proc/sys/kernel/kptr_restrict")
    before = setting.read_text()
    setting.write_text("2")
    try:
        trace = trace_opening()
    finally:
        setting.write_text(before)
    frames = [frame for event in trace.where(type="function") for frame in event["stack"]]
    assert frames and all(f["symbol"] is None and int(f["addr"], 16) for f in frames)
    assert trace.stderr.count("kptr_restrict") == 1
