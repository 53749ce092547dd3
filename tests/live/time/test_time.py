"""ttop time against the clock, the kernel's own counts and perf."""
import os
import re
import shutil
import signal
import subprocess

import pytest

from support import spending, ttop
from support.spending import MS, SPEND, each_engine, needs_bpf, total_ns, within

# Holds a whole burst even without BPF, where each switch takes 8 KiB.
ROOMY = ("--buffer", "64M")


@each_engine
def test_known_sleeps(engine):
    spending.check_known_sleeps(engine)


@each_engine
def test_time_inside_an_exec_has_no_callchain_of_the_old_program(engine):
    script = "run() { for i in $(seq 50); do env env env true; done; }; run & run & run; wait"
    result = ttop.trace("time", "--engine", engine, *ROOMY, "--children", "--",
                        "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", script)
    assert result.where(stack_end="kernel-only")
    assert result.summary["without_mapping"] == 0


@each_engine
def test_each_threads_parts_add_up_to_its_life(engine):
    stacks = ["--no-stack"] * (engine == "perf")
    result, measured = spending.check_parts_add_up(engine, *ROOMY, *stacks, SPEND, "mixture=100")
    assert total_ns(result.where(type="sample", tid=measured["work_tid"])) >= 95 * MS
    waits = result.where(type="wait", tid=measured["pong_tid"])
    assert sum(wait.get("count", 1) for wait in waits) >= 9_000 > 2 * len(waits)


@each_engine
@pytest.mark.slow
def test_short_waits_go_to_their_own_stacks(engine):
    result, measured = spending.trace("--engine", engine, *ROOMY, SPEND, "short_naps=2000")
    first, second = (total_ns(within(result.events, name)) for name in ("first_nap", "second_nap"))
    expected = measured["first_nap"] / (measured["first_nap"] + measured["second_nap"])
    assert first / (first + second) == pytest.approx(expected, abs=0.18)


@needs_bpf
def test_objects_and_wakers():
    spending.check_objects_and_wakers()


@needs_bpf
def test_timers_have_no_waker():
    spending.check_timers_have_no_waker()


@needs_bpf
def test_an_uninterruptible_wait_has_its_kernel_stack():
    spending.check_kernel_stack()


@needs_bpf
def test_a_stop_and_a_wait_from_before_the_trace(spawn, background):
    process = spending.start_blocked(spawn)
    run = background("time", "--duration", "0", "-p", process.pid)
    process.send_signal(signal.SIGSTOP)
    ttop.wait_until(lambda: spending.state_of(process.pid) == "T")
    run.wait_for('"ongoing":false')
    process.send_signal(signal.SIGCONT)
    process.stdin.close()
    result = run.finish()
    older = result.where(call="read", ongoing=False)[0]
    assert older["at_least"] and "await_line" in ttop.symbols(older)
    stop = result.one(state="stopped", ongoing=False)
    assert not stop["at_least"] and "await_line" in ttop.symbols(stop)


@each_engine
@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("perf"), reason="perf is not installed")
def test_the_profile_is_perfs(engine, tmp_path):
    """Both watch the same run."""
    data = tmp_path / "perf.data"
    result, _ = spending.trace("--engine", engine, *ROOMY, "-F", "1999", "perf", "record", "-qN",
                               "--no-bpf-event", "-e", "cpu-clock", "-F", "1777", "-o", data,
                               SPEND, "work=400")
    script = subprocess.run(["perf", "script", "-F", "ip,sym", "-i", data], check=True,
                            capture_output=True, text=True).stdout
    light, heavy = (total_ns(within(result.where(type="sample"), name))
                    for name in ("light_work", "heavy_work"))
    perfs = script.count("light_work") / (script.count("light_work") + script.count("heavy_work"))
    assert light / (light + heavy) == pytest.approx(perfs, abs=0.1)
    sample = within(result.where(type="sample"), "heavy_work")[-1]
    assert "main" in ttop.symbols(sample)[-4:-2] and sample["stack_end"] == "complete"


@each_engine
def test_the_time_after_the_last_sample_has_its_stack(engine):
    result, _ = spending.trace("--engine", engine, "-F", "499", SPEND, "work=100")
    *_, last, rest = result.where(type="sample")
    assert rest["stack"] == last["stack"] != []


@each_engine
def test_a_wait_that_outlasts_the_trace_counts_once(engine, spawn):
    process = spending.start_blocked(spawn)
    result, _ = spending.trace("--engine", engine, "--for", "300ms", "--by", "tid",
                               "-p", process.pid)
    group = result.one(type="group")
    assert group["count"] == 1 and group["sum"] >= 250 * MS


