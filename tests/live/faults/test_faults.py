"""Faults that the kernel serves."""
import os
import re
import signal
import subprocess
import sys

import pytest

from support import faults, ttop
from support.faults import PAGE, TOUCH, x86_only


def test_known_pages_are_reported_exactly():
    result, at = faults.trace("-g", TOUCH, "pages=200")
    events = faults.check_pages(result, at["base"], 200)
    assert all(event["duration_ns"] > 0 for event in events)
    assert {event["access"] for event in events} == {"write" if faults.ON_X86 else None}
    assert result.summary["lost"] == 0


@x86_only
def test_32_bit_program():
    result, at = faults.trace("-g", ttop.workload("faults/touch32"), "pages=20")
    event = faults.check_pages(result, at["base"], 20)[0]
    assert "eax" in event["regs"] and "r8" not in event["regs"]


def test_addresses_are_resolved():
    result, at = faults.trace(TOUCH, "places")
    found = {name: result.one(addr=hex(address)) for name, address in at.items()}
    assert [found[name]["mapping"] for name in ("data", "heap", "stack", "anon")] == \
        [os.path.realpath(TOUCH), "[heap]", "[stack]", "[anon]"]
    assert (found["bss"]["symbol"], found["bss"]["symbol_offset"]) == ("zeroed_table", "0x28005")
    assert (found["data"]["symbol"], found["data"]["symbol_offset"]) == ("filled_table", "0x2007")
    with open(TOUCH, "rb") as program:
        assert program.read()[int(found["data"]["offset"], 16) - 0x2007] == 1
    assert not {"regs", "stack"} & found["anon"].keys()


def test_attaching_and_memory_that_mremap_moved(spawn, background):
    process = spawn(TOUCH, "wait", "pages=10", "moved", "wait")
    process.stdout.readline()
    run = background("faults", "-g", "-p", process.pid)
    process.stdin.write(b"x")
    at = faults.places((process.stdout.readline() + process.stdout.readline()).decode())
    run.wait_for(f'"{at["moved"]:#x}"')
    result = run.finish(signal.SIGINT)
    faults.check_pages(result, at["base"], 10)
    assert result.one(addr=hex(at["moved"]))["mapping"] == "[anon]"


@pytest.mark.parametrize("options", [["-g"], ["--major", "-g"], ["--major"], ["--minor"]])
def test_major_faults_on_an_evicted_file(tmp_path, options):
    result, at = faults.trace(*options, TOUCH, "evicted", cwd=tmp_path)
    if at["resident"]:
        pytest.skip("this file system keeps its files in memory")
    events = [e for e in faults.within(result, at["base"], 4) if "evicted" in e["mapping"]]
    if "--minor" in options:
        assert not events and {e["outcome"] for e in result.events} == {"minor"}
        return
    assert [(e["offset"], e["major"]) for e in events] == [(hex(i * PAGE), True) for i in range(4)]
    assert all(e["mapping"] == str(tmp_path / "evicted.data") and e["duration_ns"] for e in events)
    assert "-g" not in options or ttop.symbols(events[0])[0] == "peek"
    assert "--major" not in options or all(e["major"] for e in result.events)


def test_fault_in_the_kernel():
    result, at = faults.trace("-g", TOUCH, "kernel")
    event = result.one(addr=hex(at["base"]), mode="kernel")
    assert event["stack"][0]["kernel"] and event["stack"][0]["addr"] == event["ip"]
    assert any("pipe_read" in (symbol or "") for symbol in ttop.symbols(event))
    assert "fault_in_kernel" in faults.user_symbols(event)
    refused = result.where(addr=hex(at["bad"]))
    assert {(e["outcome"], e["mapping"]) for e in refused} == {("unresolved", "[unmapped]")}


@pytest.mark.parametrize("option, mode", [("--exclude-user", "kernel"),
                                          ("--exclude-kernel", "user")])
def test_modes_select(option, mode):
    result, _ = faults.trace(option, TOUCH, "kernel")
    assert {event["mode"] for event in result.events} == {mode}


