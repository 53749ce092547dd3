"""ttop -r on what perf record wrote, beside perf script."""
import re
import shutil
import struct
import subprocess

import pytest

from support import perf_forge, ttop
from support.exports import folded_stacks, profile_stacks
from support.perf_record import BURN, assert_agreement, environment, read_with_ttop, record
from support.symbols import tool

CLOCK = ["-e", "cpu-clock", "-F", "2000"]
DWARF = ["--call-graph", "dwarf,4096"]
GETPPID = "syscalls:sys_enter_getppid"
MIXED = ["-e", "cpu-clock/freq=2000/", "-e", "page-faults/period=1/", "-e", GETPPID, "-d"]
needs_zstd = pytest.mark.skipif(not ttop.built_with("zstd"), reason="built without libzstd")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return record(tmp_path_factory.mktemp("perf") / "perf.data", "-N", *MIXED, "-g")


def test_three_kinds_of_event_with_frame_pointers(mixed):
    trace = read_with_ttop(mixed)
    assert assert_agreement(mixed, trace) > 500
    assert {event["comm"] for event in trace.where(name=GETPPID)} == {"burn", "helper", "child"}
    assert [event["time_ns"] for event in trace.events] == sorted(
        event["time_ns"] for event in trace.events)
    touched = [fault for fault in trace.where(type="fault", mapping="[anon]")
               if "touch" in ttop.symbols(fault)[:1]]
    assert len({(fault["pid"], fault["addr"]) for fault in touched}) == 60
    samples = trace.where(type="sample")
    assert samples and all(sample["duration_ns"] == sample["period"] for sample in samples)


@pytest.mark.parametrize("options, to_pipe", [
    pytest.param([*MIXED, *DWARF, "-z"], False, id="compressed", marks=needs_zstd),
    pytest.param([*MIXED, *DWARF], True, id="pipe"),
])
def test_dwarf_callchains(tmp_path, options, to_pipe):
    if "-z" in options and b"zstd: [ OFF" in tool("perf", "version", "--build-options"):
        pytest.skip("perf was built without libzstd")
    path = record(tmp_path / "perf.data", "-N", *options, to_pipe=to_pipe)
    trace = read_with_ttop(path)
    assert assert_agreement(path, trace) > 500
    for call in trace.where(name=GETPPID, comm="child"):
        assert ttop.symbols(call)[-1] == "_start" and "work" in ttop.symbols(call)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as pipe:
        assert ttop.trace("trace", "-r", "-", stdin=pipe.stdout).events == trace.events


def test_all_four_views_and_an_export(mixed, terminal, tmp_path):
    folded = folded_stacks(ttop.run("-r", mixed, "--folded").stdout)
    ttop.run("-r", mixed, "--pprof", tmp_path / "profile")
    assert profile_stacks(tmp_path / "profile", "events") == folded
    terminal.start("-r", mixed).wait_for(GETPPID[:12])
    terminal.keys("4")
    terminal.wait_for("[anon]")
    terminal.keys("6")
    for view in "top", "tree", "flame", "stream":
        terminal.wait_for(re.compile(rf"· {view}(?s:.*)running|· {view}(?s:.*)spin"))
        terminal.keys("v")
    terminal.quit()
    assert "neither syscalls nor waits" in ttop.run("explain", "-r", mixed, status=1).stderr


def test_a_rebuilt_program_is_never_named_from_the_wrong_build(tmp_path):
    def names():
        trace = read_with_ttop(path)
        return {frame["symbol"] for event in trace.events for frame in event["stack"]
                if frame["object"] == str(program)}, trace.stderr

    program = shutil.copy(BURN, tmp_path)
    path = record(tmp_path / "perf.data", "-e", "faults:u", "-c", "1", command=[program])
    (tmp_path / "burn").unlink()
    shutil.copy(ttop.workload("manual/app"), program)
    symbols, notices = names()
    assert "touch" in symbols and not notices
    shutil.rmtree(tmp_path / ".debug")
    symbols, notices = names()
    assert symbols == {None} and f"frames in {program} have no names" in notices


def test_damage_is_named_and_what_is_whole_opens(mixed, tmp_path):
    def opened(data):
        (tmp_path / "damaged").write_bytes(data)
        return ttop.run("-r", tmp_path / "damaged", "--json", status=1, env=environment(tmp_path))

    whole = mixed.read_bytes()
    start, size = struct.unpack_from("<QQ", whole, 40)
    count = len(read_with_ttop(mixed).events)
    assert "cut short within its header" in opened(whole[:60]).stderr
    assert "its header is malformed" in opened(whole[:40] + b"\xff" * 8 + whole[48:]).stderr
    assert "shorter than its header" in opened(whole[:start] + bytes(8) + whole[start + 8:]).stderr
    cut = opened(whole[:start + size * 3 // 4 + 1])
    assert "is cut short" in cut.stderr and 0 < len(ttop.Trace(cut.stdout).events) < count
    assert "lacks the part that names its kernel" in cut.stderr
    unfinished = opened(whole[:48] + bytes(8) + whole[56:start + size])
    assert "perf did not finish it" in unfinished.stderr
    assert len(ttop.Trace(unfinished.stdout).events) == count


@pytest.mark.parametrize("name", perf_forge.FILES)
def test_what_another_machine_recorded(tmp_path, name):
    if "compressed" in name and not ttop.built_with("zstd"):
        pytest.skip("built without libzstd")
    path = tmp_path / "perf.data"
    path.write_bytes(perf_forge.FILES[name])
    assert "the file is of another kernel" in read_with_ttop(path).stderr
    kept = tmp_path / ".debug/.build-id/6b" / ("6b" * 19)
    kept.mkdir(parents=True)
    (kept / "kallsyms").write_text("5000 T _text\n5008 T schedule\n6000 t stale\t[snd_pcm]\n")
    trace = read_with_ttop(path)
    assert [(event["type"], event.get("event"), event.get("period"), event.get("duration_ns"))
            for event in trace.events] == [
        ("sample", "cycles", 100, 1_000_000), ("sample", "cycles", 150, 500),
        ("sample", "cache-misses", 4, None), ("lost", None, None, None), ("probe", None, 1, None),
        ("fault", "major-faults", 1, None), ("lost", None, None, None)]
    assert trace.summary["lost"] == 5 and trace.start["wall_ns"] == 1_700_000_000_005_000_000
    first = trace.events[0]
    assert (first["comm"], first["cpu"]) == ("forged", 1)
    assert [(frame["symbol"], frame["object"]) for frame in first["stack"]] == [
        ("bpf_prog_1_filter", "[bpf]"), (None, "[snd_pcm]"), ("schedule", "[kernel]"),
        (None, "/absent/program"), (None, "/absent/program")]
    assert first["container_id"] == perf_forge.CONTAINER
    hit = trace.one(name="test:happened")
    assert hit["args"] == {"state": 2, "word": "abc", "path": "/x"}
    assert hit["text"] == {"state": "TWO"}
    fault = trace.one(type="fault")
    assert (fault["major"], fault["mapping"], fault["offset"]) == (True, "/absent/program", "0x800")
