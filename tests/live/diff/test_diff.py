"""ttop diff on real runs."""
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import good_runs, ttop
from support.good_runs import changes, record, untimed, web_server
from support.syscalls import needs_bpf, needs_paths_of_stat

FAILURES = ["trace", "--failure", "-g", "--explain"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["git", "tar"])
def test_two_good_runs_do_not_differ(tmp_path, name):
    good_runs.check_no_difference(tmp_path, name, good_runs.ALL_CALLS)


@needs_bpf
def test_a_worker_that_its_parent_dismisses_is_no_difference(tmp_path):
    script = """perl -e 'if ($p = fork) { kill TERM, $p if $ENV{DISMISSES}; wait }
        else { sleep 1000 if $ENV{DISMISSES} }'"""
    dismissed, finished = (record(tmp_path / f"{flag}.ttop", script, DISMISSES=flag)
                           for flag in "10")
    assert not [change for change in changes(dismissed, finished) if change["about"] == "exit"]
    assert "perl is no longer killed by SIGTERM" in str(changes(dismissed, finished, "--all"))


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    """One script on two "machines", which differ in many ways at once."""
    top = tmp_path_factory.mktemp("diff")
    script = """cat app.conf || :; cat old.conf || :; helper; curl -s $SERVER; sleep $PAUSE
        for i in $(seq $TRIES); do test -e /absent/lock || :; done
        t=$(mktemp -p .); test -e $t.$$ || :; test -e /proc/$$/absent || :
        sh -c "$LAST" || :"""
    for name, files in ("good", "app.conf"), ("bad", "old.conf"):
        (top / name).mkdir()
        (top / name / files).touch()
        (top / f"{name}-tools").mkdir()
        shutil.copy("/bin/true", top / f"{name}-tools/helper")
    with web_server() as first, web_server() as second:
        return first, second, *(
            record(top / f"{name}.ttop", f"PATH={top}/{name}-tools:$PATH; {script}", cwd=top / name,
                   SERVER=server, PAUSE=pause, TRIES=tries, LAST=last)
            for name, server, pause, tries, last in [("good", first, "0", "2", ":"),
                                                     ("bad", second, "0.5", "30", "kill -SEGV $$")])


@needs_bpf
def test_each_kind_of_change_is_found_and_nothing_else(staged):
    first, second, good, bad = staged
    found, top = changes(good, bad), good.parent
    assert [change["rank"] for change in found] == list(range(1, len(found) + 1))
    assert untimed(found) == [
        f"cat fails: openat {top}/bad/app.conf = ENOENT; it works in the good run",
        "sh is killed by SIGSEGV; in the good run it exits with 0",
        f"sh finds {top}/bad-tools/helper; the good run {top}/good-tools/helper",
        f"curl talks to {second}; the good run to {first}",
        f"cat no longer fails: openat {top}/good/old.conf = ENOENT; it works in the bad run",
        "sh fails 30 times instead of 2: newfstatat /absent/lock = ENOENT",
    ]
    assert [(change["kind"], change["good"], change["bad"]) for change in found
            if change["about"] == "failure"] == [("new", 0, 1), ("gone", 1, 0), ("more", 2, 30)]
    assert found[0]["evidence"][0].startswith("cause: ")
    assert found[0]["stack"] and found[1]["stack"]
    slower, = [change for change in found if "in clock_nanosleep" in change["text"]]
    assert slower["kind"] == "slower" and slower["bad"] >= 5e8


def test_the_outputs_agree(staged, tmp_path):
    *_, good, bad = staged
    found, text = changes(good, bad), ttop.run("diff", good, bad).stdout
    assert all(f"\n{c['rank']}. {c['kind']}: {c['text']}\n" in text for c in found)
    assert "more rank lower" in ttop.run("diff", good, bad, "--max-changes", 2).stdout
    assert "No differences." in ttop.run("diff", bad, bad).stdout
    assert not changes(bad, bad, "--all")
    with open(good) as piped:
        assert ttop.trace("diff", "-", bad, stdin=piped).where(type="change") == found
    assert {change["about"] for change in changes(good, bad, "--filter", "comm=curl")} <= {
        "peer", "time", "count"}
    folded = ttop.run("diff", "--folded", good, bad).stdout
    rows = [line.rsplit(" ", 2) for line in folded.splitlines()]
    assert [row[1:] for row in rows if row[0].startswith("sh;")
            and row[0].endswith(" ENOENT") and int(row[2]) - int(row[1]) == 28]


