"""The kernel's frames: symbols, modules, lines, and hidden addresses."""
import os
from pathlib import Path

import pytest

from support import ttop
from support.symbols import frame_of, tool
from support.vmlinux import fake_vmlinux

# The guest's root is served by the 9p module.
IN_MODULE = "v9fs_file_open"


def trace_opening():
    return ttop.trace("ftrace", "-g", "-T", IN_MODULE, "true")


@pytest.fixture
def boot():
    tool("mount", "-t", "tmpfs", "none", "/boot")
    yield Path("/boot")
    tool("umount", "-l", "/boot")


def test_symbols_modules_and_lines(tmp_path, boot):
    fake_vmlinux(tmp_path, "do_dentry_open", boot / f"vmlinux-{os.uname().release}",
                 ".rept 4096; nop; .endr\n")
    event = trace_opening().where(type="function")[0]
    in_module, in_core = frame_of(event, IN_MODULE), frame_of(event, "do_dentry_open")
    assert (in_module["object"], in_module["kernel"], in_module["file"]) == ("[9p]", True, None)
    assert (in_core["object"], in_core["file"], in_core["line"]) == (
        "[kernel]", str(tmp_path / "kernel.s"), 3)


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
