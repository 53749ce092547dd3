"""--last, --save-on and SIGUSR1."""
import os
import re
import shutil
import signal
import subprocess

import pytest

from support import flight, recording, ttop
from support.syscalls import needs_bpf, needs_paths_of_stat

APP = ttop.workload("manual/app")
SECOND = 10**9
# Fails on each path that it is given, and then echoes it.
OPENER = ["sh", "-c", 'while read p; do test -e "$p"; echo "$p"; done']


def paths(trace):
    return [event["path"] for event in trace.where(type="syscall")]


def forge(path, *events):
    """A recording of failures, each a time in seconds and a path."""
    r = recording
    names = sorted({name for _, name in events})
    ids = {name: index + 1 for index, name in enumerate(names)}
    blocks = [(r.HEAD, r.encode(b"source", b"0 syscalls")), (r.DEFINITIONS, r.encode(
        r.TYPE, r.encode(0, b"try", b"open", 1, b"path", b"", 0, 0),
        r.SHAPE, r.encode(1, 1, b"\10"),
        *(part for name in names for part in (r.STRING, b"\0" + name.encode()))))]
    blocks += [(r.EVENTS, r.encode(1, 2 * round(seconds * SECOND), 8, 2 * ids[name]))
               for seconds, name in events]
    path.write_bytes(r.assemble([*blocks, (r.END, b"\0")]))
    return path


def cut(directory, events, *options):
    """The notices, and the paths in each file that a flight recorder makes of these events."""
    source = forge(directory / "source", *events)
    notices = ttop.run("-q", "-r", source, "--save-on", "path~bad*", "-w", directory / "f.ttop",
                       *options).stderr
    return notices, [[event["path"] for event in flight.replay(file).events]
                     for file in flight.saves(directory)]


@needs_paths_of_stat
def test_it_saves_on_a_match_and_on_the_signal_and_goes_on(background, spawn, tmp_path):
    directory = tmp_path / "saves"
    directory.mkdir()
    opener = spawn(*OPENER)
    run = background("trace", "--failure", "-p", opener.pid, "--last", "1h",
                     "--save-on", "path=/absent/bad", "-w", directory / "f.ttop")

    def fail_on(path):
        opener.stdin.write(path.encode() + b"\n")
        run.wait_for(path)

    fail_on("/absent/early")
    assert not os.listdir(directory)
    fail_on("/absent/bad")
    first, = ttop.wait_until(lambda: flight.saves(directory))
    assert paths(flight.replay(first)) == ["/absent/early", "/absent/bad"]
    event = flight.replay(first).one(path="/absent/bad")
    assert event["cause"]["text"] == "/absent does not exist"
    assert "__libc_start_main" in " ".join(filter(None, ttop.symbols(event)))
    assert "/absent/bad" in recording.head(first.read_bytes())["saved_on"][0]
    assert first.stat().st_mode & 0o777 == 0o600

    fail_on("/absent/late")
    run.process.send_signal(signal.SIGUSR1)
    second, = ttop.wait_until(lambda: flight.saves(directory)[1:])
    assert paths(flight.replay(second))[-1] == "/absent/late"
    fail_on("/absent/unsaved")
    notices = run.finish(signal.SIGTERM).stderr
    assert f"saved {second} with 3 events, on SIGUSR1" in notices
    assert sorted(directory.iterdir()) == [first, second]


def test_a_file_holds_the_time_before_a_match_and_a_little_after(tmp_path):
    events = [(second / 100, f"{second}") for second in range(1, 9000)]
    events[4999] = (50, "bad")
    _, (saved,) = cut(tmp_path, events, "--last", "20s")
    assert saved == [name for _, name in events[2999:5050]]


def test_a_storm_leaves_few_small_files_with_its_beginning_and_end(tmp_path):
    earlier = [tmp_path / f"f-2020010{day}-000000.000.ttop" for day in (1, 2, 3)]
    others = [tmp_path / name for name in ("f.ttop", "f-notes.ttop", "g-20200101-000000.000.x")]
    for file in earlier + others:
        forge(file, (1, "earlier"))
    events = [(tenth / 10, f"bad{os.urandom(20).hex()}") for tenth in range(1, 3000)]
    notices, saved = cut(tmp_path, events, "--last", "1s", "--rotate", "16K,4")
    assert saved[:2] == [["earlier"]] * 2 and not earlier[0].exists()
    assert len(saved) == 4 and saved[2][0] == events[0][1]
    assert set(saved[3]) <= {name for time, name in events if time > 300 - 66}
    assert all(file.stat().st_size <= 16 << 10 for file in flight.saves(tmp_path))
    assert notices.count("ttop: saved ") < 20 and "raise the size of --rotate" in notices
    assert all(file.exists() for file in others)


