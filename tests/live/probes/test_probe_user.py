"""Uprobes on processes that the tests start."""
import os
import re
import shutil
import signal
import subprocess

import pytest

from support import go, ttop
from support.probes import CALLS, Server, args_of, compile_c, listed


def probe(*args, **options):
    return ttop.trace("probe", "-x", CALLS, *args, **options)


def test_typed_fields_and_exact_counts():
    trace = probe("-e", "handle index request->name:string request->label request->point.x "
                  "request->values request->next->id flags=request->urgent at=request "
                  "bad=+0(\\0):string", "-e", "handle%return", "-e", "%calls:tick",
                  CALLS, "handle", 1000, "mark", 4)
    entries = args_of(trace, "probe/handle")
    assert [entry["index"] for entry in entries] == list(range(1000))
    assert re.fullmatch("0x[0-9a-f]{8,}", entries[0].pop("at"))
    assert entries[0] == {"index": 0, "name": "first", "label": "label", "x": -3, "id": 8,
                          "values": "{10,20,30}", "flags": 5, "bad": None}
    assert args_of(trace, "probe/handle__return") == [{"ret": -i} for i in range(1000)]
    assert args_of(trace, "probe/calls_tick") == [{"arg1": 4, "arg2": -4, "arg3": -7}]
    assert trace.summary["seen"] == trace.summary["delivered"] == 2001


def test_text_and_callchain_without_frame_pointers():
    lines = ttop.run("probe", "-g", "-x", CALLS, "-e", "handle index tag:string", CALLS,
                     "handle", 1).stdout.splitlines()
    assert re.fullmatch(r" +calls +\d+ \[\d{3}\] +[\d.]+: probe/handle\(index: 0, tag: tag\)",
                        lines[0])
    names = [re.split(r"[ +]", line.strip())[0] for line in lines[1:]]
    assert names[:4] == ["handle", "handle_all", "run", "main"] and names[-1] == "_start"


def test_a_filter_runs_in_the_kernel():
    trace = probe("-e", "handle index if index >= 97", CALLS, "handle", 100)
    assert [a["index"] for a in args_of(trace, "probe/handle")] == [97, 98, 99]
    assert trace.summary["seen"] == 3
    error = ttop.run("probe", "-x", CALLS, "-e", "handle index if n > 1", "true", status=1).stderr
    assert "Field not found" in error


def test_a_tracepoint():
    trace = ttop.trace("probe", "-e", "syscalls:sys_enter_openat if dfd >= 1000 && dfd < 2000",
                       "-e", "sched:sched_process_exec", CALLS, "open", 3)
    assert [a["dfd"] for a in args_of(trace, "syscalls/sys_enter_openat")] == [1000, 1001, 1002]
    assert trace.one(name="sched/sched_process_exec")["args"]["filename"] == str(CALLS)
    error = ttop.run("probe", "-e", "sched:sched_swich", "true", status=2).stderr
    assert "Did you mean sched:sched_switch?" in error


def test_timing_under_recursion_and_longjmp():
    trace = probe("-g", "--time", "descend depth", CALLS, "leap", 2, "descend", 4)
    calls = trace.where(name="probe/descend")
    assert [call["args"] for call in calls] == [{"depth": d, "ret": d + 1} for d in range(5)]
    starts = [call["time_ns"] - call["duration_ns"] for call in calls]
    assert starts == sorted(set(starts), reverse=True)
    assert all(call["duration_ns"] >= (d + 1) * 1_000_000 for d, call in enumerate(calls))
    assert [ttop.symbols(call).count("descend") for call in calls] == [5, 4, 3, 2, 1]
    assert {call["stack_end"] for call in calls} == {"complete"}
    assert "5 hits, 3 missed" in trace.stderr


def test_short_calls_are_left_out():
    trace = probe("--time", "descend depth", "--duration", "3", CALLS, "descend", 4)
    assert {2, 3, 4} <= {a["depth"] for a in args_of(trace, "probe/descend")}
    trace = probe("--time", "descend", "--duration", "1h", CALLS, "descend", 4)
    assert (trace.summary["delivered"], trace.summary["filtered"]) == (0, 5)


def test_histogram():
    text = ttop.run("probe", "-x", CALLS, "-e", "handle index", "--histogram", "index", CALLS,
                    "handle", 100).stdout
    assert "count 100  min 0  p50 49  p90 89  p99 98  max 99" in text
    assert re.search(r"32 \.\. 63 +32 \|#+\n +64 \.\. 127 +36 \|#{40}\n", text)


