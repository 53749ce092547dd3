"""Real programs under strace and ttop at once, so that both see the very same calls."""
import collections
import os
import re
import shutil

import pytest

from support import ttop
from support.syscalls import needs_bpf, signatures

pytestmark = [needs_bpf, pytest.mark.slow,
              pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")]

PYTHON = """
import asyncio, fcntl, mmap, os, pty, select, signal, socket, subprocess, time
a, b = socket.socketpair()
socket.send_fds(a, [b"x"], [0]); socket.recv_fds(b, 9, 1); select.select([a], [b], [], 0)
signal.setitimer(0, 99); os.times(); os.getgroups(); socket.if_nameindex(); time.process_time()
signal.pthread_sigmask(0, [10]); os.kill(os.getpid(), 10); signal.sigtimedwait([10], 0)
os.waitid(os.P_PID, subprocess.Popen("true").pid, os.WEXITED); pty.openpty()
asyncio.run(asyncio.sleep(0.001)); fcntl.lockf(open("f", "a"), fcntl.LOCK_EX)
"""
NODE = """
const server = require("http").createServer((_, reply) => reply.end("hi")).listen(0, () =>
    require("child_process").execFile("curl", ["-qs", "--noproxy", "*",
        "http://127.0.0.1:" + server.address().port], () => server.close()));
"""
# They run in this order, in a network namespace of their own.
PROGRAMS = [
    "ip link set lo up", "ip address", "ip route add 192.0.2.0/24 via 198.51.100.1", "ss -tanu",
    "mkdir -p a/b", "dd if=/dev/urandom of=a/f count=2", "cp -a a c", "ls -lR", "find . -type f",
    "tar czf a.tgz a", "rsync -a a d", "du -s", "df .", "touch -d @1 a/f", "getfacl a/f",
    "lsattr a/f", "filefrag a/f", "sort a/f", "flock a/f true", "git init -q", "git status",
    "make -f /dev/null", "gcc -E -xc /dev/null", "sqlite3 db 'create table t(a)'", "id", "uname -a",
    "uptime", "ps -p $$", "timeout 9 sleep 0.01", "script -qc 'stty -a' /dev/null", "nproc",
    "taskset -p $$", "chrt -p $$", "ionice -c3 true", "prlimit", "setpriv -d", "ipcs -l",
    "setpriv --reuid=1 --regid=1 --groups=1,2 true", "unshare -i ipcmk -S1 -Q -M4096",
    "getent ahosts localhost", "ssh-keygen -qt ed25519 -N '' -f key", "bash -c 'times; wait'",
    "perf stat -e task-clock true", "/usr/bin/python3 -Ic \"$PYTHON\"", "node -e \"$NODE\"",
]
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[][(){},]|[^][(){},"]+')
DECODED = re.compile(r'(\w+=)?(~?\[|[{"])|0x\w+ /\* \d+ \w+ \*/')
NAMED = re.compile(r"[A-Z][A-Z0-9]*_[A-Za-z0-9_]+(\|.*)?")


def split_arguments(text):
    arguments, depth = [""], 0
    for token in TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        if token == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += token
    return [argument.strip() for argument in arguments]


def strace_calls(file):
    calls = collections.defaultdict(list)
    for match in re.finditer(r"(?m)^(\w+)\((.*)\) += ", file.read_text()):
        calls[match[1]].append(split_arguments(match[2]))
    return calls


def ttop_calls(trace):
    """By thread and name. strace does not show what its child does before the exec."""
    threads = collections.defaultdict(lambda: collections.defaultdict(list))
    for event in trace.where(type="syscall"):
        if event.get("state") not in ("blocked", "deferred"):
            threads[event["tid"]][event["name"]].append(event["args"])
    return threads


def shortfall(ours, theirs):
    if re.fullmatch(r"0x[1-9a-f]\w*", str(ours)) and DECODED.match(theirs):
        return "an address"
    if len(re.findall(r"(base|iov|name|control): 0x", str(ours))) > len(
            re.findall(r"(iov_base|msg_iov|msg_name|msg_control)=0x", theirs)):
        return "an address within"
    if re.fullmatch(r"(.*\|)?(0x[1-9a-f]\w*|[1-9]\d*)", str(ours)) and NAMED.fullmatch(theirs) \
            and not re.search(r"\|0x|\(", theirs):
        return "a number"


def exceptions():
    manual = (ttop.SOURCE / "man/ttop-trace.1").read_text()
    section = re.split(r"\n\.S[SH] ", manual.split(".SS What stays an address\n")[1])[0]
    return set(re.findall(r"(?m)^\.BI (\w+) \" (\w+)\"", section))


def test_whatever_strace_decodes_is_readable(tmp_path):
    commands = [command for command in PROGRAMS if shutil.which(command.split()[0])]
    assert len({command.split()[0] for command in commands}) >= 20
    (work := tmp_path / "work").mkdir()
    ttop.run("trace", "--json", "--buffer", "16M", "--filter", "comm!=strace",
             "-o", tmp_path / "events", "strace", "-ff", "-qq", "-o", tmp_path / "calls",
             "unshare", "-n", "sh", "-c",
             "exec </dev/null >/dev/null 2>&1\n" + "\n".join([*commands, "true"]), cwd=work,
             env={"PATH": os.environ["PATH"], "HOME": str(work), "PYTHON": PYTHON, "NODE": NODE})
    trace = ttop.Trace((tmp_path / "events").read_text())
    assert not trace.summary["lost"]
    ours, names, found, decoded = ttop_calls(trace), signatures(), {}, set()
    for file in tmp_path.glob("calls.*"):
        for call, instances in strace_calls(file).items():
            for theirs, shown in zip(instances, ours[int(file.suffix[1:])][call]):
                if call == "clone":
                    theirs = [next((text for text in theirs if text.startswith(word)), "")
                              for word in ("flags", "child_stack", "parent_tid")]
                for name, text in zip(names.get(call, ()), theirs):
                    if DECODED.match(text):
                        decoded.add((call, name))
                    if what := shortfall(shown.get(name), text):
                        found[call, name] = f"{what}: {shown[name]} for {text}"
    assert len(decoded) >= 90 and ("execve", "envp") in found
    assert {key: text for key, text in found.items() if key not in exceptions()} == {}
