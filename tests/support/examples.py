"""The examples of the manual, the guide and the README, and what each must print."""
import os
import re
import shutil
import signal
import socket
from pathlib import Path
from typing import NamedTuple, Optional

from . import ttop

APP = ttop.workload("manual/app")
CRASHED = 128 + signal.SIGSEGV
UNTIL_INTERRUPTED = None


class Expect(NamedTuple):
    output: str
    status: Optional[int] = 0
    needs_bpf: bool = False


WAITS_ON_TIMER = Expect(r"m?s sleeping in read on .*timer", UNTIL_INTERRUPTED, needs_bpf=True)
SLOW_PARSE = r"probe/parse\(size: 7, ret: 7\) [\d.]+ m?s"
MISSING = r"app.conf.* ENOENT"
CRASH = r"addr 0000000000000003 crash \[unmapped\]"
SERVICE_FAILS = Expect(MISSING + r"(?s:.*) main ", UNTIL_INTERRUPTED)

# These trace only what the test starts.
ON_ANY_MACHINE = {
    "sudo ttop doctor": Expect("yes +page faults"),
    "sudo ttop --as nobody -- git status": Expect(r"\.git.* ENOENT", 128),
    "ttop explain -b cat /etc/absent":
        Expect(r"1\. cat cannot open /etc/absent: it does not", 1, needs_bpf=True),
    "ttop explain -b -p 871 --for 1s -w web.ttop\nttop explain -b -r web.ttop":
        Expect(r"(?s)(\d+ (other )?failures? looks? harmless|1\. app ).*\1"),
    "sudo ttop explain -b ./shop": Expect(
        r"1\. shop cannot listen on 127.0.0.1:\d+: \S+ \(pid \d+(?s:.*)at open_port shop.c", 1),
    "sudo ttop explain -b --as www-data cat /etc/shadow":
        Expect(r"1\. cat cannot open /etc/shadow: it is .* uid 33 may not read it", 1),
    "sudo ttop explain -b -p 871 --for 10s": Expect("harmless"),
    "sudo ttop explain -b ./app": Expect(r"1\. app was killed by SIGSEGV(?s:.*)at handle", CRASHED),
    "ttop -q --last 10s --save-on signal=SIGSEGV -w crash.ttop -- ./app ||\n"
    "ttop explain -b -r crash-*.ttop": Expect(r"saved crash-(?s:.*)1\. app was killed by SIGSEGV"),
    "ttop trace -q -g --explain -w good.ttop cat /etc/passwd\n"
    "ttop trace -q -g --explain -w bad.ttop --as nobody cat /etc/shadow ||\n"
    "ttop diff -b good.ttop bad.ttop": Expect(r"1\. new: cat fails: openat /etc/shadow = EACCES"),
    "ttop time -q -w good.ttop sleep 0.01\nttop time -q -w bad.ttop sleep 0.3\n"
    "ttop diff --folded good.ttop bad.ttop":
        Expect(r"(?m)^sleep;.*sleep \d+ \d{9,}$", needs_bpf=True),
    "ttop explain CMD": Expect(r"1\. app was killed by SIGSEGV", CRASHED),
    "sudo ttop -p 871": SERVICE_FAILS,
    "sudo ttop -- mount -t tmpfs -o size=bogus none /mnt":
        Expect("bogus.* EINVAL", 32, needs_bpf=True),
    "ttop trace -b -g --filter 'errno=ENOENT and path~/etc/*' cat /etc/absent":
        Expect(r"/etc/absent.* ENOENT(?s:.*)/bin/cat\)", 1),
    "ttop trace --errno ENOENT -g -e %file ./app": Expect(MISSING + "(?s:.*) main ", CRASHED),
    "ttop trace -b -g --for 1s -p 871": Expect(r"read\((?s:.*) main "),
    "ttop trace --failure -g -p 871": SERVICE_FAILS,
    "ttop trace --failure -g -p PID": SERVICE_FAILS,
    "sudo ttop trace -b --by name,errno --sum duration ./app":
        Expect(r"COUNT +SUM +NAME +ERRNO\n(?s:.*) \d+ +[\d.]+ [mun]?s +openat +ENOENT", CRASHED),
    "ttop trace --by comm,caller CMD": Expect(r"\d+ +app +\w+ app.c:\d+", CRASHED),
    "ttop trace CMD": Expect(r"timerfd_create\(", CRASHED),
    "ttop trace -e %file CMD": Expect(MISSING, CRASHED),
    "ttop trace -s CMD": Expect(r"timerfd_create +1 ", CRASHED),
    "ttop probe -x ./app --time parse ./app": Expect(r"parse\(ret: 7\) [\d.]+ m?s", CRASHED),
    "sudo ttop probe -b -x ./app --time 'parse size' --duration 10 ./app":
        Expect(SLOW_PARSE, CRASHED),
    "sudo ttop probe -b -e mem:outcome ./app":
        Expect(r"probe/outcome\(address: 0x\w+, ip: \w+\+0x\w+\)(?s:.*) main", CRASHED),
    "ttop probe -g -p 871 -x libc -e 'malloc size=$arg1:u64 if size > 1000000'":
        Expect(r"malloc\(size: 2000000\)(?s:.*) main ", UNTIL_INTERRUPTED),
    "ttop stat --repeat 5 ls /": Expect(r"\(5 runs\)(?s:.*) \+- [\d.]+ seconds time elapsed"),
    "ttop faults --folded ls /": Expect(r"(?m)^ls;.*dl_main.* \d+$"),
    "ttop faults -- ./crasher": Expect(CRASH, CRASHED),
    "ttop faults -g CMD": Expect(r" minor (?s:.*)dl_main", CRASHED),
    "sudo ttop faults -b --filter failed=true ./app":
        Expect(CRASH + r"(?s:.*) handle \(.*\n +main \(", CRASHED),
    "ttop faults -b --explain --filter outcome=crash ./app":
        Expect(CRASH + r"(?s:.*) main \(.*\n +arg +argc = ", CRASHED),
    "ttop time -p 871": WAITS_ON_TIMER,
    "ttop time -p PID": WAITS_ON_TIMER,
    "ttop time -b --view tree --for 1s -p 871": Expect(r"[\d.]+ m?s .* main\n"),
    "ttop time -b --waits --by comm,call,on ./app":
        Expect(r"[\d.]+ m?s +app +read +.*timer", CRASHED, needs_bpf=True),
    "ttop time --pprof app.pb.gz --trace-json app.json ./app": Expect("SIGSEGV", CRASHED),
    "ttop stat -b make": Expect(r"msec +task-clock"),
    "ttop stat -I 1000 -p 871": Expect("task-clock", UNTIL_INTERRUPTED),
    "ttop stat -I 1000 -p PID": Expect("task-clock", UNTIL_INTERRUPTED),
    "ttop stat record -o FILE CMD": Expect("task-clock", CRASHED),
    "ttop stat record -o web.data --per-thread -p 871 --for 10s\nperf stat report -i web.data":
        Expect(r"Performance counter stats for '.*ttop(?s:.*)task-clock"),
}

