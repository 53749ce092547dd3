"""Findings on running servers and on recordings, and how they are printed."""
import os
import re
import signal
import subprocess

import pytest

from support import findings, incidents, ttop
from support.syscalls import LOAD, needs_bpf, release, start_gated, stop


def findings_of(*args, **options):
    return ttop.trace("explain", *args, **options).where(type="finding")


@needs_bpf
@pytest.mark.parametrize("page, answer, message", [
    ("private", r"nginx cannot open .*/private: it is -rw------- root:root", "Permission denied"),
    ("shop", "nginx cannot connect to 127.0.0.1:7012: nobody listens", "Connection refused"),
    ("public", None, None)])
def test_a_server_that_logs_and_goes_on(scene, spawn, background, page, answer, message):
    findings.stage(scene, findings.Case("", setup=incidents.nginx(
        "root .; location /shop { proxy_pass http://127.0.0.1:7012; }") +
        "touch private public; chmod 600 private; chmod 644 public"))
    server = spawn(*scene.enter, "sh", "-c", "exec " + incidents.NGINX)
    try:
        ttop.wait_until(lambda: not subprocess.call(
            [*scene.enter, "curl", "-fs", "127.0.0.1:7011/public"]), "nginx")
        run = background("explain", "-p", server.pid)
        scene.sh(f"curl -s 127.0.0.1:7011/{page} 127.0.0.1:7011/{page} 127.0.0.1:7011/public")
        found = run.finish(signal.SIGINT).where(type="finding")
    finally:
        server.terminate()
        server.wait(ttop.PATIENCE)
    found = [finding for finding in found if finding["kind"] in findings.WRONG]
    assert len(found) == bool(answer)
    for finding in found:
        assert re.match(answer, finding["text"]) and message in finding["evidence"][1]
        assert finding["count"] == 2 and finding["pid"] != server.pid


@needs_bpf
def test_the_text_and_a_chain_of_exits(tmp_path):
    (tmp_path / "app.c").write_text('#include <stdio.h>\nint load(void) {\n'
                                    'if (fopen("a.conf", "r")) return 0;\n'
                                    'perror("a.conf"); return 1; }\n'
                                    'int main(void) { return load(); }')
    subprocess.run(["gcc", "-g", "app.c", "-o", "app"], cwd=tmp_path, check=True)
    text = ttop.run("explain", "sh", "-c", "./app || exit 7", cwd=tmp_path, status=7).stdout
    assert re.fullmatch(rf"""1\. app cannot open {tmp_path}/a.conf: it does not exist \(ENOENT\)
   openat = ENOENT in pid \d+ \[cause seen later\]; then app exited with 1, sh exited with 7
   app wrote: "a.conf: No such file or directory"
   at load app.c:3 < main
   next: create it, .*

\d+ other failures look harmless: .*
""", text)


def test_a_healthy_program():
    assert ttop.run("explain", "true").stdout.startswith("Nothing is wrong.\n")
    assert findings_of("true") == []


def test_a_missing_file_is_no_worse_once_its_process_is_gone(spawn, background):
    """Without BPF, its cause then has a caveat."""
    shell = spawn("sh", "-c", "echo; read _; exec /bin/true")
    shell.stdout.readline()
    run = background("explain", "--engine", "perf", "-p", shell.pid)
    stop(run.process)
    shell.communicate(b"\n")
    assert not run.finish(signal.SIGCONT).where(type="finding")


def test_a_target_that_matches_nothing_is_not_called_healthy():
    assert ttop.run("explain", "--comm", "absent", "true").stdout.startswith("No event of the")


@pytest.mark.parametrize("engine", [pytest.param("bpf", marks=needs_bpf), "perf"])
def test_a_recording_has_the_same_findings(tmp_path, engine):
    live = findings_of("--engine", engine, "-w", tmp_path / "run", "sh", "-c",
                       "cat /etc/passwd/x || exit 2", status=2)
    assert live[0]["kind"] == "failure" and "sh exited with 2" in live[0]["evidence"][0]
    assert findings_of("-r", tmp_path / "run") == live