@each_engine
def test_one_half_only(engine):
    for option, kind in ("--waits", "wait"), ("--on-cpu", "sample"):
        result, _ = spending.trace("--engine", engine, option, "-F", "999", SPEND, "naps=2",
                                   "work=50")
        assert {event["type"] for event in result.events} == {kind}


def test_duration_lists_only_long_waits_but_views_keep_all():
    scenes = SPEND, "short_naps=50", "naps=20"
    result, _ = spending.trace("--waits", "--duration", "50", *scenes)
    assert min(wait["duration_ns"] for wait in result.where(ongoing=False)) >= 50 * MS
    assert within(result.events, "second_nap")
    result, _ = spending.trace("--waits", "--duration", "50", "--by", "comm", *scenes)
    assert result.one(type="group")["sum"] >= 95 * MS


@needs_bpf
def test_losses_are_counted(spawn, background):
    process = spending.start_blocked(spawn, "short_naps=300")
    run = background("time", "--waits", "--duration", "0", "--buffer", "64K", "-p", process.pid)
    before = {name: int(count) for name, count in re.findall(
        r"(\w+)_ctxt_switches:\s+(\d+)", open(f"/proc/{process.pid}/status").read())}
    run.process.send_signal(signal.SIGSTOP)
    try:
        measured = spending.figures(process.communicate(b"\n")[0].decode())
    finally:
        run.process.send_signal(signal.SIGCONT)
    result = run.finish()
    sleeps = measured["sleeps"] - before["voluntary"] + 1
    preemptions = measured["preemptions"] - before["nonvoluntary"]
    # A sleep is followed by a wait for a CPU, unless it is woken from another CPU before it has
    # left its own. The workload does not count the waits of its exit.
    seen = result.summary["lost"] + len(result.where(type="wait", ongoing=False))
    assert result.summary["lost"] > 500
    assert 1.75 * sleeps + preemptions <= seen <= 2 * sleeps + preemptions + 20


@needs_bpf
@pytest.mark.slow
def test_a_flood_of_waits_is_summed():
    result, measured = spending.trace("--no-stack", *ROOMY, SPEND, "crowd=1500")
    assert "longer ones are summed too" in result.stderr and result.summary["lost"] == 0
    events = result.where(tid=measured["crowd_tid"])
    sleeps = [event for event in events if event["state"] == "sleeping"]
    assert sum(sleep.get("count", 1) for sleep in sleeps) >= 740 > 1.1 * len(sleeps)
    assert total_ns(events) >= 0.99 * measured["crowd_lived"]


@pytest.mark.slow
def test_text_views_and_replay(tmp_path):
    recording = tmp_path / "run.ttop"
    live = ttop.run("time", "-w", recording, "-o", "/dev/stderr", SPEND, "naps=20", "work=50")
    assert re.search(r"spend +\d+ \[\d+\] +[\d.]+: [\d.]+ ms sleeping(?s:.*) first_nap \(",
                     live.stderr)
    printed = re.sub(r"\Attop: this ttop was built without BPF.*\n", "", live.stderr)
    assert ttop.run("time", "-r", recording).stdout == printed
    events = ttop.trace("time", "-r", recording).events
    folded = ttop.run("time", "-r", recording, "--folded").stdout.splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == total_ns(events)
    running = ttop.trace("time", "-r", recording, "--filter", "state=running", "--by", "comm")
    assert running.one(type="group")["sum"] == total_ns(e for e in events if e["type"] == "sample")


@pytest.mark.parametrize("words, complaint", [
    (["-F", "0"], "-F"), (["-F", "10001"], "10000"), (["--duration", "soon"], "soon"),
    (["--engine", "magic"], "bpf or perf"), (["--filter", "wakr=x"], "waker")])
def test_bad_options(words, complaint):
    assert complaint in ttop.run("time", *words, "true", status=2).stderr


@needs_bpf
def test_a_client_is_known_after_its_server_has_gone():
    """The port is one that a client could have, and no listener is left to tell."""
    script = """import os, socket, time
listener = socket.create_server(('127.0.0.1', 0))
client, server = socket.create_connection(listener.getsockname()), listener.accept()[0]
listener.close()
reader = os.getpid()
if not os.fork():
    while ') S ' not in open(f'/proc/{reader}/stat').read(): pass
    time.sleep(0.05); client.send(b'x'); os._exit(0)
server.recv(1)"""
    waits = ttop.trace("time", "--waits", "/usr/bin/python3", "-Ic", script).where(call="recvfrom")
    assert waits[-1]["on"].startswith("TCP client 127.0.0.1:") and waits[-1]["idle"]
