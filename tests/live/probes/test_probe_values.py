"""Values as they are meant: by their types, and by the print formats of tracepoints."""
import re
import shutil
import subprocess

import pytest

from support import ttop
from support.probes import PROGRAMS, VALUES, args_of, check_cxx_strings, probe_each, texts_of


def test_types_give_text_beside_the_numbers():
    trace = probe_each(
        VALUES, "paint colour access error:errno",
        "weigh sample->ratio sample->weight sample->mode sample->port sample->host",
        "call_back callback data:symbol")
    assert args_of(trace, "probe/paint")[1] == {"colour": -4, "access": 66, "error": -2}
    assert texts_of(trace, "probe/paint") == [
        {"colour": "GREEN", "access": "MAY_READ|MAY_RUN"},
        {"colour": "ULTRAVIOLET", "access": "MAY_WRITE|0x40", "error": "-ENOENT"},
        {"error": "-EACCES"}]
    assert args_of(trace, "probe/weigh")[0]["ratio"] == "0x3ff8000000000000"
    weighed = texts_of(trace, "probe/weigh")
    assert [text.pop("ratio") for text in weighed] == ["1.5", "-0.25", "0", "1e+100", "-7"]
    assert weighed[0] == {"weight": "0.1", "mode": "0640", "port": "8080", "host": "127.0.0.1"}
    own, foreign, null = texts_of(trace, "probe/call_back")
    assert own == {"callback": "own_callback", "data": "counter"} and null == {}
    assert foreign["callback"].endswith("free") and foreign["data"] == "totals+0x8"
    assert [e["time_ns"] for e in trace.events] == sorted(e["time_ns"] for e in trace.events)


def test_pointers_are_named_in_a_running_process(spawn, background):
    process = spawn(VALUES, "wait")
    assert process.stdout.readline() == b"ready\n"
    run = background("probe", "-p", process.pid, "-x", VALUES, "-e", "call_back callback")
    process.stdin.write(b"\n")
    assert texts_of(run.finish(), "probe/call_back")[0] == {"callback": "own_callback"}


def test_text_groups_and_recordings_show_the_names(tmp_path):
    lines = ttop.run("probe", "-x", VALUES, "-e", "paint colour", "-e", "weigh sample->ratio",
                     "-w", tmp_path / "saved", VALUES).stdout
    assert re.findall(r"colour: (\w+)", lines) == ["GREEN", "ULTRAVIOLET", "9"]

    def shown(*options):
        return ttop.run("probe", "-r", tmp_path / "saved", *options).stdout

    chosen = shown("--filter", "colour=GREEN or colour=9 or ratio<-0.1")
    assert re.findall(r": (\S+)\)", chosen) == ["GREEN", "9", "-0.25", "-7"]
    assert re.search(r"1 +ULTRAVIOLET\n", shown("--by", "colour"))
    assert '"colour":1,"text":{"colour":"GREEN"}' in shown("--by", "colour", "--json")


def test_kernel_filters_take_names_and_fetch_what_they_test():
    trace = probe_each(
        VALUES, "a=paint if colour == ULTRAVIOLET", "b=paint error if access & MAY_RUN|MAY_LIST",
        "c=paint%time error if ret == -EACCES", "g=paint access:open if access == O_RDWR|CREAT",
        "d=weigh if sample->ratio > -0.25",
        "e=weigh if sample->ratio <= 0 && sample->port == 8080",
        'f=weigh sample->host if host == 127.0.0.1 && sample->label == "label"')
    assert args_of(trace, "probe/a") == [{"colour": -4}]
    assert args_of(trace, "probe/b") == [{"error": 0, "access": 5}]
    assert texts_of(trace, "probe/g") == [{"access": "RDWR|CREAT"}]
    assert args_of(trace, "probe/c") == [{"error": -13, "ret": -13}]
    assert [t["ratio"] for t in texts_of(trace, "probe/d")] == ["1.5", "0", "1e+100"]
    assert [t["ratio"] for t in texts_of(trace, "probe/e")] == ["-0.25", "0", "-7"]
    assert len(args_of(trace, "probe/f")) == 5
    assert trace.summary["seen"] == len(trace.events) and "missed" not in trace.stderr


def test_tracepoints_follow_their_print_format():
    trace = ttop.trace("probe", "-e", "sched:sched_switch if prev_state == S",
                       "-e", "timer:hrtimer_start if function == hrtimer_wakeup",
                       "-e", "kmem:kmalloc if gfp_flags & __GFP_ZERO",
                       "--", "sh", "-c", ": | :; exec sleep 0.01")
    assert {a["prev_state"] for a in args_of(trace, "sched/sched_switch")} == {1}
    assert {t["prev_state"] for t in texts_of(trace, "sched/sched_switch")} == {"S"}
    timer = texts_of(trace, "timer/hrtimer_start")[-1]
    assert timer["function"] == "hrtimer_wakeup" and re.match("ABS|REL", timer["mode"])
    # Only the pipe's allocation is certain. The kernel makes others as its caches run out.
    flags = {t["gfp_flags"] for t in texts_of(trace, "kmem/kmalloc")}
    assert "GFP_KERNEL_ACCOUNT|__GFP_ZERO" in flags
    assert all("__GFP_ZERO" in names.split("|") for names in flags), flags


@pytest.mark.parametrize("definition, advice", [
    ("paint colur", "Did you mean colour?"),
    ("paint if colur == 1", "Did you mean colour?"),
    ("paint if colour == GREN", "Did you mean GREEN?"),
    ("paint if error == -ENOENTT", "Did you mean -ENOENT?"),
    ("paint colour:strng", "Did you mean string?"),
    ("sched:sched_switch if prev_stat == 1", "Did you mean prev_state?"),
    ("sched:sched_switch if prev_state == W", "one of R, S, D"),
])
def test_a_mistake_is_reported_before_the_command_runs(tmp_path, definition, advice):
    result = ttop.run("probe", "-x", VALUES, "-e", definition, "touch", tmp_path / "ran",
                      status=None)
    assert result.returncode and advice in result.stderr and not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.skipif(not ttop.built_with("iberty"), reason="C++ names need libiberty")
def test_cxx_strings(cxx_program):
    check_cxx_strings(cxx_program)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("rustc") or not ttop.built_with("iberty"),
                    reason="it needs rustc and libiberty")
def test_rust_strings(tmp_path):
    subprocess.run(["rustc", "-g", PROGRAMS / "strings.rs"], cwd=tmp_path, check=True)
    trace = probe_each(tmp_path / "strings", "strings::greet name n", "strings::keep owned:string")
    assert [e["args"] for e in trace.events] == [{"name": "alice", "n": 7}, {"owned": "owned text"}]