@pytest.mark.parametrize("limit, remedy", [(["--rotate", "16K,2"], "--rotate"),
                                           (["--history", "1M"], "--history")])
def test_a_limit_keeps_what_is_nearest_to_the_match_and_is_told(tmp_path, limit, remedy):
    events = [(1 + index / 1000, "/" + os.urandom(100).hex()) for index in range(9000)]
    events.append((14, "bad"))
    notices, (saved,) = cut(tmp_path, events, "--last", "1h", *limit)
    assert 20 < len(saved) < len(events) and saved == [name for _, name in events[-len(saved):]]
    assert remedy in notices
    assert recording.head(flight.saves(tmp_path)[0].read_bytes())["shortened_by"] == [remedy]


def test_a_failed_save_is_told_and_the_next_is_tried(tmp_path):
    source = forge(tmp_path / "source", (1, "bad" + "x" * 3000), (9, "bad"))
    result = subprocess.run(["prlimit", "--fsize=2000", ttop.TTOP, "-q", "-r", source, "--last",
                             "1s", "--save-on", "path~bad", "-w", tmp_path / "f.ttop"],
                            capture_output=True, text=True)
    assert result.returncode == 1 and "Free some space" in result.stderr
    assert len(flight.saves(tmp_path)) == 1 and len(os.listdir(tmp_path)) == 2


def test_wrong_usage(tmp_path):
    for options, status, message in [
            ("--last 1s", 2, "Add -w FILE"), ("--save-on x -w f", 2, "Add --last TIME"),
            ("--last 0 -w f", 2, "above 0"), ("--last 1s -w -", 2, "no regular file"),
            ("--last 1s -w absent/f", 1, "cannot write absent/f"),
            ("--last 1s -w f --save-on erno=1", 2, "--save-on: at column 1")]:
        result = ttop.run("trace", *options.split(), "true", status=status, cwd=tmp_path)
        assert message in result.stderr
    assert not os.listdir(tmp_path)


@needs_bpf
def test_the_unit_is_valid_and_saves_crashes_but_no_ordinary_ends(tmp_path):
    command = [word for word in flight.unit_command(tmp_path)[1:] if word != "-a"]
    ttop.run(*command, "--", "sh", "-c", "false; yes | true; kill $$", status=128 + signal.SIGTERM)
    assert not flight.saves(tmp_path)
    ttop.run(*command, "--", APP, status=128 + signal.SIGSEGV)
    ttop.run(*command, "--", "sh", "-c", "kill -9 $$", status=128 + signal.SIGKILL)
    crashed, killed = (ttop.run("explain", "-r", file).stdout for file in flight.saves(tmp_path))
    assert "app was killed by SIGSEGV" in crashed and "SIGKILL" in killed
    if shutil.which("systemd-analyze"):
        unit = tmp_path / flight.UNIT.name
        unit.write_text(flight.UNIT.read_text().replace("ExecStart=", f"ExecStart={ttop.TTOP} "))
        verify = ["systemd-analyze", "verify", "--man=no", unit]
        assert subprocess.check_output(verify, stderr=subprocess.STDOUT) == b""


def test_a_save_has_the_wait_that_goes_on(background, spawn, tmp_path):
    sleeper = spawn("sleep", "1000")
    run = background("time", "-p", sleeper.pid, "--last", "1h", "-w", tmp_path / "f.ttop")

    def folded_save():
        run.process.send_signal(signal.SIGUSR1)
        saved, = ttop.wait_until(lambda: flight.saves(tmp_path))
        folded = ttop.run("time", "-r", saved, "--folded").stdout
        saved.unlink()
        return re.search(r"(?m)^sleep;.*sleep \d{9,}$", folded)

    ttop.wait_until(folded_save)
    run.finish(signal.SIGTERM)
