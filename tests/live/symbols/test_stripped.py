"""The frames of a program without symbols group by function."""
import re
import shutil

import pytest

from support import ttop
from support.symbols import tool, x86_only
from support.syscalls import needs_bpf

SOURCE = b"""
#include <unistd.h>
volatile int sum;
__attribute__((noinline)) void thrice(void)
{
    sum += access("/absent/1", 0), sum += access("/absent/2", 0), sum += access("/absent/3", 0);
}
__attribute__((noinline)) void once(void) { sum += access("/absent/4", 0); }
int main(void) { thrice(), once(), thrice(); return 0; }
"""
ABSENT = ["-g", "--failure", "--filter", "path~/absent/*"]


def build(directory, *flags):
    """The stripped program, and its functions' names as ttop should give them."""
    whole, program = directory / "whole", directory / "app"
    tool("gcc", "-O2", *flags, "-xc", "-", "-o", whole, input=SOURCE)
    shutil.copy(whole, program)
    tool("strip", program)
    listing = tool("objdump", "-dF", whole).decode()
    offsets = re.findall(r"^\w+ <(\w+)> \(File Offset: (\w+)\):", listing, re.M)
    return program, {name: f"app+{offset}" for name, offset in offsets}


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-static"],
                                   pytest.param(["-m32"], marks=[x86_only, needs_bpf])], ids=str)
def test_folded_stacks_have_one_frame_for_a_function(tmp_path, flags):
    program, names = build(tmp_path, *flags)
    folded = ttop.run("trace", *ABSENT, "--folded", program).stdout
    counts = {name: int(line.split()[-1]) for line in folded.splitlines()
              for name in ("thrice", "once") if f";{names['main']};{names[name]};" in line}
    assert counts == {"thrice": 6, "once": 1}, folded


@pytest.mark.parametrize("linking", ["-pie", "-static"])
def test_callers_group_by_function_also_in_a_recording(tmp_path, linking):
    program, names = build(tmp_path, linking)
    recording = tmp_path / "recording"
    live = ttop.trace("trace", *ABSENT, "--by", "caller", "-w", recording, program)
    for trace in live, ttop.trace("trace", "-r", recording, "--by", "caller"):
        assert [(group["caller"], group["caller_function"], group["count"])
                for group in trace.where(type="group")] == [
            ("app", names["thrice"], 6), ("app", names["once"], 1)]
    chosen = ttop.trace("trace", "-r", recording, "--filter", f"caller={names['once']}")
    assert [event["path"] for event in chosen.where(type="syscall")] == ["/absent/4"]
