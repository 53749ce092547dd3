"""Commands, targets, limits and outputs that all sources share."""
import os
import re
import select
import signal
import subprocess

import pytest

from support import ttop
from support.stage import STAGE, PublicDirectory, Stage

ABSENT = ("--failure", "--filter", "path~/absent/*")


def paths(trace):
    return [event["path"] for event in trace.where(type="syscall")]


@pytest.mark.parametrize("args, status, message", [
    (["trace", "-p", "4194303"], 1, "there is no process 4194303"),
    (["trace", "-p", "nginx"], 2, "use --comm"),
    (["trace", "no-such-program"], 127, "command not found"),
    (["trace", "/etc/passwd"], 126, "Permission denied"),
    (["trace", "/"], 126, "Is a directory"),
    (["trace", "-o", "/absent/out", "true"], 1, "cannot write /absent/out"),
    (["trace", "-o", "/dev/full", "true"], 1, "Free some space"),
    (["trace", "-e", "opneat", "true"], 2, "openat"),
    (["trace", "--errno", "ENOPE", "true"], 2, "ENOPE"),
    (["trace", "--filter", "errno=", "true"], 2, "--filter: at the end"),
    (["trace", "--stop-on", "a pth=x", "true"], 2, "column 3, 'pth=x': there is no field 'pth'"),
    (["trace", "--for", "soon", "true"], 2, "like 2s"),
    (["trace", "--max-stack", "0", "true"], 2, "from 1 to 4096"),
    (["trace", "--buffer", "9999G", "true"], 2, "from 4K to 1G"),
    (["trace", "-C", "8000", "true"], 2, "there is no CPU 8000"),
    (["trace", "--as", "no-such-user", "true"], 2, "no user"),
    (["trace", "--failur", "true"], 2, "Did you mean --failure?"),
    (["trace", "--major", "true"], 2, "an option of 'ttop faults'"),
    (["trace", "--json", "--folded", "true"], 2, "Choose one"),
    (["trace", "-p"], 2, "needs a value"),
    (["trace", "\033[2J"], 127, r"'\x1b[2J'"),
    (["explain", "871"], 127, "use -p"),
    (["explain", "ls | wc"], 127, "sh -c"),
    (["explain", "absent.ttop"], 127, "use -r"),
    (["help"], 2, "ttop --help"),
    ([__file__], 2, f"ttop -r {__file__}"),
    (["tarce"], 2, "Did you mean trace?"),
    (["-r", "x", "-w", "x"], 2, "named twice"),
])
def test_bad_input_gets_one_line(args, status, message):
    result = ttop.run(*args, status=status)
    assert message in result.stderr and result.stderr.startswith("ttop: ")
    assert result.stderr.count("\n") == 1 or "BPF" in result.stderr
    assert not result.stdout


def test_without_privileges_the_remedy_is_sudo():
    with PublicDirectory() as public:
        subprocess.run(["cp", ttop.TTOP, public], check=True)
        result = subprocess.run([public / "ttop", "trace", "true"], user=4242, group=4242,
                                capture_output=True, text=True)
    assert result.returncode == 1 and "sudo" in result.stderr and result.stderr.count("\n") == 1


def test_a_mistake_in_the_options_runs_nothing(tmp_path):
    ttop.run("trace", "--filter", "pth=x", "touch", tmp_path / "ran", status=2)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -KILL $$", 137)])
def test_the_exit_status_is_the_commands(script, status):
    ttop.run("trace", "--failure", "sh", "-c", script, status=status)


def test_a_missing_interpreter_is_named(tmp_path):
    (tmp_path / "script").write_text("#!/absent/sh\n")
    (tmp_path / "script").chmod(0o755)
    assert "interpreter" in ttop.run("trace", tmp_path / "script", status=127).stderr


def test_the_command_inherits_what_ttop_was_given():
    command = ["sh", "-c", "ulimit -n; ls /proc/self/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status"]
    limited = ["prlimit", "--nofile=100:"]
    plain = subprocess.check_output([*limited, *command])
    traced = subprocess.check_output([*limited, ttop.TTOP, "trace", "-o", "/dev/null", *command])
    assert traced == plain