IN_A_GUEST = {
    "sudo ttop --unit billing": SERVICE_FAILS,
    "ssh host sudo ttop -w - | ttop -r -": SERVICE_FAILS,
    "ttop trace -a -e connect --errno '!EINPROGRESS'":
        Expect("connect.* ECONNREFUSED", UNTIL_INTERRUPTED),
    "ttop probe -e 'do_sys_openat2 filename:string how->flags'":
        Expect("filename: /etc/absent/app.conf, flags: ", UNTIL_INTERRUPTED),
    "ttop probe --time 'vfs_read count' --duration 10":
        Expect(r"vfs_read\(count: 8, ret: 8\) [\d.]+ m?s", UNTIL_INTERRUPTED),
    "ttop probe --time vfs_read --histogram duration_ns --max-events 10":
        Expect("vfs_read duration_ns: count 10 "),
    "ttop probe --recipe wakeup-latency --histogram latency_ns --by comm sleep 0.1":
        Expect(r"comm=sleep latency_ns: count \d+ "),
    "ttop ftrace -b -T vfs_read --func-call-graph cat /etc/passwd": Expect("=> ksys_read"),
    "ttop faults -b --major -g": Expect(" major (?s:.*)wait_for_disk", UNTIL_INTERRUPTED),
    "ttop stat -b -I 1000 -A -a -e context-switches,'irq:*'":
        Expect("CPU1 .*irq:softirq_entry", UNTIL_INTERRUPTED),
}

