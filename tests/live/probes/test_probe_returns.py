"""Return probes in programs that switch or unwind their stacks, which must run as if untraced."""
import os

import pytest

from support import ttop
from support.probes import CALLS, args_of, compile_c
from support.symbols import tool, x86_only

pytestmark = pytest.mark.skipif(not ttop.built_with("capstone"), reason="it decodes instructions")

SWITCH = """
    #include <ucontext.h>
    static ucontext_t scheduler, coroutines[2];
    static char stacks[2][65536];
    void start(int i, void (*body)(void)) {
        getcontext(&coroutines[i]);
        coroutines[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = sizeof(stacks[i]) };
        makecontext(&coroutines[i], body, 0);
    }
    void resume(int i) { swapcontext(&scheduler, &coroutines[i]); }
    int suspend(int i) { swapcontext(&coroutines[i], &scheduler); return i + 10; }
"""
# As coroutine libraries do it, without the C library.
OWN_SWITCH = r"""
    static void *scheduler, *coroutines[2], *stacks[2][8192] __attribute__((aligned(16)));
    int change(void **from, void *to, int result);
    __asm__(".type change, @function\n change: push %rdx; push %rbx; push %rbp; push %r12\n"
            "push %r13; push %r14; push %r15; mov %rsp, (%rdi); mov %rsi, %rsp; pop %r15\n"
            "pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; pop %rax; ret\n"
            ".size change, . - change");
    void start(int i, void (*body)(void)) {
        stacks[i][8190] = body;
        coroutines[i] = &stacks[i][8183];
    }
    void resume(int i) { change(&scheduler, coroutines[i], 0); }
    int suspend(int i) { return change(&coroutines[i], scheduler, i + 10); }
"""
TURNS = """
    void start(int, void (*)(void)), resume(int);
    int suspend(int);
    static volatile int turns[2];
    __attribute__((noipa)) int yield(int i) { return suspend(i) + 10; }
    static void first(void) { for (;;) yield(0), turns[0]++; }
    static void second(void) { for (;;) yield(1), turns[1]++; }
    int main(void) {
        start(0, first), start(1, second);
        for (int i = 0; i < 22; i++)
            resume(i % 2);
        return turns[0] != 10 || turns[1] != 10;
    }
"""


def in_library(directory, source, user, compiler="cc", suffix="c"):
    library = compile_c(directory, {f"library.{suffix}": source}, "-O2", "-g", "-shared", "-fPIC",
                        compiler=compiler, name="libpart.so")
    return library, compile_c(directory, {"main.c": user}, "-O2", "-g", "-Wl,--no-as-needed",
                              "-L.", "-lpart", "-Wl,-rpath,$ORIGIN")


def check_turns(binary, function, base, *command):
    trace = ttop.trace("probe", "-g", "-x", binary, "--time", f"{function} i",
                       "-e", f"{function}%return", *command)
    assert args_of(trace, f"probe/{function}") == [{"i": i, "ret": base + i} for i in (0, 1)] * 10
    assert args_of(trace, f"probe/{function}__return") == [{"ret": base}, {"ret": base + 1}] * 10
    assert all(function not in ttop.symbols(event)
               for event in trace.where(name=f"probe/{function}__return"))
    assert "20 hits, 2 missed" in trace.stderr


@pytest.mark.parametrize("switch", [SWITCH, pytest.param(OWN_SWITCH, marks=x86_only)],
                         ids=["swapcontext", "assembly"])
def test_coroutines(tmp_path, switch):
    program = compile_c(tmp_path, {"a.c": TURNS, "b.c": switch}, "-O2", "-g")
    check_turns(program, "yield", 20, program)
    check_turns(program, "suspend", 10, program)
    assert ttop.run("probe", "-n", "-x", program, "-e", "yield%return").stdout.startswith("p:")


def test_coroutines_in_a_library(tmp_path):
    library, program = in_library(tmp_path, SWITCH, TURNS)
    check_turns(program, "yield", 20, program)
    check_turns(library, "suspend", 10, "sh", "-c", f"{program} || false")
    error = ttop.run("probe", "-e", f"r:x {program}:0x1000", program, status=1).stderr
    assert "libpart.so switches stacks" in error and "--allow user-return" in error


def test_the_kernels_probe_needs_the_flag(tmp_path):
    program = compile_c(tmp_path, {"a.c": TURNS, "b.c": SWITCH}, "-O2")
    allowed = ["probe", "-x", program, "--allow", "user-return"]
    assert ttop.run(*allowed, "-n", "-e", "yield%return").stdout.startswith("r:")
    name = f"test_{os.getpid()}:kept"
    ttop.run(*allowed, "--add", f"{name}=start%return")
    try:
        assert "--allow user-return" in ttop.run("probe", "-e", name, program, status=1).stderr
        assert len(ttop.trace(*allowed, "-e", name, program).events) == 2
    finally:
        ttop.run("probe", "--del", name)


def test_exceptions_through_plain_c(tmp_path):
    _, program = in_library(tmp_path, """
        extern "C" int check(int n) { if (n % 2) throw n; return n; }
        extern "C" int attempt(int (*call)(int), int n) {
            try { return call(n); } catch (int) { return 0; }
        }""", """
        int check(int), attempt(int (*)(int), int);
        int pass(int n) { return check(n) + 1; }
        int main(void) {
            int sum = 0;
            for (int n = 0; n < 6; n++)
                sum += attempt(pass, n);
            return sum != 9;
        }""", compiler="c++", suffix="cc")
    trace = ttop.trace("probe", "-x", program, "--time", "pass n", "-x", tmp_path / "libpart.so",
                       "-e", "attempt%return", program)
    assert args_of(trace, "probe/pass") == [{"n": n, "ret": n + 1} for n in (0, 2, 4)]
    assert [a["ret"] for a in args_of(trace, "probe/attempt__return")] == [1, 0, 3, 0, 5, 0]
    assert "3 hits, 3 missed" in trace.stderr


