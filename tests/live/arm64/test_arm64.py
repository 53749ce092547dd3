"""What only arm64 has: its registers, the link register, tagged pointers and 32-bit Arm code."""
import signal

import pytest

from support import faults, ttop
from support.probes import args_of, compile_c
from support.symbols import assert_chain, tool
from support.syscalls import both_engines, process_state, trace_alive

pytestmark = pytest.mark.arm64


def assemble(directory, body, main="int main(void) { code(); return 0; }", *flags):
    """A program whose main() calls code(), which is `body`."""
    return compile_c(directory, {
        "code.s": f".globl code; .type code, %function; code: {body}; .size code, . - code\n",
        "main.c": f"long code(); {main}"}, "-g", "-Wa,--noexecstack", *flags)


def with_table(body):
    return f".cfi_startproc; {body}; .cfi_endproc"


@pytest.mark.parametrize("options", [["-g"], []])
def test_every_register_of_a_fault(tmp_path, options):
    marks = {f"x{n}": 0x100 + n for n in range(30)}
    moves = "; ".join(f"mov {name}, #{value}" for name, value in marks.items())
    program = assemble(tmp_path, with_table(f"{moves}; ldr x0, [x7]"))
    event = faults.trace(*options, program, status=faults.SEGV)[0].one(outcome="crash")
    registers = {name: int(value, 16) for name, value in event["regs"].items()}
    assert registers.keys() - marks.keys() == {"pc", "sp", "lr"}
    assert marks.items() <= registers.items() and event["addr"] == hex(marks["x7"])
    assert [(frame["symbol"], int(frame["addr"], 16)) for frame in event["stack"][:2]] == [
        ("code", registers["pc"]), ("main", registers["lr"])]


@pytest.mark.parametrize("how", ["kernel-address", "wild"])
def test_a_crash_outside_user_space_gets_no_false_address(how):
    event = faults.trace(faults.TOUCH, f"crash={how}", status=faults.SEGV)[0].one(outcome="crash")
    assert event["addr"] is None and ttop.symbols(event)[:3] == ["poke", "crash", "main"]
    assert event["regs"]["x0"] == ("0xdeadbeefdeadbeef" if how == "wild" else "0xffffffffffff0000")


FAIL = "mov x0, #-77; mov x8, #57; svc #0"
RECORD_BELOW_LOCALS = f"stp x29, x30, [sp, -208]!; mov x29, sp; {FAIL}; ldp x29, x30, [sp], 208"


@both_engines
@pytest.mark.parametrize("body", [
    with_table(f"{FAIL}; ret"),
    f"{FAIL}; ret",
    f"{RECORD_BELOW_LOCALS}; ret",
    f"paciasp; {RECORD_BELOW_LOCALS.replace(FAIL, f'bl 1f; {FAIL}')}; autiasp; 1: ret",
], ids=["leaf", "leaf-without-table", "record-below-locals", "signed-after-a-call"])
def test_the_first_argument_and_the_callers_of_a_failing_call(tmp_path, engine, body):
    """The result replaces x0."""
    trace = ttop.trace("trace", "--engine", engine, "-g", "--failure", "-e", "close",
                       assemble(tmp_path, body))
    event = trace.one(errno="EBADF")
    assert event["args"] == {"fd": -77} and ttop.symbols(event)[:2] == ["code", "main"]
    assert ttop.symbols(event).count("main") == 1
    assert_chain(event, "__libc_start_main", "_start")


def test_a_call_blocked_in_a_leaf_has_its_link_register(tmp_path, spawn, background):
    read = "mov x0, #0; sub x1, sp, #16; mov x2, #1; mov x8, #63; svc #0; ret"
    process = spawn(assemble(tmp_path, with_table(read)))
    ttop.wait_until(lambda: process_state(process.pid) == "S")
    run = background("trace", "-g", "-e", "read", "-p", process.pid)
    run.wait_for("blocked")
    event = run.finish(signal.SIGINT).one(state="blocked")
    assert_chain(event, "code", "main", "_start")


