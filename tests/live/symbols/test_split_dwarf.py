"""Inlined calls come from .dwo files and .dwp packages as they do from the program itself."""
import shutil

import pytest

from support import ttop
from support.symbols import CHAIN, assert_chain, assert_lines, failure, split, tool

# The inlined call lies in several pieces, so that it needs a list of ranges.
SCATTERED = """
#include <fcntl.h>
volatile int sum;
static inline __attribute__((always_inline)) int attempt(int n)
{
    if (__builtin_expect(n > 0, 0))
        return sum += open("/absent/scattered", 0);
    return sum * n;
}
__attribute__((noinline)) static void scatter(int n) { sum++; sum += attempt(n); sum++; }
__attribute__((constructor)) void first(void) { scatter(sum + 1); sum++; }
"""
BUILDS = [("gcc", 5), ("gcc", 4), ("clang", 5), ("clang", 4)]


def build(directory, compiler, version, *flags):
    (directory / "scattered.c").write_text(SCATTERED)
    options = ["-O2", "-g", f"-gdwarf-{version}", *flags]
    tool(compiler, *options, "-c", CHAIN, "scattered.c", cwd=directory)
    if (compiler, version) == ("gcc", 5) and int(tool("gcc", "-dumpversion").split(b".")[0]) < 11:
        pytest.skip("this gcc leaves the range lists of DWARF 5 out of its .dwo files")
    tool(compiler, "-pthread", "chain.o", "scattered.o", "-o", "chain", cwd=directory)
    return directory / "chain"


def assert_inlined_calls(program):
    trace = ttop.trace("trace", "-g", "--failure", "-e", "openat", program, "open")
    assert_lines(trace.one(path="/absent/chain"))
    frames = [(f["symbol"], f["line"], f["inlined"])
              for f in trace.one(path="/absent/scattered")["stack"]
              if (f["file"] or "").endswith("scattered.c")]
    assert frames == [("attempt", 7, True), ("scatter", 10, False), ("first", 11, False)]


@pytest.mark.slow
@pytest.mark.parametrize("compiler, version", BUILDS)
def test_dwo_files_and_their_package(tmp_path, compiler, version):
    program = build(tmp_path, compiler, version, "-gsplit-dwarf")
    assert_inlined_calls(program)
    # The packer of binutils knows only DWARF 4, and LLVM's cannot read GCC's DWARF 5.
    if (compiler, version) == ("gcc", 5):
        return
    if version == 5 and int(tool("clang", "-dumpversion").split(b".")[0]) < 13:
        pytest.skip("this llvm-dwp knows only DWARF 4")
    units = list(tmp_path.glob("*.dwo"))
    tool("dwp" if version == 4 else "llvm-dwp", "-o", f"{program}.dwp", *units)
    for unit in units:
        unit.unlink()
    assert_inlined_calls(program)


def test_dwo_files_beside_a_moved_program_with_a_debug_file(tmp_path):
    (tmp_path / "built").mkdir()
    program = build(tmp_path / "built", "gcc", 5, "-gsplit-dwarf")
    split(program, tmp_path / "built/chain.debug")
    assert_inlined_calls(shutil.move(tmp_path / "built", tmp_path / "moved") / "chain")


def test_a_dwo_file_of_another_build_is_not_used(tmp_path):
    program = build(tmp_path, "gcc", 5, "-gsplit-dwarf")
    tool("gcc", "-O2", "-g", "-gsplit-dwarf", "-Dmiddle=impostor", "-c", CHAIN, cwd=tmp_path)
    event = failure(program, "open")
    assert_chain(event, "inner", "outer", "main")
    assert not {"middle", "impostor"} & set(ttop.symbols(event))
