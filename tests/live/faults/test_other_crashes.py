"""Crashes beyond bad accesses, their messages, and their frames' variables beside gdb's."""
import json
import re
import shutil
import subprocess

import pytest

from support import faults, python, ttop
from support.faults import CRASHES

HAS_BPF = ttop.built_with("bpf")
# The signal, the cause, and the innermost function of the program.
KINDS = {
    "assert": ("SIGABRT", "failed assertion", "check"),
    "handled-assert": ("SIGABRT", "failed assertion", "check"),
    "double-free": ("SIGABRT", "heap error", "release"),
    "abort": ("SIGABRT", "abort", "give_up"),
    "watchdog": ("SIGABRT", "sent with kill()", "main"),
    "breakpoint": ("SIGTRAP", "trap or breakpoint", "breakpoint"),
    "trap": ("SIGTRAP", "trap or breakpoint", "trap"),
    "overflow": ("SIGSEGV", "stack overflow", "p[io]ng"),
    "thread-overflow": ("SIGSEGV", "stack overflow", "p[io]ng"),
    "huge-frame": ("SIGSEGV", "stack overflow", "take_huge_frame"),
    "past-stack": ("SIGSEGV", "address not mapped", "read_past_stack"),
}
if faults.ON_X86:
    KINDS["trap"] = ("SIGILL", "trap or illegal instruction", "trap")
    KINDS["divide"] = ("SIGFPE", "integer division by zero, or its overflow", "divide")

GDB_SCRIPT = """
import gdb, json
frames, frame = [], gdb.newest_frame()
while frame:
    block, values = frame.block(), {}
    while block and not block.is_static:
        for symbol in block:
            if symbol.is_argument or symbol.is_variable:
                values.setdefault(symbol.name, (symbol.is_argument, str(symbol.value(frame))))
        block = None if block.function else block.superblock
    frames.append((frame.name(), values))
    frame = frame.older()
print("FRAMES", json.dumps(frames))
"""


def own_frames(event):
    return [frame for frame in event["stack"] if "/crashes" in frame["object"]]


def test_every_kind_of_crash():
    script = "; ".join(f"{CRASHES} {how}" for how in KINDS)
    found = faults.trace("--major", "sh", "-c", script + "; true")[0].where(outcome="crash")
    assert len(found) == len(KINDS)
    events = dict(zip(KINDS, found))
    for how, (signal, cause, function) in KINDS.items():
        event = events[how]
        assert event["signal"] == signal and len(event["regs"]) > 16, how
        assert event["cause"] == cause or (not HAS_BPF and event["cause"] == "abort"), how
        assert re.fullmatch(function, own_frames(event)[0]["symbol"]), how
        assert (event["addr"] is None) == (signal != "SIGSEGV"), how
    if HAS_BPF:
        assert events["assert"]["message"].endswith("check: Assertion `quantity == 42' failed.")
        assert events["double-free"]["message"].startswith("free(): double free")
        assert events["abort"]["message"] == "two\nthree\nfour\nout of \033[2Jluck"
        assert "message" not in events["trap"]


@python.needs_bpf
def test_text_from_a_recording(tmp_path):
    path = tmp_path / "run.ttop"
    script = f"{CRASHES} overflow; {CRASHES} abort; {CRASHES} null; true"
    plain = ttop.run("faults", "-b", "--major", "-w", path, "sh", "-c", script).stdout
    assert re.search(r"stack overflow\n(.*\n){8,14} +\[at least 25\d more frames repeat the last 2",
                     plain)
    assert ": crash: SIGABRT: abort\n" in plain and r"stderr: out of \x1b[2Jluck" in plain
    assert "amount" not in plain
    explained = ttop.run("faults", "-r", path, "--explain").stdout
    assert re.search(r" settle .*\n +arg +account = 0x\w+\n +arg +amount = -10{10}\n", explained)


@python.needs_bpf
@faults.x86_only
def test_32_bit_program():
    script = f"{CRASHES}32 assert; {CRASHES}32 double-free; {CRASHES}32 null; true"
    *aborts, null = faults.trace("--major", "sh", "-c", script)[0].where(outcome="crash")
    assert [event["cause"] for event in aborts] == ["failed assertion", "heap error"]
    values = {v["name"]: v["value"] for frame in own_frames(null) for v in frame["variables"]}
    assert values["days"] == "{7, -14, 30}" and values["reason"].endswith(' "overdue"')


def comparable(value):
    """Addresses differ between runs, and gdb names functions."""
    return re.sub(r"0x[0-9a-f]{6,}( <\w+>)?", "ADDRESS", value)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("gdb") or ttop.IN_GUEST, reason="needs gdb")
@pytest.mark.parametrize("program", [CRASHES, CRASHES + "_O0"], ids=["O2", "O0"])
def test_variables_are_gdbs(program, tmp_path):
    (tmp_path / "frames.py").write_text(GDB_SCRIPT)
    said = subprocess.run(["gdb", "-nx", "-batch", "-iex", "set debug-file-directory",
                           "-ex", "set print null-stop", "-ex", "run",
                           "-x", tmp_path / "frames.py", "--args", program, "null"],
                          capture_output=True, text=True, check=True, timeout=ttop.PATIENCE).stdout
    expected = dict(json.loads(said.split("FRAMES")[1]))
    event = faults.trace("--major", program, "null", status=faults.SEGV)[0].one(outcome="crash")
    frames = {frame["symbol"]: frame["variables"] for frame in event["stack"]}
    assert {"settle", "review"} <= set(expected)
    for function in {"id_of", "settle", "review"} & set(expected):
        wanted = {name: (is_argument, comparable(value))
                  for name, (is_argument, value) in expected[function].items()}
        got = {v["name"]: (v["argument"], comparable(v["value"])) for v in frames[function]}
        # Only BPF copies the red zone.
        assert got == wanted or (not HAS_BPF and function != "review"), function
    assert [(v["name"], v["type"]) for v in frames["review"]] == [
        ("id", "int"), ("state", "enum state"), ("account", "struct account"), ("note", "char[]")]


@python.needs_bpf
@pytest.mark.parametrize("call, options", [("ctypes.string_at(8, 1)", []),
                                           ("os.abort()", ["-Xfaulthandler"])])
def test_python_frames_without_callchains(call, options):
    script = f"import ctypes, os\ndef fail():\n {call}\nfail()"
    result, _ = faults.trace("--major", python.DEBIAN, *options, "-ISc", script, status=None)
    assert python.frames(result.one(outcome="crash"))[-2:] == [["fail", "<string>", 3],
                                                               ["<module>", "<string>", 4]]