# Patterns, variants of the examples above, and two that cost too much: half a minute of patching
# under emulation, and the kernel's debug package.
ONLY_PARSED = {
    "ttop ftrace -b -G do_sys_openat2 cat /etc/passwd",
    "ttop probe -e 'vfs_getname=getname_flags:72 pathname=result->name:string'",
    "ttop probe --add DEF", "ttop probe -e DEF", "ttop probe -e sched:sched_switch",
    "ttop ftrace -T vfs_read -g", "ttop ftrace -T FUNC -g", "ttop ftrace -G FUNC",
    "ttop trace -a --failure -g", "ttop SUBCOMMAND -w FILE", "ttop -r FILE", "sudo ttop",
    "ttop trace --why -e mount CMD",
    "ttop -r perf.data", "sudo ttop explain -b --pod 'prod/shop-*' --for 10s",
    "ttop doctor", "ttop explain", "ttop explain -p 871",
    "sudo ttop explain --unit billing",
    "sudo ttop trace -q -g --explain -w good.ttop ./app", "ttop diff good.ttop bad.ttop",
    "sudo ttop trace -q -g --explain -w bad.ttop ./app",
    "sudo ttop -q --unit billing --last 30s --save-on errno=ECONNREFUSED -w refused.ttop",
}


def in_manual_page(text):
    section = text.partition(".SH EXAMPLES\n")[2].partition("\n.SH ")[0]
    for block in re.findall(r"^\.EX\n(.*?)\n\.EE$", section, re.S | re.M):
        block = re.sub(r"\\e\n +", "", block)
        yield block.replace("\\-", "-").replace("\\(aq", "'").replace("\\(ti", "~")


def documented():
    found = set()
    for page in (ttop.SOURCE / "man").glob("ttop*"):
        blocks = list(in_manual_page(page.read_text()))
        assert blocks or page.suffix == ".7", f"{page.name} has no example between .EX and .EE"
        found.update(blocks)
    for name in "README.md", "docs/guide.md":
        text = (ttop.SOURCE / name).read_text()
        found.update(re.findall(r"`(sudo ttop[^`]*|ttop [^`]+)`", text))
        found.update(re.findall(r"^ +\$ (.*)", text, re.M))
    return found


def fill_in(example, pid):
    words = {"871": pid, "PID": pid, "CMD": "./app", "COMMAND": "./app", "SUBCOMMAND": "trace",
             "10s": "200ms"}
    return re.sub(r"\w+", lambda word: str(words.get(word[0], word[0])), example)


class Shell:
    """A directory with the programs that examples name, where the app runs as process 871."""

    STAND_INS = {"ttop": f'exec {ttop.TTOP} "$@"', "sudo": 'exec "$@"', "ssh": 'shift; exec "$@"',
                 "make": "cat /etc/passwd",
                 "mount": f'exec unshare --mount {shutil.which("mount")} "$@"'}

    def __init__(self, directory, spawn):
        self.directory, self.spawn = Path(directory), spawn
        for name in "app", "crasher":
            shutil.copy(APP, self.directory / name)
        shutil.copy(ttop.workload("manual/shop"), self.directory)
        self.taken_port = socket.create_server(("127.0.0.1", 0))
        for name, script in self.STAND_INS.items():
            (self.directory / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.directory / name).chmod(0o755)
        self.service = spawn(self.directory / "app", "serve", ttop.SOURCE / "README.md")

    def check(self, example, expect):
        log = self.directory / "output"

        def output():
            return log.read_text(errors="replace")

        # The shell outlives the interrupt, to report the status of what it runs.
        script = f"set -o pipefail; trap : INT\n{fill_in(example, self.service.pid)}\nexit"
        with open(log, "w") as out:
            shell = self.spawn("bash", "-ec", script, cwd=self.directory, stdout=out, stderr=out,
                               env={**os.environ, "PATH": f"{self.directory}:{os.environ['PATH']}",
                                    "PORT": str(self.taken_port.getsockname()[1])},
                               start_new_session=True)
        try:
            ttop.wait_until(lambda: shell.poll() is not None or (
                expect.status is UNTIL_INTERRUPTED and re.search(expect.output, output())),
                lambda: f"{expect.output!r} in:\n{output()[-3000:]}")
        finally:
            if shell.poll() is None:
                os.killpg(shell.pid, signal.SIGINT)
        assert shell.wait(ttop.PATIENCE) == (expect.status or 0), output()[-3000:]
        assert re.search(expect.output, output()), output()[-3000:]
