"""Queries whose two events happen in different threads, and the recipes."""
import re

import pytest

from support import ttop

NAPS = ttop.workload("probes/naps")
# A timer expires in an interrupt of whatever runs, as a disk request completes.
TIMERS = ("timers=SELECT a.function, a.STACKTRACE, (b.TIMESTAMP - a.TIMESTAMP) AS latency_ns "
          "FROM timer.hrtimer_start AS a JOIN timer.hrtimer_expire_entry AS b "
          "ON a.hrtimer = b.hrtimer AND b.function = a.function")


def naps_in(trace):
    return [hit for hit in trace.where(name="synthetic/timers", comm="naps")
            if hit["text"]["function"] == "hrtimer_wakeup"]


@pytest.mark.realtime
def test_the_target_applies_to_the_thread_that_a_hit_is_about(spawn):
    spawn("sh", "-c", "while sleep 0.05; do :; done")
    trace = ttop.trace("probe", "--sql", TIMERS, "--recipe", "wakeup-latency", "--recipe",
                       "slow-reads", "--recipe", "new-processes", NAPS, 20)
    assert {hit["comm"] for hit in trace.events} == {"naps", "answerer"}
    assert len(naps_in(trace)) == 20 and trace.summary["lost"] == 0
    for hit in naps_in(trace):
        assert "nap" in ttop.symbols(hit) and hit["args"]["latency_ns"] > 0
    wakeups = trace.where(name="synthetic/wakeup", comm="naps")
    assert wakeups and len({hit["tid"] for hit in wakeups}) == 1
    assert all("try_to_wake_up" in ttop.symbols(hit) for hit in wakeups)
    reads = trace.where(name="synthetic/slow_read", comm="naps")
    assert all(hit["args"]["latency_ns"] > 10e6 for hit in reads) and len(reads) < 20
    assert "ask" in ttop.symbols(reads[-1]) and reads[-1]["args"]["ret"] == 1
    assert trace.one(name="sched/sched_process_exec")["args"]["filename"] == NAPS


@pytest.mark.matrix
def test_on_the_whole_system_no_end_is_missed():
    assert len(naps_in(ttop.trace("probe", "-a", "--allow", "high-rate", "--sql", TIMERS, NAPS,
                                  20))) == 20


@pytest.mark.matrix
def test_the_kernel_takes_several_keys_for_an_event_that_is_built_on():
    trace = ttop.trace("probe", "-a", "--allow", "high-rate", "--sql", TIMERS, "-e",
                       "e:again synthetic.timers ns=$latency_ns", NAPS, 20)
    assert "the kernel joins synthetic/timers, since another event" in trace.stderr
    assert len(trace.where(name="probe/again")) > 0


@pytest.mark.kernel("6.1")
@pytest.mark.parametrize("option, text, words", [
    ("--sql", TIMERS.replace("b.function", "b.functoin"), "Did you mean function?"),
    ("--sql", TIMERS.replace("b.function", "b.expires"), "It is one of hrtimer_start"),
    ("--sql", TIMERS.replace("b.function", "a.mode"), "a field of each event"),
    ("--recipe", "blok-latency", "Did you mean block-latency?")])
def test_mistakes_come_before_the_run(option, text, words, tmp_path):
    assert words in ttop.run("probe", option, text, "touch", tmp_path / "ran", status=2).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
@pytest.mark.kernel("6.12")
def test_a_recipe_is_changed_armed_and_divided_by_process(terminal):
    terminal.start("probe", "sh", "-c", f"while {NAPS} 5; do :; done")
    terminal.wait_for("Ctrl-R offers recipes")
    terminal.keys("a", "C-r", *"wake", "Enter")
    terminal.wait_for(re.compile(r"Start +sched:sched_waking.*with end +next_pid", re.DOTALL))
    terminal.keys(*"latency_ns>0", "Enter")
    terminal.wait_for("latency_ns: ")
    terminal.keys("H", "B", *"comm", "Enter")
    terminal.wait_for(re.compile(r"(?s)latency_ns in synthetic/wakeup by comm.* [mu]s +naps"))
    terminal.quit()