def test_builds_of_one_program_do_not_differ(tmp_path):
    runs = []
    for name, flags in ("app", ["-O0", "-g"]), ("app-next", ["-O2", "-g"]), ("stripped", ["-s"]):
        subprocess.run(["cc", "-D_GNU_SOURCE", "-pthread", *flags, "-o", tmp_path / name,
                        ttop.SOURCE / "tests/workloads/manual/app.c"], check=True)
        runs.append(tmp_path / f"{name}.ttop")
        ttop.run(*FAILURES, "-q", "-w", runs[-1], tmp_path / name, status=None)
    assert not untimed(changes(*runs[:2])) and not untimed(changes(*runs[1:]))
    folded = ttop.run("diff", "--folded", *runs[:2]).stdout.splitlines()
    assert any(line.startswith("app;main;") for line in folded)
    assert all(line.split()[-1] == line.split()[-2] for line in folded)


def test_a_call_that_never_returns_is_found(background, tmp_path):
    runs = [tmp_path / "good.ttop", tmp_path / "bad.ttop"]
    ttop.run("trace", "-q", "-w", runs[0], "cat")
    hung = background("trace", "-w", runs[1], "sh", "-c", "mkfifo f; exec cat <>f", cwd=tmp_path)
    hung.wait_for('"blocked"')
    hung.finish(signal.SIGINT)
    slower, = [change for change in changes(*runs) if "cat spends" in change["text"]]
    assert "in read on" in slower["text"] and "had not returned" in slower["evidence"][0]


@needs_paths_of_stat
def test_outside_text_stays_text(tmp_path):
    good, bad = (record(tmp_path / f"{name}.ttop", 'test -e "$P" || :', FAILURES, P=path)
                 for name, path in (("good", "/"), ("bad", "/absent/\033[2J\n\udcff")))
    assert "/absent/\\x1b[2J\\n\\xff = ENOENT" in ttop.run("diff", good, bad).stdout
    assert untimed(changes(good, bad))[0].endswith("/absent/\\x1b[2J\\n\\xff = ENOENT")


def test_what_the_perf_engine_cannot_see_is_no_difference():
    """It knows neither working directories nor sockets' ports, and reads names and peers late."""
    script = """: >made; cat $PWD/made; /usr/bin/python3 -ISc 'import ctypes, os, mmap, socket, time
libc, server, client = ctypes.CDLL(None), socket.create_server(("127.0.0.1", 0)), socket.socket()
page = mmap.mmap(-1, 4096); peer = (ctypes.c_char * 16).from_buffer(page)
name = ctypes.create_string_buffer(b"/absent" * 20)
libc.getsockname(server.fileno(), peer, ctypes.byref(ctypes.c_int(16)))
libc.connect(client.fileno(), peer, 16); libc.access(name, 0)
if os.environ["SPOIL"]: name[1] = peer[0] = 0
if os.environ["SPOIL"] == "unmap": libc.munmap(peer, 4096)
time.sleep(0.1); os._exit(0)'"""
    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        *others, whole = (
            record(Path(short, f"{name}.ttop"), script, ["trace", "--engine", "perf"], SPOIL=spoil)
            for name, spoil in (("a", "change"), ("b", "unmap"), ("c", ""), ("d", "")))
        texts = [text for other in others for text in untimed(changes(other, whole))]
    assert not [text for text in texts if re.search("/made|/absent.* = E|talks to", text)
                and "..." not in text]


def test_what_cannot_be_compared_is_said(staged, tmp_path):
    *_, good, bad = staged
    narrow = record(tmp_path / "narrow.ttop", "cat /etc/passwd", ["trace", "-e", "openat"])
    assert "made with different options" in ttop.run("diff", good, narrow).stdout
    cut, damaged = tmp_path / "cut", tmp_path / "damaged"
    cut.write_bytes(bad.read_bytes()[:-5])
    damaged.write_bytes(bad.read_bytes()[:-1] + b"\377")
    assert "bad recording lacks its end" in ttop.run("diff", good, cut).stdout
    assert "is damaged" in ttop.run("diff", good, damaged, status=1).stderr
    ttop.run("stat", "-q", "-w", tmp_path / "counts", "true")
    for args, status, message in [
            ([good], 2, "takes two recordings"), (["-", "-"], 2, "only one recording"),
            ([good, "/etc/passwd"], 1, "/etc/passwd is not"), ([good, "/absent"], 1, "cannot open"),
            ([good, bad, "-o", bad], 2, "named twice"), ([good, bad, "-p", 1], 2, "no option -p"),
            ([good, bad, "--filter", "erno=1"], 2, "--filter: at column 1"),
            ([good, tmp_path / "counts"], 1, "different kinds of events")]:
        assert message in ttop.run("diff", *args, status=status).stderr
