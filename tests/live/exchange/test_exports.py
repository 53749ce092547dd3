"""--pprof and --trace-json; pprof itself reads the profiles."""
import json
import os
import shutil

from support import ttop
from support.examples import APP, CRASHED
from support.exports import folded_stacks, pprof, profile_stacks, timeline

SITES = ttop.workload("recording/sites")


def test_a_profile_has_the_folded_stacks(tmp_path):
    live, replayed, recording = (tmp_path / name for name in ("live", "replayed", "recording"))
    assert not ttop.run("trace", "--pprof", live, "-w", recording, SITES, 250).stdout
    assert not ttop.run("-r", recording, "--pprof", replayed, "--sum", "ret").stdout
    counts = folded_stacks(ttop.run("-r", recording, "--folded").stdout)
    assert sum(count for stack, count in counts.items() if ";main;site_" in stack) == 250
    assert profile_stacks(live, "events") == profile_stacks(replayed, "events") == counts
    for path, field in (live, "duration"), (replayed, "ret"):
        assert profile_stacks(path, field) == folded_stacks(
            ttop.run("-r", recording, "--folded", "--sum", field).stdout)
    failures = pprof(live, "-top", "-cum", "-lines", "-tagfocus=errno=ENOENT", "-focus=site_07")
    assert "Type: events" in failures and "accounting for 3," in failures
    assert "sites.c:25" in failures
    assert live.read_bytes().startswith(b"\x1f\x8b") == ttop.built_with("zlib")


def test_a_profile_of_time_is_weighed_by_it(tmp_path):
    trace = ttop.trace("time", "--pprof", tmp_path / "profile", APP, status=CRASHED)
    stacks = profile_stacks(tmp_path / "profile", "duration")
    assert sum(stacks.values()) == sum(event["duration_ns"] for event in trace.events)
    assert any(";main;parse;wait_in_read;" in stack for stack in stacks)
    assert "Type: duration" in pprof(tmp_path / "profile", "-top")


def test_calls_are_slices_below_their_callers(tmp_path):
    path = tmp_path / "timeline"
    trace = ttop.trace("trace", "--trace-json", path, APP, status=CRASHED)
    entries = timeline(path)
    calls = [event for event in trace.where(type="syscall") if event["duration_ns"] is not None]
    slices = [entry for entry in entries if entry.get("cat") == "syscall" and entry["ph"] == "X"]
    assert len(calls) == len(slices)
    for call, entry in zip(calls, slices):
        assert (entry["name"], entry["tid"]) == (call["name"], call["tid"])
        assert abs(entry["end"] * 1000 - call["time_ns"]) <= 125
        assert abs(entry["dur"] * 1000 - call["duration_ns"]) <= 250
    wait, = [entry for entry in slices if entry["name"] == "read"
             and "wait_in_read (app.c)" in entry["inside"]]
    assert wait["dur"] > 10000
    assert "main (app.c);parse (app.c);wait_in_read (app.c);" in ";".join(wait["inside"])
    assert "wait_in_read app.c:28 < parse app.c:35 < main" in wait["args"]["stack"]
    assert {(entry["name"], entry["args"]["name"]) for entry in entries
            if entry["ph"] == "M" and entry["pid"]} == {("thread_name", "app"),
                                                        ("process_name", "app")}


def test_hostile_names_stay_text(tmp_path):
    program = os.fsencode(tmp_path) + b'/a"\x1b[2J\xff'
    shutil.copy(SITES, program)
    printed = ttop.run("trace", "--trace-json", "-", "--pprof", tmp_path / "profile", program, 1)
    assert r'a"\x1b[2J\xff' in [entry.get("args", {}).get("name")
                                for entry in json.loads(printed.stdout)["traceEvents"]]
    raw = pprof(tmp_path / "profile", "-raw")
    assert r'a"\x1b[2J\xff' in raw and "\x1b" not in raw


def test_a_run_that_cannot_start_leaves_the_files_alone(tmp_path):
    kept, new = tmp_path / "kept", tmp_path / "new"
    kept.write_text("old")
    ttop.run("--pprof", kept, "--trace-json", new, "--", "/absent", status=127)
    assert "named twice" in ttop.run("-r", kept, "--trace-json", kept, status=2).stderr
    assert "share standard output" in ttop.run("--json", "--pprof", "-", status=2).stderr
    assert kept.read_text() == "old" and not new.exists()


def test_the_screen_saves_both(terminal, tmp_path):
    terminal.start("--", SITES).wait_for("settings-99.conf")
    for steps, label in (3, "[pprof]"), (4, "[trace JSON]"):
        terminal.keys("S", "Up", *["Right"] * steps)
        terminal.wait_for(label)
        terminal.keys("Enter")
        suffix = ".pb.gz" if steps == 3 else ".trace.json"
        ttop.wait_until(lambda: list(tmp_path.glob(f"ttop-*{suffix}")))
    terminal.quit()
    stacks = profile_stacks(next(tmp_path.glob("*.pb.gz")), "events")
    assert len([stack for stack in stacks if ";site_" in stack]) == 100
    assert len([entry for entry in timeline(next(tmp_path.glob("*.trace.json")))
                if "settings-" in entry.get("args", {}).get("path", "")]) == 100
