"""--view, --by and --sum, against what the events of the same run add up to."""
import collections
import re
import sys

import pytest

from support import ttop
from support.stage import STAGE
from support.syscalls import LOAD, both_engines, needs_bpf, start_gated, trace_while_stopped

WORK = STAGE, "repeat", 7, "distinct", 3, "say", "abc", "routine", 5, "child", "/absent/repeated"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("reports") / "run.ttop"
    return path, ttop.trace("trace", "-g", "-w", path, *WORK).events


def field(event, name):
    name = {"duration": "duration_ns", "call": "name"}.get(name, name)
    return event.get(name, event.get("args", {}).get(name))


def number(event, name):
    return field(event, name) if isinstance(field(event, name), int) else 0


def folded(*args):
    lines = ttop.run(*args, "--folded").stdout.splitlines()
    return {stack: int(size) for stack, size in (line.rsplit(" ", 1) for line in lines)}


@pytest.mark.parametrize("keys, summed", [("name", "duration"), ("pid,call,errno", "ret"),
                                          ("path", "duration_ns"), ("type,fd,count", "count")])
def test_groups_add_up_the_events(recording, keys, summed):
    path, events = recording
    counts, sums = collections.Counter(), collections.Counter()
    for event in events:
        key = tuple(field(event, name) for name in keys.split(","))
        counts[key] += 1
        sums[key] += number(event, summed)
    groups = ttop.trace("trace", "-r", path, "--by", keys, "--sum", summed).events
    members = [f"event_{name}" if name in ("type", "count") else name for name in keys.split(",")]
    assert [group["sum"] for group in groups] == sorted(sums.values(), reverse=True)
    assert {tuple(group[name] for name in members): (group["count"], group["sum"])
            for group in groups} == {key: (counts[key], sums[key]) for key in counts}


def test_trees_and_folded_stacks_take_the_same_weight(recording):
    path, events = recording
    total = sum(number(event, "duration") for event in events)
    paths = ttop.trace("trace", "-r", path, "--view", "tree", "--sum", "duration").events
    stacks = folded("trace", "-r", path, "--sum", "duration")
    assert sum(stacks.values()) == sum(group["sum"] for group in paths) == total
    assert sum(group["count"] for group in paths) == len(events)
    for group in paths:
        if "load_config" in group["callchain"]:
            assert stacks[";".join(group["callchain"]).replace(" ", ";")] == group["sum"]
    result = ttop.run("trace", "-r", path, "--view", "tree", "--sum", "ret")
    assert re.search(rf"^ +{len(events)} +\d+ 100.0%  - stage$", result.stdout, re.M)
    assert f"{sum(number(event, 'ret') < 0 for event in events)} negative" in result.stderr


@both_engines
def test_a_live_run_prints_groups(engine):
    options = "--engine", engine, "--filter", "path~/absent/r*"
    assert ttop.run("trace", *options, "--by", "errno,path", *WORK).stdout == (
        "abc\n    COUNT  ERRNO   PATH\n        8  ENOENT  /absent/repeated\n")
    group = ttop.trace("trace", *options, "--view", "top", *WORK).one(type="group")
    assert (group["comm"], group["caller"], group["count"]) == ("stage", "load_config", 8)
    assert group["caller_line"].startswith("stage.c:") and group["sum"] is None
    groups = ttop.trace("trace", *options, "--by", "stack", *WORK).events
    assert [(group["count"], "main" in ttop.symbols(group)) for group in groups] == \
        [(7, True), (1, True)]


def test_faults_and_probes_are_grouped(tmp_path):
    faults = ttop.trace("faults", "--by", "mapping", "-w", tmp_path / "run.ttop", STAGE).events
    events = ttop.trace("faults", "-r", tmp_path / "run.ttop").events
    assert {group["mapping"]: group["count"] for group in faults} == \
        collections.Counter(event["mapping"] for event in events)
    hits = ttop.trace("probe", "-x", STAGE, "-e", "load_config path:string flags", "--by", "path",
                      "--sum", "flags", STAGE, "repeat", 3, "create", "/absent/new").events
    assert [(hit["path"], hit["count"], hit["sum"]) for hit in hits] == \
        [("/absent/new", 1, 65), ("/absent/repeated", 3, 0)]