@both_engines
def test_a_path_behind_a_tagged_pointer(tmp_path, engine):
    program = compile_c(tmp_path, {"a.c": """
        #include <sys/prctl.h>
        #include <unistd.h>
        int main(void) {
            char path[] = "/absent/tagged";
            prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE, 0, 0, 0);
            chdir(path + (0x5aL << 56));
            return read(0, path, 1);
        }"""})
    text, _ = trace_alive(tmp_path, "--json", "--engine", engine, "-e", "chdir", program,
                          last="ENOENT")
    assert ttop.Trace(text).one(errno="ENOENT")["path"] == "/absent/tagged"


@pytest.mark.parametrize("compiler,level", [("cc", "-O2"), ("cc", "-O0"), ("clang", "-O0")])
def test_probe_arguments_in_registers_and_on_the_stack(tmp_path, compiler, level):
    names = [f"a{n}" for n in range(10)]
    program = compile_c(tmp_path, {
        "a.c": f"long ten({', '.join(f'long {name}' for name in names)}) {{ return a9 - a0; }}",
        "b.c": "long ten(); int main(void) { return ten(10L, 11L, 12L, 13L, 14L, 15L, 16L, 17L, "
               "18L, 19L) != 9; }"}, "-g", level, compiler=compiler)
    forms = {"named": names, "numbered": [f"a{n}=$arg{n + 1}:s64" for n in range(10)],
             "raw": [f"a{n}=%x{n}:s64" for n in range(8)]}
    probes = [word for name, form in forms.items()
              for word in ("-e", f"{name}=ten {' '.join(form)}")]
    trace = ttop.trace("probe", "-g", "-x", program, *probes, "-e", "ten%return", program)
    for name, form in forms.items():
        assert args_of(trace, f"probe/{name}") == [{f"a{n}": 10 + n for n in range(len(form))}]
    assert args_of(trace, "probe/ten__return") == [{"ret": 9}]
    assert ttop.symbols(trace.one(name="probe/named"))[:2] == ["ten", "main"]


def test_callers_of_timed_functions_that_sign_and_jump(tmp_path):
    program = compile_c(tmp_path, {"a.c": """
        #define KEPT __attribute__((noipa))
        KEPT int leaf(int n) { return n; }
        KEPT int jumper(int n) { return leaf(n); }
        KEPT int framed(int n) { return jumper(n) + 1; }
        int main(void) { return framed(1) - 2; }"""}, "-g", "-O2", "-mbranch-protection=standard")
    trace = ttop.trace("probe", "-g", "-x", program, "--time", "framed", "--time", "jumper",
                       "--time", "leaf", program)
    event = trace.one(name="probe/leaf")
    assert ttop.symbols(event)[:3] == ["leaf", "framed", "main"]
    assert event["stack_end"] == "complete"


@both_engines
def test_a_32_bit_program_is_shown_by_number(tmp_path, engine):
    (tmp_path / "a.s").write_text("""
        .globl _start; .type _start, %function
        _start: mvn r0, #76; mov r1, #1; mov r7, #6; svc #0; mov r0, #0; mov r7, #1; svc #0
        .size _start, . - _start\n""")
    tool("clang", "--target=armv7-linux-gnueabi", "-fuse-ld=lld", "-nostdlib", "-static", "a.s",
         "-o", "narrow", cwd=tmp_path)
    try:
        tool(str(tmp_path / "narrow"))
    except OSError:
        pytest.skip("this processor runs no 32-bit code")
    trace = ttop.trace("trace", "--engine", engine, "-g", "--failure", tmp_path / "narrow")
    event = trace.one(name="syscall_6", errno="EBADF")
    assert (event["args"]["arg0"], event["args"]["arg1"]) == ("0xffffffb3", "0x1")
    assert ttop.symbols(event) == ["_start"]
    trace = ttop.trace("trace", "--engine", engine, "sh", "-c", f"exec {tmp_path}/narrow")
    assert [e["name"] for e in trace.where(type="syscall")][-2:] == ["execve", "syscall_6"]