def test_json_stays_clean_of_the_commands_output():
    result = ttop.run("trace", "--json", "--failure", STAGE, "say", "hello")
    assert "hello" in result.stderr
    assert ttop.Trace(result.stdout).start["kernel"] == os.uname().release


def test_a_command_runs_as_another_user():
    result = ttop.run("trace", "-o", "/dev/null", "--as", "nobody", "sh", "-c", "id -G; echo $USER")
    assert result.stdout == subprocess.check_output(["id", "-G", "nobody"], text=True) + "nobody\n"


def test_threads_and_children_are_followed():
    trace = ttop.trace("trace", *ABSENT, STAGE, "open", "/absent/a", "thread", "/absent/b",
                       "child", "/absent/c")
    main, thread, child = trace.where(type="syscall")
    assert paths(trace) == ["/absent/a", "/absent/b", "/absent/c"]
    assert main["pid"] == thread["pid"] != child["pid"] and thread["tid"] != main["tid"]


def test_attaching_ends_with_the_target_and_spares_others(spawn, background):
    target, bystander = Stage(spawn), Stage(spawn)
    run = background("trace", *ABSENT, "-p", target.pid)
    bystander.tell("open /absent/other")
    target.tell("thread /absent/a", "child /absent/b")
    target.process.stdin.close()
    assert paths(run.finish()) == ["/absent/a", "/absent/b"]


def test_a_command_beside_a_pid_only_sets_the_time(spawn):
    target = Stage(spawn)
    script = ("cat /absent/timer;"
              f"printf 'open /absent/a\\nsay done\\n' >/proc/{target.pid}/fd/0; read -r line")
    trace = ttop.trace("trace", *ABSENT, "-p", target.pid, "sh", "-c", script,
                       stdin=target.process.stdout)
    assert paths(trace) == ["/absent/a"]
    assert target.process.poll() is None


def test_narrowing_by_name_user_and_cpu():
    cpu = max(os.sched_getaffinity(0))
    with PublicDirectory() as public:
        stage = public / "stage"
        script = (f"{stage} name wanted open /absent/a name other open /absent/b;"
                  f"taskset -c {cpu} setpriv --reuid=4242 {stage} open /absent/c")
        # Only BPF knows the user of a process that is gone.
        by_user = [(["-u", 4242], "c")] if ttop.built_with("bpf") else []
        for option, expected in (["--comm", "w*d"], "a"), *by_user, (["-C", cpu], None):
            trace = ttop.trace("trace", *ABSENT, *option, "sh", "-c", script)
            if expected:
                assert paths(trace) == [f"/absent/{expected}"]
            else:
                assert "/absent/c" in paths(trace) and {e["cpu"] for e in trace.events} == {cpu}


@pytest.mark.parametrize("limit, count", [(["--max-events", 3], 3), (["--stop-on", "path~/7"], 8)])
def test_stopping_early_ends_the_command(limit, count):
    trace = ttop.trace("trace", *ABSENT, *limit, "sh", "-c", f"{STAGE} distinct 50; sleep 1000")
    assert paths(trace) == [f"/absent/{number}" for number in range(count)]


@pytest.mark.slow
def test_a_command_that_ignores_sigterm_is_killed(background):
    script = f"trap '' TERM; {STAGE} open /absent/a; sleep 1000"
    run = background("trace", *ABSENT, "sh", "-c", script)
    run.wait_for("/absent/a")
    pid = run.finish(signal.SIGINT).events[0]["pid"]
    assert not os.path.exists(f"/proc/{pid}")


@pytest.mark.parametrize("start, rounds", [
    ("", 8), pytest.param("trap '' TERM;", 1, marks=pytest.mark.slow)])
def test_a_child_that_is_started_as_the_command_is_ended_ends_too(start, rounds):
    script = f"""{start} exec >/dev/null 2>&1; sleep 20 & last=$!; true </absent/a
        while :; do sleep 20 & kill -9 $last; wait $last; last=$!; done"""
    for _ in range(rounds):
        reader, writer = os.pipe()
        with open(reader) as family:
            with open(writer, "w"):
                ttop.trace("trace", *ABSENT, "--max-events", 1, "sh", "-c", script,
                           pass_fds=[writer])
            assert select.select([family], [], [], 10)[0], "a process still has the pipe"


