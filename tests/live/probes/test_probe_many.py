"""Globs, lists, overloads and watchpoints."""
import collections
import re

import pytest

from support import ttop
from support.probes import CALLS, VALUES, compile_c, probe_each
from support.symbols import tool

needs_cxx_names = pytest.mark.skipif(not ttop.built_with("iberty"), reason="it needs libiberty")


def counts(trace):
    return collections.Counter(event["name"] for event in trace.events)


def watch(*args, **options):
    result = ttop.run("probe", "--json", *args, status=None, **options)
    if "no hardware watchpoints" in result.stderr:
        pytest.skip("this machine has no hardware watchpoints")
    assert result.returncode == 0, result.stderr
    return ttop.Trace(result.stdout, result.stderr)


def test_globs_and_lists():
    threads = "libc" if b"libpthread" not in tool("ldd", VALUES) else "libpthread"
    trace = probe_each(VALUES, "count_*", "paint,peek%return", f"{threads}:pthread_join",
                       "[cp]a* data", "syscalls:sys_enter_clone*,sys_enter_exit")
    clones = {name for name in counts(trace) if "clone" in name}
    assert clones and counts(trace) - collections.Counter(clones) == {
        "probe/count_up": 1, "probe/count_in_thread": 1, "probe/paint__return": 3,
        "probe/peek__return": 1, "probe/pthread_join": 1, "probe/call_back": 3,
        "syscalls/sys_enter_exit": 1}
    assert "[cp]a*: 1 of the 2 matches are left out" in trace.stderr


@pytest.mark.parametrize("options, advice", [
    (["-e", "sched:sched_wek*"], "Did you mean sched:sched_wak*?"),
    (["-e", "cuont_*"], "Did you mean count_*?"),
    (["-e", "paint,pek"], "Did you mean 'peek'?"),
    (["-e", "libc:*"], "a glob can have 256"),
    (["-e", "one=count_*"], "cannot all have the name"),
    (["-e", "libc:getenvv"], "Did you mean 'getenv'?"),
    (["-e", "sched:sched_switch prev_pid"], "is an event"),
    (["-e", "mem:countr"], "Did you mean counter?"),
    (["-e", "mem:totals.clsed"], "Did you mean 'closed'?"),
    (["-e", "mem:totals/64"], "at most 4 aligned words"),
    (["-e", "mem:counter"], "has not loaded"),
    (["-x", CALLS, "-e", "%tik"], "Did you mean %tick?"),
])
def test_a_mistake_is_reported_before_the_command_runs(tmp_path, options, advice):
    result = ttop.run("probe", "-x", VALUES, *options, "touch", tmp_path / "ran", status=None)
    assert result.returncode and advice in result.stderr and not (tmp_path / "ran").exists()


def test_lists_of_events_markers_and_lines():
    def show(*args):
        return ttop.run("probe", *args).stdout

    assert re.search(r"^sched:sched_waking  \[tracepoint\]  comm:string pid:s32 ",
                     show("-F", "sched:sched_wak*"), re.M)
    assert re.search(r"^prev_state +long$", show("-V", "sched:sched_switch"), re.M)
    assert re.fullmatch(r"%calls:tick  \[USDT marker\]  arg1:s\d+ arg2:s\d+ arg3:s\d+\n",
                        show("-x", CALLS, "-F", "tick"))
    source = (ttop.SOURCE / "tests/workloads/probes/values.c").read_text().splitlines()
    line = next(n for n, text in enumerate(source, 1) if "line: count_up" in text)
    listed = show("-x", VALUES, "-L", f"values.c:{line - 3}-{line}").splitlines()
    assert len(listed) == 5 and re.fullmatch(f" +{line} +counter = 1;.*", listed[-1])
    assert show("-x", VALUES, "-L", "count_up:2+1").splitlines()[1].split()[:2] == ["2", "counter"]


@pytest.mark.slow
@needs_cxx_names
def test_overloads(cxx_program):
    trace = probe_each(cxx_program, "scale n", "one=scale(double,int) x",
                       "text=scale(const std::string &, int)%time n")
    assert [(e["overload"], e["args"]["n"]) for e in trace.where(name="probe/scale")] == [
        ("scale(int)", 1), ("scale(double, int)", 2), ("scale(std::string const&, int)", 3)]
    assert trace.one(name="probe/one")["text"] == {"x": "1.5"}
    assert trace.one(name="probe/text")["args"] == {"n": 3}
    assert "scale(int)  [overload]" in ttop.run("probe", "-x", cxx_program, "-F", "scale").stdout
    error = ttop.run("probe", "-n", "-x", cxx_program, "-e", "scale(long)", status=2).stderr
    assert "only scale(int), scale(double, int)" in error


def test_who_writes_a_variable():
    trace = watch("-e", "mem:counter", "-e", "mem:totals.closed:rw", VALUES)
    writes = trace.where(name="probe/counter")
    assert [ttop.symbols(e)[0] for e in writes] == ["count_up", "count_in_thread"]
    source = (ttop.SOURCE / "tests/workloads/probes/values.c").read_text().splitlines()
    assert "line: count_up" in source[writes[0]["stack"][0]["line"] - 1]
    assert ttop.symbols(writes[0])[1] == "main" and writes[0]["tid"] != writes[1]["tid"]
    assert trace.one(name="probe/totals_closed_rw")["text"]["ip"].startswith("count_in_thread+")
    assert len(trace.events) == 3


def test_a_variable_of_a_library_and_of_a_running_process(tmp_path, spawn, background):
    library = compile_c(tmp_path, {"l.c": "static long hidden = 1; void set(void) { hidden++; }"},
                        "-shared", "-fPIC", name="libset.so")
    program = compile_c(tmp_path, {"m.c": "void set(void); int main(void) { set(); set(); }"},
                        "-Wl,--no-as-needed", library)
    trace = watch("-x", library, "-e", "hidden", program)
    assert [e["text"]["ip"].split("+")[0] for e in trace.events] == ["set", "set"]
    process = spawn(VALUES, "wait")
    assert process.stdout.readline() == b"ready\n"
    run = background("probe", "-p", process.pid, "-e", "mem:counter:rw")
    process.stdin.write(b"\n")
    assert [ttop.symbols(e)[0] for e in run.finish().events] == [
        "count_up", "count_in_thread", "peek"]


def test_a_glob_shares_one_budget(tmp_path, spawn, background):
    """Each probe costs at most 4% of a CPU, at the manual's 3 us for a firing."""
    names = [f"f{i}" for i in range(8)]
    source = "#include <unistd.h>\n" + "".join(f"void {name}(int n) {{}}\n" for name in names)
    calls = "".join(f"{name}(1);" for name in names)
    program = compile_c(tmp_path, {"a.c": source + f"""int main() {{
        for (;; usleep(100000)) for (int i = 0; i < 1300; i++) {{ {calls} }} }}"""}, "-g", "-w")
    run = background("probe", "-p", spawn(program).pid, "-x", program, "-e", "f? if n == 0")
    ttop.wait_until(lambda: "costliest match of a glob" in run.err.read_text(), "the guard")
