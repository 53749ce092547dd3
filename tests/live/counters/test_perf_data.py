"""Round trips with the real perf, in both directions."""
import re
import signal
import struct
import subprocess

import pytest

from support import ttop
from support.counters import (GETPPID, Callers, amounts, check_perf_file, check_ttop_file,
                              need_perf_to_know_the_mark_for_threads, need_perf_to_read_our_files,
                              perf, perf_command, rows)

BUSY = ["sh", "-c", "for i in 1 2 3 4 5; do sleep 0.02; done"]
STAT_RECORD = 76


@pytest.fixture
def data(tmp_path):
    return tmp_path / "counts.data"


def record(data, *args, **options):
    table = ttop.run("stat", "record", "-o", data, *args, **options).stdout
    check_ttop_file(data, table)
    return table


def test_perf_reads_the_default_set(data):
    table = record(data, *BUSY)
    assert int(amounts(table, "page-faults")[""]) > 100
    listed = re.findall(r"PERF_RECORD_(\w+)", perf("report", "-D", "-i", data).stdout)
    assert [name for name in dict.fromkeys(listed) if name != "EVENT_UPDATE"] == [
        "THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT", "STAT_ROUND"]


def test_perf_takes_the_file_for_one_of_counts(data):
    record(data, "true")
    header = perf("report", "--header-only", "-i", data).stdout
    assert "contains stat data" in header and "bpf_prog_info" not in header


def test_version_1_opens():
    table = ttop.run("stat", "report", "-i",
                     ttop.SOURCE / "tests/recordings/counters-version-1.data").stdout
    assert [amounts(table, name)[""] for name in (
        "task-clock", "page-faults", "syscalls:sys_enter_openat")] == ["0.88", "51", "9"]


def test_perf_reads_intervals(data):
    table = record(data, "-I", 20, "-e", "task-clock,faults", *BUSY)
    assert len({row.time for row in rows(table)}) > 1


def test_perf_reads_tracepoints_of_several_threads(data, spawn):
    callers = Callers(spawn, 3)
    args = ["-e", f"{GETPPID},syscalls:sys_exit_getppid,cs", "-p", callers.pid,
            *callers.turn_command()]
    assert amounts(record(data, *args), GETPPID) == {"": "6000"}
    assert "PERF_RECORD_THREAD_MAP nr: 4" in perf("report", "-D", "-i", data).stdout
    need_perf_to_know_the_mark_for_threads()
    by_thread = amounts(record(data, "--per-thread", *args), GETPPID)
    assert sorted(by_thread.values()) == ["0", "1000", "2000", "3000"]


def test_perf_reads_counts_per_cpu(data):
    table = record(data, "-A", "-I", 30, "-e", "task-clock,faults", *BUSY)
    assert "CPU0" in amounts(table, "faults")


def test_ttop_reads_perfs_files(data, spawn):
    assert int(amounts(check_perf_file(data, *BUSY), "page-faults")[""]) > 100
    check_perf_file(data, "-I", 20, "-e", "task-clock,cs:u,faults", *BUSY)
    callers = Callers(spawn, 3)
    args = ["-e", f"{GETPPID},task-clock", "-p", callers.pid, *callers.turn_command()]
    assert amounts(check_perf_file(data, *args), GETPPID) == {"": "6000"}
    assert len(amounts(check_perf_file(data, "--per-thread", *args), GETPPID)) == 4


def test_pipes_in_both_directions(data):
    def through(writer, reader):
        written = subprocess.run(writer, capture_output=True, check=True).stdout
        return written, subprocess.run(reader, input=written, capture_output=True, check=True)

    need_perf_to_read_our_files()
    ours, theirs = [ttop.TTOP, "stat", "report", "-i", "-"], perf_command("stat", "report")
    for writer in ([ttop.TTOP, "stat", "record", "-o", "-", "echo", "noise"],
                   perf_command("stat", "record", "true")):
        written, by_perf = through(writer, theirs)
        data.write_bytes(written)
        with open(data) as file:
            by_ttop = subprocess.run(ours, stdin=file, capture_output=True, check=True)
        assert rows(by_ttop.stdout.decode()) == rows(by_perf.stderr.decode())


def test_a_multiplexed_count_is_scaled_as_perf_scales_it(data):
    """Without a PMU nothing is multiplexed, so the readings in a real file are replaced."""
    record(data, "-e", "faults,cs,migrations", "true")
    content = bytearray(data.read_bytes())
    header = struct.pack("IHH", STAT_RECORD, 0, 48)
    places = [match.start() + 24 for match in re.finditer(re.escape(header), content)]
    readings = [(1000, 9000, 3000), (123456789, 7001, 4999), (0, 9000, 0)]
    assert len(places) == len(readings)
    for place, reading in zip(places, readings):
        struct.pack_into("QQQ", content, place, *reading)
    data.write_bytes(content)

    table = ttop.run("stat", "report", "-i", data).stdout
    assert rows(table) == rows(perf("stat", "report", "-i", data).stderr)
    assert {(r.name, r.amount, r.coverage) for r in rows(table)} >= {
        ("faults", "3000", "33.33"), ("migrations", "<not counted>", "0.00")}
    event = ttop.Trace(ttop.run("stat", "report", "--json", "-i", data).stdout).one(name="faults")
    assert [event[key] for key in ("value", "raw", "enabled_ns", "running_ns")] == [
        3000, 1000, 9000, 3000]


def test_the_file_is_whole_after_sigkill(data, spawn):
    need_perf_to_read_our_files()
    callers = Callers(spawn, 1)
    run = spawn(ttop.TTOP, "stat", "record", "-o", data, "-I", 500, "-e", "cs", "-p", callers.pid)
    printed = run.stdout.readline() + run.stdout.readline()
    run.send_signal(signal.SIGKILL)
    assert rows(printed.decode())[0] in rows(perf("stat", "report", "-i", data).stderr)


def test_the_default_file_keeps_its_predecessor(tmp_path):
    tables = [ttop.run("stat", "record", "true", cwd=tmp_path).stdout for _ in range(2)]
    check_ttop_file(tmp_path / "perf.data.old", tables[0])
    assert rows(ttop.run("stat", "report", cwd=tmp_path).stdout) == rows(tables[1])


def test_a_recording_becomes_perf_data(data, tmp_path):
    live = ttop.run("stat", "-w", tmp_path / "run.ttop", "-I", 30, *BUSY).stdout
    both = ["-r", tmp_path / "run.ttop", "-o", tmp_path / "run.ttop"]
    assert "named twice" in ttop.run("stat", "record", *both, status=2).stderr
    assert record(data, "-r", tmp_path / "run.ttop") == live


def test_other_files_are_named(data, tmp_path):
    def refusal():
        return ttop.run("stat", "report", "-i", data, status=1).stderr

    assert "No such file" in refusal()
    perf("record", "-B", "-N", "--no-bpf-event", "-e", "faults", "-o", data, "true")
    assert "perf.data file of samples" in refusal()
    ttop.run("stat", "-w", data, "true")
    assert "is a ttop recording" in refusal()
    data.write_text("words\n")
    assert "is not a perf.data file" in refusal()
    ttop.run("stat", "record", "-o", data, "true")
    assert "is a perf.data file of counters" in ttop.run("-r", data, status=1).stderr
    data.write_bytes(data.read_bytes()[:1500])
    assert "damaged or cut" in refusal()