def test_faults_inside_exec_have_no_user_stack():
    trace = ttop.trace("faults", "-g", "--", "sh", "-c", "exec /bin/true")
    loading = [fault for fault in trace.where(type="fault")
               if "load_elf_binary" in ttop.symbols(fault)]
    assert {fault["stack_end"] for fault in loading} == {"kernel-only"}
    assert "unknown mapping" not in trace.stderr


def test_excluding_both_modes_is_refused():
    result = ttop.run("faults", "--exclude-user", "--exclude-kernel", "true", status=2)
    assert "leave no faults" in result.stderr


def test_cpus_select():
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("there is only one CPU")
    for cpu, expected in ((cpus[0], 5), (cpus[1], 0)):
        result, at = faults.trace("-C", cpu, "taskset", "-c", cpus[0], TOUCH, "pages=5")
        # The loader may have had a file at the same address.
        mappings = [event["mapping"] for event in faults.within(result, at["base"], 5)]
        assert mappings.count("[anon]") == expected


TWO_THREADS = """
import mmap, os, threading

def touch():
    with mmap.mmap(-1, 50 * mmap.PAGESIZE) as pages:
        pages[::mmap.PAGESIZE] = bytes(50)

def second():
    print(threading.get_native_id(), flush=True)
    os.read(0, 1)
    touch()

thread = threading.Thread(target=second)
thread.start()
thread.join()
touch()
"""


def test_threads_select(spawn, background):
    process = spawn(sys.executable, "-c", TWO_THREADS)
    tid = int(process.stdout.readline())
    run = background("faults", "-t", tid)
    process.communicate(b"x")
    events = run.finish().events
    assert {event["tid"] for event in events} == {tid}
    assert sum("/dev/zero" in event["mapping"] for event in events) == 50


def test_total_equals_perf_stat(spawn, background, tmp_path):
    """Both watch the same run of the same process."""
    process = spawn(TOUCH, "wait", "pages=3000", "places", "kernel", "wait")
    process.stdout.readline()
    run = background("faults", "-p", process.pid)
    perf = spawn("perf", "stat", "-x,", "-e", "page-faults", "-p", process.pid, "--",
                 "sh", "-c", "echo counting; read line", stderr=subprocess.PIPE)
    assert perf.stdout.readline() == b"counting\n"
    process.communicate(b"xx")
    counted = re.search(r"^(\d+),", perf.communicate(b"\n")[1].decode(), re.M)
    assert run.finish().summary["seen"] == int(counted[1]) > 3000


def test_losses_are_counted_in_faults(spawn, background):
    process = spawn(TOUCH, "wait", "pages=1", "wait", "pages=5000", "wait")
    process.stdout.readline()
    run = background("faults", "-g", "--buffer", "128K", "-p", process.pid)

    def go_on():
        process.stdin.write(b"x")
        process.stdout.readline()
        process.stdout.readline()
        with open(f"/proc/{process.pid}/stat") as stat:
            return int(stat.read().split()[9])

    with open(f"/proc/{process.pid}/stat") as stat:
        before = int(stat.read().split()[9])
    go_on()
    run.process.send_signal(signal.SIGSTOP)
    after = go_on()
    run.process.send_signal(signal.SIGCONT)
    summary = run.finish(signal.SIGINT).summary
    assert summary["lost"] > 0 and summary["seen"] == after - before


@x86_only
def test_text():
    head = r"^ {11}touch +\d+ \[\d{3}\] +\d+\.\d{6}: page-fault: addr %016x minor \[anon\]\+0x\w+"
    text = ttop.run("faults", "-b", TOUCH, "pages=1").stdout
    assert re.search(head % faults.places(text)["base"] + r" write ip poke\+0x\w+ \(/.*/touch\)$",
                     text, re.M)
    text = ttop.run("faults", "-b", "-g", TOUCH, "pages=1").stdout
    assert re.search(head % faults.places(text)["base"] +
                     r" write\n {17}RIP: \w{16} RSP: \w{16} RFLAGS:\w{8}\n"
                     r"(.*\n){3}.*R12: 1122334455667788\n(.*\n){2} +poke .* touch\.c:\d+\n",
                     text, re.M)