@pytest.mark.parametrize("steps", [0, 5])
def test_only_capture_and_its_table_loader_have_a_raised_priority(spawn, background, steps):
    target = Stage(spawn)
    run = background("trace", *ABSENT, "-g", "-p", target.pid, preexec_fn=lambda: os.nice(steps))
    target.tell("open /absent/a")
    run.wait_for("load_config")
    usual = os.getpriority(os.PRIO_PROCESS, run.process.pid)

    def raised():
        listing = subprocess.check_output(["ps", "-Lo", "ni=,comm=", str(run.process.pid)])
        return sorted(name for niceness, name in map(str.split, listing.decode().splitlines())
                      if int(niceness) < usual)

    ttop.wait_until(lambda: raised() == ["ttop-capture", "ttop-tables"], raised)


def test_for_stops_without_touching_an_attached_process(spawn):
    target = Stage(spawn)
    assert not ttop.trace("trace", "--failure", "--for", "100ms", "-p", target.pid).events
    target.tell()


@pytest.mark.parametrize("clock, pattern", [
    ("wall", r"\d\d:\d\d:\d\d\.\d{6} "), ("mono", r" *\d+\.\d{6} "),
    ("relative", r" +\d+\.\d{3} ")])
def test_clocks(clock, pattern):
    result = ttop.run("trace", *ABSENT, "--clock", clock, STAGE, "repeat", 1)
    assert re.match(pattern, result.stdout)


def test_folded_stacks():
    folded = ttop.run("trace", *ABSENT, "--folded", STAGE, "name", "a;b", "distinct", 5).stdout
    assert re.fullmatch(r"a:b;_start;.*;main;act;open_numbered;[^ ]*;openat;ENOENT 5\n", folded)


def test_a_closed_pipe_ends_ttop_quietly(spawn):
    target = Stage(spawn)
    run = spawn(ttop.TTOP, "trace", "--json", "--failure", "-p", target.pid, stderr=subprocess.PIPE)
    run.stdout.readline()
    run.stdout.close()
    target.tell("distinct 100")
    assert run.wait(ttop.PATIENCE) == 0 and b"write" not in run.stderr.read()
    target.tell()


def test_a_slow_reader_costs_rows_but_not_the_count(spawn):
    target = Stage(spawn)
    run = spawn(ttop.TTOP, "trace", "--json", "--failure", "--history", "1M", "-p", target.pid,
                stderr=subprocess.PIPE)
    start = run.stdout.readline()
    target.tell("distinct 40000")
    target.process.stdin.close()
    rest, notices = run.stdout.read(), run.stderr.read()
    trace = ttop.Trace((start + rest).decode())
    assert trace.summary["seen"] == 40000 and b"lost" in notices
    assert any("--history" in gap["remedy"] for gap in trace.where(type="lost"))


def test_a_recording_whose_reader_leaves_ends_quietly(spawn):
    writer = spawn(ttop.TTOP, "-w", "-", "--", ttop.workload("manual/app"), "serve", "/dev/null",
                   stderr=subprocess.PIPE)
    assert writer.stdout.read(1)
    writer.stdout.close()
    assert writer.wait(ttop.PATIENCE) == 0 and b"cannot write" not in writer.stderr.read()


@pytest.mark.parametrize("command", [("-b",), ("trace",), ("faults",), ("stat",)])
@pytest.mark.parametrize("name", ["SEGV", "KILL"])
def test_a_command_that_a_signal_kills_gets_a_notice(command, name):
    number = getattr(signal, f"SIG{name}")
    result = ttop.run(*command, "--", "sh", "-c", f"ulimit -c 0; kill -{name} $$",
                      status=128 + number)
    assert f"ttop: sh was killed by SIG{name} (" in result.stderr


def test_an_exit_status_above_128_is_no_signal():
    said = ttop.run("-b", "--", "sh", "-c", "exit 139", status=139).stderr
    assert not [line for line in said.splitlines() if "built without BPF" not in line]
