"""Whole callchains from C programs, however they were built."""
import pytest

from support import ttop
from support.symbols import (OPENS, assert_chain, assert_lines, attach, build_chain, failure,
                             frame_of, release, release_unseen, tool, x86_only)
from support.syscalls import needs_bpf

CHAIN = ttop.workload("symbols/chain")
# Functions then call without a frame, which their instructions do not tell from never returning.
FRAMELESS = "-mpreferred-stack-boundary=3"
NO_TABLES = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
without_frame_pointers = pytest.mark.skipif(
    ttop.ON_ARM64, reason="the C library's frame pointer leads past code that has none")


@pytest.mark.parametrize("compiler,flags", [
    ("gcc", []),
    ("gcc", ["-no-pie", "-gdwarf-4", "-gz"]),
    ("gcc", ["-static"]),
    ("gcc", ["-static-pie"]),
    ("gcc", NO_TABLES),
    ("gcc", ["-flto"]),
    ("clang", ["-fuse-ld=lld"]),
    pytest.param("gcc", ["-m32"], marks=[x86_only, needs_bpf]),
    pytest.param("gcc", ["-m32", "-static"], marks=[x86_only, needs_bpf]),
    pytest.param("gcc", ["-mbranch-protection=standard"], marks=pytest.mark.arm64),
    pytest.param("clang", ["-mbranch-protection=pac-ret+leaf+b-key"], marks=pytest.mark.arm64),
], ids=lambda value: "".join(value))
def test_every_frame_of_a_process_that_is_gone(tmp_path, compiler, flags):
    program = build_chain(tmp_path / "chain", *flags, compiler=compiler)
    event = failure(program, "open")
    assert_chain(event, "inner", "outer", "main", "_start")
    assert_lines(event)
    assert event["stack"][-1]["object"] == str(program)


def test_a_stripped_program_is_whole_and_gets_no_wrong_names(tmp_path):
    program = build_chain(tmp_path / "chain", "-s")
    event = failure(program, "open")
    assert_chain(event, "open", "__libc_start_main")
    assert [f["symbol"] for f in event["stack"] if f["object"] == str(program)] == [None] * 4


def test_a_program_without_section_headers(tmp_path):
    program = build_chain(tmp_path / "chain")
    with open(program, "r+b") as file:
        for offset, size in (0x28, 8), (0x3c, 4):
            file.seek(offset)
            file.write(bytes(size))
    assert_chain(failure(program, "open"), "open", None, None, None, "__libc_start_main", None)


@pytest.mark.parametrize("directives", [".cfi_undefined 30000000", ".cfi_remember_state;" * 100],
                         ids=["register", "states"])
@without_frame_pointers
def test_an_entry_that_would_exhaust_memory_costs_no_other_function(tmp_path, directives):
    (tmp_path / "greedy.s").write_text(f".text; .cfi_startproc; {directives}; nop; .cfi_endproc\n")
    program = build_chain(tmp_path / "chain", "-Wa,--noexecstack", tmp_path / "greedy.s", FRAMELESS)
    assert_chain(failure(program, "open"), "open", "inner", "outer", "main", "_start")


def test_frame_pointers_serve_where_there_are_no_tables(tmp_path):
    program = build_chain(tmp_path / "chain", "-g0", "-fno-omit-frame-pointer", *NO_TABLES)
    assert_chain(failure(program, "open"), "inner", "outer", "main", "_start")


@without_frame_pointers
def test_code_without_tables_or_frame_pointers_says_so(tmp_path):
    event = failure(build_chain(tmp_path / "chain", "-g0", *NO_TABLES, FRAMELESS), "open")
    assert_chain(event, "open", "inner", end="no-unwind-info")


@without_frame_pointers
@pytest.mark.skipif(not ttop.built_with("CAPSTONE"), reason="no capstone")
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_instructions_serve_where_there_is_neither(tmp_path, compiler):
    program = build_chain(tmp_path / "chain", "-g0", *NO_TABLES, compiler=compiler)
    event = failure(program, "recurse", 3)
    assert_chain(event, "inner", "outer", *["recurse"] * 3, "main", "_start")