def test_a_histogram_for_each_key():
    script = f"{CALLS} handle 4; {CALLS} handle 100"
    run = ("-x", CALLS, "-e", "handle index", "--histogram", "index", "--by", "pid,comm", "--sum",
           "index", "sh", "-c", script)
    large, small = ttop.trace("probe", *run).where(type="group")
    assert (large["count"], large["sum"], large["histogram"]["p90"]) == (100, 4950, 89)
    assert large["pid"] != small["pid"] and small["comm"] == "calls"
    assert small["histogram"]["bars"] == [
        {"low": 0, "high": 0, "count": 1}, {"low": 1, "high": 1, "count": 1},
        {"low": 2, "high": 3, "count": 2}]
    assert re.findall(r"pid=\d+ comm=calls index: count (\d+) .* sum (\d+)\n",
                      ttop.run("probe", *run).stdout) == [("100", "4950"), ("4", "6")]


@pytest.mark.parametrize("field, words", [("indx", "Did you mean index?"), ("comm", "no quantity"),
                                          ("tag", "no number")])
def test_a_wrong_histogram_is_refused_before_the_command_runs(field, words, tmp_path):
    assert words in ttop.run("probe", "-x", CALLS, "-e", "handle index tag:string", "--histogram",
                             field, "touch", tmp_path / "ran", status=2).stderr
    assert not (tmp_path / "ran").exists()


def test_an_ifunc_is_followed_to_its_code():
    trace = ttop.trace("probe", "-x", "libc", "-e", "memcpy size=$arg3:u64 if size == 4321", CALLS,
                       "copy", 5)
    assert args_of(trace, "probe/memcpy") == [{"size": 4321}] * 5
    assert trace.stderr.count("memcpy is an IFUNC") == 1


def test_a_fortifying_wrapper_is_no_copy_of_its_function(tmp_path):
    source = "#include <unistd.h>\nint main(int n, char **v) { return read(0, *v, 1) + n - 1; }"
    program = compile_c(tmp_path, {"a.c": source}, "-O2", "-g", "-static", "-D_FORTIFY_SOURCE=2")
    assert len(ttop.trace("probe", "-x", program, "-e", "read", program).where(type="probe")) == 1


def test_a_path_that_tracefs_cannot_take(tmp_path):
    program = shutil.copy(CALLS, tmp_path / "my calls #2: voilà")
    trace = ttop.trace("probe", "-x", program, "-e", "handle index", program, "handle", 1)
    assert args_of(trace, "probe/handle") == [{"index": 0}]


def test_a_deleted_binary_is_found_by_its_name(tmp_path, spawn, background):
    server = Server(spawn, shutil.copy(CALLS, tmp_path / "upgraded"))
    (tmp_path / "upgraded").unlink()
    run = background("probe", "-p", server.pid, "-x", "upgraded", "-e", "handle index")
    server.do("handle", 2)
    server.end()
    assert args_of(run.finish(), "probe/handle") == [{"index": 0}, {"index": 1}]


def test_a_set_file_as_windows_saves_it(tmp_path):
    text = (f"\ufeffttop-probe-set 1\r\n\r\n# mine\r\n  a={CALLS}:handle \t index  # why\r\n"
            "b=many h\r\n")
    (tmp_path / "set").write_bytes(text.encode())
    trace = probe("--file", tmp_path / "set", CALLS, "handle", 1, "many", 6)
    assert [(e["name"], e["args"]) for e in trace.events] == [("probe/a", {"index": 0}),
                                                              ("probe/b", {"h": 6})]


def test_a_set_of_version_1_opens():
    trace = ttop.trace("probe", "--file", ttop.SOURCE / "tests/recordings/probes-version-1.set",
                       "./calls", "handle", 2, "many", 6, "note", 1, cwd=os.path.dirname(CALLS))
    assert args_of(trace, "probe/entry") == [{"index": 1, "id": 7, "tag": "tag"}]
    assert args_of(trace, "probe/done") == [{"ret": 0}, {"ret": -1}]
    assert args_of(trace, "probe/timed") == [{"h": "0x6", "ret": 34}]
    assert args_of(trace, "probe/inlined") == [{"amount": 1}, {"amount": 2}]
    assert args_of(trace, "probe/line") == [{"id": 7}] * 2
    assert trace.one(name="sched/sched_process_exec")["args"]["filename"] == "./calls"


def test_the_kernels_refusal_has_message_and_column():
    error = ttop.run("probe", "-e", f"p:bad {CALLS}:0x1000 a=%zz", "true", status=1).stderr
    found = re.search(r"refuses '(.*)': Invalid register name, at column (\d+)", error)
    assert found[1][int(found[2]) - 1:] == "%zz"