@needs_bpf
def test_recordings_without_causes(tmp_path):
    ttop.run("trace", "-w", tmp_path / "all", "cat", "/absent/a.conf", status=1)
    ttop.run("trace", "--failure", "-w", tmp_path / "failures", "cat", "/absent/a.conf", status=1)
    for name, kind in ("all", "failure"), ("failures", "note"):
        first = findings_of("-r", tmp_path / name)[0]
        assert first["kind"] == kind and "/absent/a.conf" in first["text"]
        assert "has no causes" in ttop.run("explain", "-r", tmp_path / name).stdout


def test_a_recording_of_something_else(tmp_path):
    ttop.run("faults", "-w", tmp_path / "run", "true")
    assert "neither syscalls" in ttop.run("explain", "-r", tmp_path / "run", status=1).stderr


@needs_bpf
def test_what_a_program_writes_stays_text():
    text = ttop.run("explain", "sh", "-c", r"printf 'error: \033[2J\377\n' >&2; exit 1",
                    status=1, errors="replace").stdout
    assert r'exited with 1: "error: \x1b[2J\xff"' in text and "\x1b" not in text


@needs_bpf
def test_the_number_of_findings():
    command = "sh", "-c", "cat /absent1 /absent2 /absent3/a /absent3/b"
    assert [finding["rank"] for finding in findings_of(*command, status=1)] == [1, 2, 3]
    text = ttop.run("explain", "--max-findings", 1, *command, status=1).stdout
    assert "\n2. " not in text and "2 more findings rank lower" in text


def test_losses_are_told(spawn, background, tmp_path):
    flood = start_gated(spawn, "taskset", "-c", min(os.sched_getaffinity(0)), LOAD, "fail", 50_000)
    run = background("explain", "--buffer", "64K", "-w", tmp_path / "run", "-p", flood.pid)
    stop(run.process)
    release(flood)
    run.process.send_signal(signal.SIGINT)
    lost = run.finish(signal.SIGCONT).summary["lost"]
    text = ttop.run("explain", "-r", tmp_path / "run").stdout
    assert lost and f"{lost} events were lost" in text and "Nothing is wrong." not in text


def test_a_stored_recording():
    found = findings_of("-r", ttop.SOURCE / "tests/fuzz/seeds/recording/findings")
    assert found[0]["text"].startswith("cat cannot open /etc/passwd/x")
    assert sorted((finding["comm"], finding["kind"]) for finding in found[1:]) == [
        ("ip", "failure"), ("mkdir", "failure"), ("sh", "death")]


@needs_bpf
def test_dev_null_shows_an_expected_failure_unless_all_goes_there():
    def kinds(script, stderr):
        text = subprocess.check_output([ttop.TTOP, "explain", "--json", "sh", "-c", script],
                                       stderr=stderr, text=True, timeout=ttop.PATIENCE)
        return [finding["kind"] for finding in ttop.Trace(text).where(type="finding")
                if "/absent" in finding["text"]]

    assert kinds("cat /absent 2>/dev/null; true", subprocess.PIPE) == []
    assert kinds("cat /absent; true", subprocess.PIPE) == ["note"]
    assert kinds("cat /absent; true", subprocess.DEVNULL) == ["note"]


@needs_bpf
@pytest.mark.parametrize("command, answer", [
    (["bash", "-c", "jq9; true"], "jq9: command not found"),
    (["/usr/bin/python3", "app.py"], "jobs.csv")])
def test_what_was_survived_is_a_note(tmp_path, command, answer):
    (tmp_path / "app.py").write_text(
        "import threading\nthreading.Thread(target=lambda: open('/absent/jobs.csv')).start()")
    first = findings_of(*command, cwd=tmp_path)[0]
    assert first["kind"] == "note" and answer in first["text"]