@needs_bpf
def test_a_large_array():
    assert_chain(failure(CHAIN, "array", 32768), "inner", "with_array", "main", "_start")


def test_an_array_larger_than_a_record_says_so():
    assert_chain(failure(CHAIN, "array", 100000), "inner", "with_array", end="stack-too-large")


def test_deep_recursion_is_whole_or_names_the_option():
    whole = failure(CHAIN, "recurse", 300, options=[*OPENS, "--max-stack", 400])
    assert ttop.symbols(whole).count("recurse") == 300
    assert_chain(whole, "inner", "main", "_start")
    assert_chain(failure(CHAIN, "recurse", 300), "inner", "recurse", end="max-stack")
    assert "--max-stack" in ttop.run("trace", "-b", *OPENS, CHAIN, "recurse", 300).stdout


def test_a_thread():
    assert_chain(failure(CHAIN, "thread"), "inner", "outer", "in_thread")


def test_a_signal_handler():
    assert_chain(failure(CHAIN, "signal"), "inner", "handler", "interrupted", "main", "_start")


def test_a_signal_in_a_function_without_a_frame():
    event = failure(CHAIN, "leaf")
    names = ttop.symbols(event)
    handler, trampoline, *rest = names[names.index("last_handler"):]
    assert rest[:3] == ["leaf", "fault_in_leaf", "main"] and event["stack_end"] == "complete"
    assert not ttop.ON_ARM64 or trampoline == "__kernel_rt_sigreturn"


@x86_only
@pytest.mark.parametrize("handler", ["signal", "siginfo"])
@pytest.mark.parametrize("alive", [True, pytest.param(False, marks=needs_bpf)],
                         ids=["alive", "gone"])
def test_a_32_bit_signal_handler_and_vdso(spawn, background, tmp_path, handler, alive):
    program = build_chain(tmp_path / "chain", "-m32")
    shell = spawn("sh", "-c", f"echo; read _; exec {program} {handler} wait")
    run, _ = attach(background, shell)
    if alive:
        shell.stdin.write(b"\n")
        run.wait_for("/absent/chain")
        trace = release(run, shell)
    else:
        trace = release_unseen(run, shell)
    event = trace.one(path="/absent/chain")
    assert_chain(event, "inner", "handler", "interrupted", "main", "_start")
    assert event["stack"][0]["object"] == "[vdso]"
    assert event["stack"][0]["symbol"] == ("__kernel_vsyscall" if alive else None)


def test_the_vdso():
    trace = ttop.trace("trace", "-g", "--failure", "-e", "clock_gettime", CHAIN, "vdso")
    event = trace.one(errno="EINVAL")
    assert event["stack"][0]["object"] == "[vdso]"
    assert_chain(event, "ask_time", "main", "_start")


def test_libraries_that_take_each_others_place(tmp_path):
    names = ["first", "other", "first"]
    for name in set(names):
        source = ("#include <fcntl.h>\n"
                  f'int {name}(void) {{ return open("/absent/plugin", 0) + 1; }}\n'
                  f"int run(void) {{ return {name}() + 1; }}")
        tool("gcc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / f"{name}.so",
             input=source.encode())
    trace = ttop.trace("trace", *OPENS, ttop.workload("symbols/loader"),
                       *[tmp_path / f"{name}.so" for name in names])
    events = trace.where(path="/absent/plugin")
    frames = [frame_of(event, name) for event, name in zip(events, names)]
    assert [frame["object"] for frame in frames] == [str(tmp_path / f"{n}.so") for n in names]
    assert len({frame["addr"] for frame in frames}) == 1
    assert {event["stack_end"] for event in events} == {"complete"}


def test_control_characters_in_a_symbol_are_escaped(tmp_path):
    program = build_chain(tmp_path / "chain", "-g0")
    tool("objcopy", "--redefine-sym", "inner=in\x1b[2J\rner", program)
    text = ttop.run("trace", "-b", *OPENS, program, "open").stdout
    assert "[2J" in text and "\x1b" not in text and "\r" not in text