@pytest.mark.slow
def test_the_kernels_return_probe_on_go_is_refused(tmp_path):
    if not shutil.which("go"):
        pytest.skip("go is not installed")
    (tmp_path / "main.go").write_text("package main\nfunc main() {}\n")
    subprocess.run(["go", "build", "-o", "app", "main.go"], cwd=tmp_path, check=True,
                   env={"GOCACHE": str(tmp_path / "cache"), **os.environ})
    app = tmp_path / "app"
    error = ttop.run("probe", "-e", f"r:x {app}:0x1000", app, status=1).stderr
    assert "Go program" in error and "--allow go-return" in error
    for way in (["-e", "main.main%return"], ["--time", "main.main"]):
        if ttop.built_with("capstone") and (way[0] == "-e" or go.minor_version("go") >= 18):
            assert len(ttop.trace("probe", "-x", app, *way, app).events) == 1
        else:
            assert "--allow go-return" in ttop.run("probe", "-x", app, *way, app, status=1).stderr
    assert ttop.run("probe", "-x", app, "-n", "--allow", "go-return", "-e",
                    "main.main%return").stdout.startswith("r:")
    assert len(ttop.trace("probe", "-x", app, "-e", "main.main", app).events) == 1


def test_a_costly_probe_is_switched_off(spawn, background):
    server = Server(spawn)
    run = background("probe", "-p", server.pid, "-x", CALLS, "--time", "handle index if index < 0")

    def tripped():
        server.do("handle", 10_000)
        return "probe/handle is switched off" in run.err.read_text()

    ttop.wait_until(tripped, "the guard")
    assert "--allow high-rate" in run.err.read_text()
    mine = f"ttop_{run.process.pid}_*/handle"
    before = listed(mine)[0]["hits"]
    server.do("handle", 10)
    assert listed(mine)[0]["hits"] == before


def test_a_costly_probe_can_be_allowed(spawn, background):
    server = Server(spawn)
    run = background("probe", "-p", server.pid, "-x", CALLS, "--allow", "high-rate",
                     "-e", "handle index if index == 99999")
    server.do("handle", 100_000)
    server.end()
    trace = run.finish()
    assert len(trace.events) == 1 and "switched off" not in trace.stderr


@pytest.mark.alone
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, signal.SIGSEGV])
def test_probes_go_with_the_run(spawn, background, ending):
    run = background("probe", "-p", Server(spawn).pid, "-x", CALLS, "-e", "handle")
    mine = f"ttop_{run.process.pid}_*/*"
    assert [(e["kind"], e["ttop"]) for e in listed(mine)] == [("uprobe", True)]
    run.process.send_signal(ending)
    run.process.wait(ttop.PATIENCE)
    # A dry run removes no leftovers, so it sees what the ending left.
    assert "no dynamic event" in ttop.run("probe", "--dry-run", "--del", mine, status=1).stderr


def test_add_list_watch_and_delete():
    group = f"test_{os.getpid()}"
    try:
        ttop.run("probe", "-x", CALLS, "--add", f"{group}:a=handle", "--add", "handle nothing",
                 status=2)
        assert listed(f"{group}/*") == []
        ttop.run("probe", "-x", CALLS, "--add", f"{group}:in=note amount",
                 "--add", f"{group}:out=handle%return")
        again = ttop.run("probe", "-x", CALLS, "--add", f"{group}:in=many", status=2)
        assert "exists" in again.stderr
        trace = ttop.trace("probe", "-e", f"{group}:in", CALLS, "note", 1)
        assert args_of(trace, f"{group}/in") == [{"amount": 1}, {"amount": 2}]
        assert [(e["kind"], e["hits"], len(e["lines"])) for e in listed(f"{group}/*")] == [
            ("uprobe", 2, 2), ("uretprobe", 0, 1)]
        details = ttop.run("probe", "-v", "--list", f"{group}/out").stdout
        assert f"address    {CALLS}:0x" in details and "field:s32 ret;" in details
        deleted = ttop.run("probe", "--del", f"{group}/*", "--kind", "uretprobe").stdout
        assert deleted == f"deleted {group}/out\n"
    finally:
        ttop.run("probe", "--del", f"{group}/*", status=None)
    assert listed(f"{group}/*") == []


def test_the_caller_is_never_the_probed_function():
    probes = ("-g", "-x", CALLS, "-e", "handle", "-e", "handle%return", "--time", "timed=handle")
    for caller, count in ("handle_all", 6), ("handle", 0):
        trace = ttop.trace("probe", *probes, "--filter", f"caller={caller}", CALLS, "handle", 2)
        assert len(trace.events) == count