@needs_bpf
def test_outside_text_stays_text():
    args = "-e", "openat", "--errno", "ENOENT", "--by", "path", STAGE, "open", b"/absent/\x1b\xff"
    assert r"/absent/\x1b\xff" in ttop.run("trace", *args).stdout
    assert ttop.trace("trace", *args).one(escaped=True)["path"] == "/absent/\x1b\\xff"


@pytest.mark.parametrize("args, message", [
    ("trace --by comm,pth", "no field 'pth'. Did you mean path?"),
    ("faults --sum majr", "Did you mean major?"),
    ("trace --folded --sum durtion", "Did you mean duration?"),
    ("trace --sum comm", "no quantity"),
    ("trace --by comm,,pid", "name is missing"),
    ("trace --by comm,", "name is missing"),
    ("trace --by pid --by pid", "named twice"),
    ("trace --by a,b,c,d,e,f,g,h,i", "at most 8"),
    ("trace --view flame", "Choose top or tree"),
    ("trace --view tree --by pid", "Leave out --view tree"),
    ("trace --folded --by pid", "Leave out --view and --by"),
    ("trace -s --by pid", "Leave out --view, --by and --sum"),
    ("stat --by name", "no events to group"),
])
def test_a_mistake_is_refused_before_the_command_runs(tmp_path, args, message):
    assert message in ttop.run(*args.split(), "touch", tmp_path / "ran", status=2).stderr
    assert not (tmp_path / "ran").exists()


def test_a_replay_names_a_mistyped_field(recording):
    result = ttop.run("trace", "-r", recording[0], "--by", "erno", status=2)
    assert "Did you mean errno?" in result.stderr and not result.stdout


@needs_bpf
def test_groups_are_bounded_and_the_cut_is_told():
    script = "import os\nfor i in range(110_000): os.access(f'/absent/{i > 4 and i}', 0)"
    trace = ttop.trace("trace", "--errno", "ENOENT", "--filter", "path~/absent/*", "--by", "path",
                       "--buffer", "64M", sys.executable, "-Sc", script)
    groups = trace.where(type="group")
    assert len(groups) <= 100_000 and (groups[0]["path"], groups[0]["count"]) == \
        ("/absent/False", 5)
    assert sum(group["count"] for group in groups) == trace.summary["delivered"]
    assert f"{trace.one(others=True)['count']} events count as others" in trace.stderr


@both_engines
def test_all_views_agree_under_loss(spawn, background, terminal, tmp_path, engine):
    sizes = 4000, 5000
    floods = [start_gated(spawn, LOAD, "fail", size) for size in sizes]
    path = tmp_path / "run.ttop"
    live = trace_while_stopped(background, floods, "--engine", engine, "-gw", path, "--by", "pid")
    counts = {group["pid"]: group["count"] for group in live.where(type="group")}
    counted, lost = sum(counts.values()), live.summary["lost"]
    unplaced = 0 if engine == "bpf" else lost
    assert lost and counted + unplaced == sum(sizes)

    replay = "trace", "-r", path
    assert ttop.trace(*replay, "--by", "pid").events == live.events
    assert {total["pid"]: total["calls"] for total in
            ttop.trace(*replay, "-s").where(type="process_total")} == counts
    assert sum(group["count"] for group in
               ttop.trace(*replay, "--view", "tree").where(type="group")) == counted
    stacks = folded(*replay)
    assert sum(stacks.values()) == sum(sizes) and stacks["[lost]"] == lost
    rows = ttop.run(*replay, "--by", "name").stdout.splitlines()[1:]
    assert sum(int(row.split()[0]) for row in rows) == sum(sizes)

    pid, count = next(iter(counts.items()))
    only = "--filter", f"pid={pid}"
    assert ttop.trace(*replay, *only, "-s").one(name="openat")["calls"] == count
    assert ttop.trace(*replay, *only, "--by", "name").one(type="group")["count"] == count

    terminal.start(*replay, "--by", "pid")
    for pid, count in counts.items():
        terminal.wait_for(re.compile(rf" {count} .* {pid}\b"))
    terminal.keys("v")
    terminal.wait_for(re.compile(rf" {counted} +100.0% .* openat ENOENT"))
    terminal.keys("v")
    terminal.wait_for(f" {counted} events, 100.0%")