@pytest.mark.slow
def test_rust_panics(tmp_path):
    (tmp_path / "a.rs").write_text("""
        #[no_mangle] #[inline(never)]
        fn check(n: u32) -> u32 { assert!(n % 2 == 0); n }
        fn main() {
            let opaque = |n: u32| unsafe { std::ptr::read_volatile(&n) };
            let run = |n| std::panic::catch_unwind(|| check(opaque(n)));
            assert_eq!((0..6).filter_map(|n| run(n).ok()).sum::<u32>(), 6);
        }""")
    tool("rustc", "-O", "a.rs", cwd=tmp_path)
    trace = ttop.trace("probe", "-x", tmp_path / "a", "--time", "check", tmp_path / "a")
    assert len(trace.events) == 3 and "3 hits, 3 missed" in trace.stderr


BRANCHES = """
    #include <stdlib.h>
    #include <ucontext.h>
    #define KEPT __attribute__((noinline))
    volatile int sink;
    void *volatile switcher = swapcontext;
    KEPT int other(int n) { return sink + n; }
    KEPT __attribute__((cold)) void rare(void) { sink = 0; }
    KEPT int pick(int n) {
        switch (n) {
        case 0: return sink + 100;
        case 1: sink = 0; return 101;
        case 2: rare(); return 102;
        case 3: return other(103);
        case 4: return sink * 3 + 104;
        case 5: return sink ^ 105;
        default: return (int)strtol("106", NULL, 10 + sink);
        }
    }
    KEPT long leave(int n) { return n ? strtol("7", NULL, 10 + sink) : 8; }
    int main(void) {
        int sum = other(0) + (int)(leave(sink) + leave(sink + 1));
        for (int n = sink; n < 7; n++)
            sum += pick(n) + other(0);
        return sum != 736;
    }
"""


@pytest.mark.parametrize("compiler,flags", [
    ("cc", "-O0"), ("cc", "-O2 -s -rdynamic"), ("cc", "-O2 -fno-pie -no-pie"), ("clang", "-O2")])
def test_every_way_out_of_a_function(tmp_path, compiler, flags):
    program = compile_c(tmp_path, {"a.c": BRANCHES}, *flags.split(), compiler=compiler)
    trace = ttop.trace("probe", "-x", program, "-e", "pick%return ret=$retval:s32",
                       "-e", "some=pick%return ret=$retval:s32 if ret < 104",
                       "-e", "leave%return ret=$retval:s32", program)
    results = [a.get("ret") for a in args_of(trace, "probe/pick__return")]
    assert results[:6] == list(range(100, 106)) and results[6:] in ([106], [None])
    assert [a["ret"] for a in args_of(trace, "probe/some")] == list(range(100, 104))
    jumps = flags != "-O0"
    assert args_of(trace, "probe/leave__return") == [{"ret": 8}, {} if jumps else {"ret": 7}]
    assert ("leave can end by jumping" in trace.stderr) == jumps


def test_a_function_that_returns_twice():
    trace = ttop.trace("probe", "-x", "libc", "-e", "_setjmp%return", CALLS, "leap", 2)
    assert trace.events


def test_a_plain_tail_call_keeps_its_result(tmp_path):
    program = compile_c(tmp_path, {"a.c": BRANCHES.replace("swapcontext", "0")}, "-O2")
    trace = ttop.trace("probe", "-x", program, "--time", "leave ret=$retval:s32", program)
    assert args_of(trace, "probe/leave") == [{"ret": 8}, {"ret": 7}]
    assert "corrupt" not in trace.stderr


@x86_only
def test_code_that_only_resembles_a_switch(tmp_path):
    program = compile_c(tmp_path, {"a.c": """
        unsigned bytes(void) { return 0x278b48; } /* mov (%rdi), %rsp */
        void restores(void) { __asm__("mov %%rsp, %%rbx; mov %%rbx, %%rsp" ::: "rbx"); }
        void grows(int n) { while (n--) { char room[n]; __asm__("" :: "r"(room)); } }
        int main(void) { return 0; }"""}, "-O2")
    assert ttop.run("probe", "-n", "-x", program, "-e", "main%return").stdout.startswith("r:")


@x86_only
def test_returns_after_avx512_instructions(tmp_path):
    program = compile_c(tmp_path, {"a.c": r"""
        __asm__(".type wide, @function\nwide: vpcmpeqb 64(%rdi,%rsi), %ymm16, %k0\n"
                "kmovd %k0, %eax; vpternlogd $0xfe, 8(%rip), %ymm17, %ymm18; vzeroupper\n"
                "end: ret; .size wide, . - wide");
        int main(void) { return 0; }""", "b.c": SWITCH})
    found, end = (ttop.run("probe", "-n", "-x", program, "-e", place).stdout.split()[1]
                  for place in ("wide%return", "end"))
    assert found == end


@x86_only
def test_an_offset_inside_an_instruction_is_refused(tmp_path):
    program = compile_c(tmp_path, {"a.c": "int main(void) { return 0; }"}, "-O0",
                        "-fcf-protection=none")
    assert len(ttop.trace("probe", "-x", program, "-e", "main+1", program).events) == 1
    error = ttop.run("probe", "-x", program, "-e", "main+2", program, status=2).stderr
    assert "inside an instruction" in error
