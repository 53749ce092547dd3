"""Real programs under ttop and under strace -f."""
import collections
import http.server
import os
import re
import shutil
import socket
import subprocess
import threading

import pytest

from support import ttop
from support.syscalls import needs_bpf

pytestmark = [needs_bpf, pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")]

PROGRAMS = {
    "coreutils": "mkdir -p a/b; echo text >a/b/f; cp -r a c; ln -s nowhere l; ls -l a c l absent; "
                 "mv c d; cat l; chmod 600 a/b/f; rm -r a d; absent-command; true",
    # git reads a file again if it is as new as the index.
    "git": "git init -q; echo text >f; touch -d @1 f; "
           "git add f; git commit -qm first; git status; git log",
    "gcc": "printf '#include <stdio.h>\\nint main(){puts(\"\");}' >m.c; gcc -save-temps m.c",
    "python3": "/usr/bin/python3 -IBc 'import json, sqlite3; open(\"absent\")'; true",
    "node": "node -e 'require(\"fs\").existsSync(\"absent\"); require(\"absent\")'; true",
    "curl": "curl -qs --noproxy '*' -o page $URL",
}
# Their number follows from timing, from addresses or from the order in which children end.
UNSTEADY = re.compile(r"futex|.*poll.*|.*select.*|read|recv.*|write|m(un|re)?map|mprotect|madvise|"
                      r"brk|wait4|rt_sig(return|procmask|action)|sched_yield|getrandom|getpid|"
                      r"clock_.*|gettimeofday|getrusage|restart_syscall|exit")
# Their results are ids, addresses or sizes that differ between runs.
OPAQUE = re.compile(r"clone3?|v?fork|get.*id|getpgrp|setsid|set_tid_address|getdents64|send.*|"
                    r"times?")
FLAGS = {"openat": ("flags", "O_"), "access": ("mode", ""), "newfstatat": ("flag", "AT_"),
         "unlinkat": ("flag", "AT_"), "socket": ("type", "SOCK_"), "pipe2": ("flags", "O_")}
STRACE_LINE = re.compile(r"(\w+)\((.*)\) += (\?|-?\w+)(?: (E\w+))?.*")
RANDOM = re.compile(r"(?<=/proc/)\d+|(?<=tmp_obj_)\w{6}|(?<=/cc)\w{6}\b|(?<=\.git/t)\w{6}$")


def describe(name, path, result, flags):
    if not str(result).startswith("E") and OPAQUE.fullmatch(name):
        result = "ok"
    return name, path and RANDOM.sub("*", path), str(result), frozenset(flags) - {"0"}


def strace_flags(name, arguments):
    if name not in FLAGS:
        return []
    prefix = FLAGS[name][1]
    bare = re.sub(r'"(\\.|[^"])*"|{.*}|AT_FDCWD', "", arguments)
    return re.findall(rf"\b{prefix}([A-Z_]+)\b", bare)


def under_strace(directory, command, path_calls, options):
    subprocess.run(["strace", "-ff", "-qq", "-o", directory / "calls", *command], check=True,
                   capture_output=True, stdin=subprocess.DEVNULL, timeout=ttop.PATIENCE, **options)
    for file in directory.glob("calls.*"):
        for match in filter(None, map(STRACE_LINE.fullmatch, file.read_text().splitlines())):
            name, arguments, result, errno = match.groups()
            strings = re.findall(r'"((?:\\.|[^"])*)"', arguments) if name in path_calls else []
            path = strings[name.startswith("symlink")] if strings else None
            if result != "?":
                result = int(result, 16 if "x" in result else 8 if result[0] == "0" else 10)
            yield describe(name, path, errno or result, strace_flags(name, arguments))


def ttop_calls(trace):
    for event in trace.where(type="syscall"):
        name, result = event["name"], "?" if event["ret"] is None else event["ret"]
        flags = event["args"][FLAGS[name][0]].split("|") if name in FLAGS else []
        if event.get("state") not in ("blocked", "deferred"):
            yield describe(name, event["path"], event["errno"] or result, flags)


class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhi")


@pytest.fixture
def url():
    with http.server.HTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def fresh(directory):
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    return directory


@pytest.mark.parametrize("program", PROGRAMS)
def test_same_calls_as_strace(tmp_path, url, program):
    if program != "coreutils" and not shutil.which(program):
        pytest.skip(f"needs {program}")
    environment = {"PATH": os.environ["PATH"], "HOME": "/absent", "LANG": "C.UTF-8", "URL": url}
    for role in "AUTHOR", "COMMITTER":
        environment.update({f"GIT_{role}_NAME": "a", f"GIT_{role}_EMAIL": "a@example.org",
                            f"GIT_{role}_DATE": "1000000000 +0000"})
    command = "/bin/sh", "-c", PROGRAMS[program]
    ttop.run("trace", "--json", "-g", "--max-stack", 1000, "-o", tmp_path / "events", *command,
             cwd=fresh(tmp_path / "work"), env=environment)
    trace = ttop.Trace((tmp_path / "events").read_text())
    assert not trace.summary["lost"]
    path_calls = {event["name"] for event in trace.events if event.get("path") is not None}
    theirs = list(under_strace(tmp_path, command, path_calls,
                               {"cwd": fresh(tmp_path / "work"), "env": environment}))
    ours = list(ttop_calls(trace))

    def failing_paths(calls):
        return collections.Counter(call for call in calls if call[1] and call[2].startswith("E"))

    def steady(calls):
        return {call for call in calls if not UNSTEADY.fullmatch(call[0])}

    assert failing_paths(ours) and failing_paths(ours) == failing_paths(theirs)
    assert steady(ours) == steady(theirs)
    ends = [event["stack_end"] for event in trace.events if event.get("errno") and event["path"]]
    assert ends.count("complete") >= 0.95 * len(ends)


@pytest.mark.parametrize("command", [
    "curl -qs --noproxy '*' http://127.0.0.1:$0/",
    "node -e \"require('net').connect($0, '127.0.0.1').on('error', () => {})\"",
])
def test_refused_connect_of_real_programs(command):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"needs {command.split()[0]}")
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        trace = ttop.trace("trace", "--errno", "ECONNREFUSED", "sh", "-c", command, port,
                           status=None)
    assert [(e["name"], e["args"]["uservaddr"]) for e in trace.events] == \
        [("connect", f"127.0.0.1:{port}")]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("go"), reason="needs go")
def test_refused_connect_of_a_goroutine(tmp_path):
    subprocess.run(["go", "build", "-o", tmp_path / "dial",
                    ttop.SOURCE / "tests" / "workloads" / "syscalls" / "dial.go"], check=True,
                   env={**os.environ, "CGO_ENABLED": "0"})
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        trace = ttop.trace("trace", "--errno", "ECONNREFUSED", "-g", tmp_path / "dial", address)
    event = trace.one(name="connect", stack_end="complete")
    assert event["args"]["uservaddr"] == address and "main.dialPeer" in ttop.symbols(event)
