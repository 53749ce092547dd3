"""--children, and what ttop says without it."""
import signal
import subprocess

import pytest

from support import ttop
from support.family import (FAMILY, Nginx, Orders, check_uprobe_outlasts_helpers, children_of,
                            is_running, start_family)
from support.stage import Stage
from support.syscalls import both_engines, needs_bpf

# For each source: its arguments, and whether an event comes from the workload's serve().
SOURCES = pytest.mark.parametrize("args, served", [
    pytest.param(["trace", "--engine", engine, "--failure"],
                 lambda event: (event.get("path") or "").startswith("/absent/"),
                 id=engine, marks=marks) for engine, marks in [("bpf", needs_bpf), ("perf", ())]
] + [
    pytest.param(["probe", "-x", FAMILY, "-e", "serve"], lambda event: event["type"] == "probe",
                 id="probe"),
    pytest.param(["faults", "-g"],
                 lambda event: event["type"] == "fault" and "serve" in ttop.symbols(event),
                 id="faults"),
])


@SOURCES
def test_descendants_that_exist_at_attach(spawn, background, args, served):
    master = start_family(spawn, "master")
    run = background(*args, "--children", "-p", master.pid)
    master.stdin.close()
    trace = run.finish()
    assert {event["comm"] for event in trace.events if served(event)} == {"worker", "helper"}
    assert "--children" not in trace.stderr


@SOURCES
def test_descendants_that_outlive_the_command(tmp_path, background, args, served):
    with Orders(tmp_path) as orders:
        run = background(*args, "--children", "--", FAMILY, "daemon", cwd=tmp_path)
        daemon = int(orders.reply())
        ttop.wait_until(lambda: f"left family/{daemon} running" in run.err.read_text())
        orders.give("late")
    run.process.wait(ttop.PATIENCE)
    assert run.process.returncode == 3
    assert {event["pid"] for event in run.lines_so_far() if served(event)} == {daemon}


def page_faults(trace):
    return sum(event["value"] for event in trace.where(type="counter", name="page-faults"))


def test_counters_count_the_family(spawn, background, tmp_path):
    master = start_family(spawn, "master")
    alone, family = (background("stat", "-e", "page-faults", *option, "-p", master.pid)
                     for option in ([], ["--children"]))
    master.stdin.close()
    assert page_faults(family.finish()) >= page_faults(alone.finish()) + 2 * 64

    with Orders(tmp_path) as orders:
        run = background("stat", "-e", "page-faults", "--children", FAMILY, "daemon", cwd=tmp_path)
        orders.reply()
        ttop.wait_until(lambda: "tracing goes on" in run.err.read_text())
        for _ in range(10):
            orders.give("late")
    assert page_faults(run.finish(status=3)) >= 10 * 64


@pytest.mark.parametrize("option", ["-p", "-t"])
def test_descendants_that_are_left_out_are_named(spawn, background, option):
    master = start_family(spawn, "master")
    [worker] = children_of(master.pid)
    without, family = (background("trace", "--failure", *children, option, master.pid)
                       for children in ([], ["--children"]))
    master.stdin.close()
    trace = without.finish()
    assert not trace.where(path="/absent/worker")
    assert f"/{worker} and 1 more; --children" in trace.stderr
    assert family.finish().one(path="/absent/worker")["pid"] == worker


def test_a_daemon_that_is_left_out_is_named_and_lives(tmp_path, background):
    with Orders(tmp_path) as orders:
        run = background("trace", "--failure", FAMILY, "daemon", cwd=tmp_path)
        daemon = int(orders.reply())
        assert f"left family/{daemon} running; --children" in run.finish(status=3).stderr
        orders.give("alive")


def test_stopping_signals_nothing_that_an_ended_command_left(tmp_path, background):
    with Orders(tmp_path) as orders:
        run = background("trace", "--failure", "--children", FAMILY, "background", cwd=tmp_path)
        daemon = int(orders.reply())
        ttop.wait_until(lambda: "tracing goes on" in run.err.read_text())
        run.finish(signal.SIGTERM, status=3)
        assert is_running(daemon)
        orders.give("alive")


def test_ttop_is_no_descendant_of_its_own_shell():
    result = subprocess.run(["sh", "-c", f"{ttop.TTOP} trace --for 1ms -p $$; true"],
                            capture_output=True, encoding="utf-8", timeout=ttop.PATIENCE)
    assert "wait4" in result.stdout and "left out" not in result.stderr


@pytest.mark.parametrize("option, form", [("-p", "{} {}"), ("-p", "{}\n{}\n"), ("-t", "  {}\n {}"),
                                          ("-p", "{},{}")])
def test_lists_as_pidof_pgrep_and_ps_print_them(spawn, background, option, form):
    stages = Stage(spawn), Stage(spawn)
    run = background("trace", "--failure", option, form.format(*(stage.pid for stage in stages)))
    for stage in stages:
        stage.tell("open /absent/listed")
    events = run.finish(signal.SIGINT).where(path="/absent/listed")
    assert [event["pid"] for event in events] == [stage.pid for stage in stages]


@pytest.mark.parametrize("text, message", [("", "the list is empty"), (" \n", "the list is empty"),
                                           ("12 x", "'x' is no process")])
def test_bad_lists_are_refused(text, message):
    assert message in ttop.run("trace", "-p", text, status=2).stderr


@both_engines
def test_an_nginx_workers_failing_open(tmp_path, background, engine):
    with Nginx(tmp_path) as nginx:
        run = background("trace", "--engine", engine, "--failure", "-g", "--children", "-p",
                         nginx.master.pid)
        assert nginx.status_of("/missing.html") == 404
        run.wait_for("missing.html")
        event = run.finish(signal.SIGINT).one(path=f"{tmp_path}/missing.html")
    assert event["pid"] in nginx.workers and (event["name"], event["errno"]) == ("openat", "ENOENT")
    names = ttop.symbols(event)
    assert names.index("ngx_open_cached_file") < names.index("ngx_spawn_process")
    assert event["stack_end"] == "complete"


def test_a_uprobe_stays_in_a_process_whose_children_exit(background, tmp_path):
    check_uprobe_outlasts_helpers(background, tmp_path)
