"""Whether `ttop trace --failure -g -q -w FILE` is cheap enough to stay on.

CPU time is that of the program and the tracer together. `tests/bench/run reach` prints all rows.
"""
import contextlib
import os
import re
import signal
import socket
import statistics
import subprocess
import time
from pathlib import Path

from support import ttop
from support.bench import Sample, count_in_file, measure, require
from support.bench_screen import SIZE, listen, watched_stage
from support.bench_tracers import (LOAD, build_bare, c_build_script, provide_tracefs,
                                   python_start_script)
from support.faults import TOUCH
from support.pty_screen import PtyScreen

PEERS = "perf", "strace", "bpftrace"
# It names frames only while their process lives, and may abort otherwise.
BPFTRACE = """
tracepoint:sched:sched_process_fork /pid == TARGET || @traced[tid]/
    { @traced[args->child_pid] = 1; }
tracepoint:raw_syscalls:sys_exit /args->ret < 0 && (pid == TARGET || @traced[tid])/
    { printf("= -%d;\\n%s", -args->ret, ustack); }
"""


def under(bench, tool, *command, pid=None):
    """The command line with which a tool writes the failures of a command, or of a process."""
    provide_tracefs()
    output = bench.directory / "trace"
    output.unlink(missing_ok=True)
    target = ["-p", pid] if pid else list(command)
    line = {
        "untraced": target,
        "ttop": [ttop.TTOP, "trace", "--failure", "-g", "-q", "-w", output, *target],
        "ttop, text": [ttop.TTOP, "trace", "--failure", "-g", "-o", output, *target],
        "perf": ["perf", "trace", "-m4096", "--failure", "--call-graph=dwarf", "-o", output,
                 *target],
        "strace": ["strace", "-f", "-qq", "-Z", "-k", "-o", output, *target],
        "bpftrace": ["bpftrace", "-o", output, "-e", BPFTRACE.replace("TARGET", str(pid or "cpid")),
                     *([] if pid else ["-c", " ".join(ttop.words(command))])],
    }[tool]
    require(str(line[0]))
    return ttop.words(line)


def replayed(bench, *options):
    return measure(ttop.TTOP, "trace", "-r", bench.directory / "trace", *options).stdout


def recorded_stacks(bench, expression):
    """The distinct whole stacks of the events that match, each with its count."""
    trace = ttop.Trace(replayed(bench, "--json", "--by", "stack", "--filter", expression))
    return trace.where(type="group", stack_end="complete")


def whole_stacks(bench, tool, expression):
    """How many ENOENT failures the last run wrote. Those recorded count only with a whole stack."""
    if tool == "ttop":
        return sum(group["count"] for group in recorded_stacks(bench, expression))
    return count_in_file(bench.directory / "trace",
                         b"= -2;" if tool == "bpftrace" else b"= -1 ENOENT")


def tree_cpu_s(pid):
    """Of a process and its descendants, dead or alive."""
    reaped = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
    children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
                for child in path.read_text().split()]
    own = time.clock_gettime(~pid << 3 | 2)
    return own + sum(map(int, reaped)) / os.sysconf("SC_CLK_TCK") + sum(map(tree_cpu_s, children))


def settled_cpu_s(pid):
    before = -1
    while (now := tree_cpu_s(pid)) - before > 0.003:
        before = now
        time.sleep(0.15)
    return now


def real_work(bench, title, script_of, size, small):
    """A recorder that stays on has loaded its programs and tables, so a small job goes ahead."""
    job = bench.directory / "job.sh"

    def count_missing(script):
        job.write_text(script)
        measure("sh", job)  # the very first run finds less
        measure("strace", "-f", "-qq", "-Z", "-o", bench.directory / "trace", "sh", job)
        return count_in_file(bench.directory / "trace", b"= -1 ENOENT")

    def warm(tool):
        job.write_text(f"{script_of(small)}; echo; read _; {script_of(size)}; echo; read _; true")
        with subprocess.Popen(under(bench, tool, "sh", job), stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE, bufsize=0) as process:
            marks = []
            for _ in range(2):
                process.stdout.readline()
                marks.append(settled_cpu_s(process.pid))
                process.stdin.write(b"\n")
        totals.setdefault(tool, []).append(marks[1])
        if tool == "untraced":
            return marks[1] - marks[0]
        found = whole_stacks(bench, tool, "errno=ENOENT")
        shares.append(found / missing)
        return Sample(marks[1] - marks[0], found, missing, "ENOENT")

    def cold(tool):
        cpu_s = measure(*under(bench, tool, "/bin/sh", job), status=None).cpu_s
        return cpu_s if tool == "untraced" else Sample(
            cpu_s, whole_stacks(bench, tool, "errno=ENOENT"), missing, "ENOENT")

    totals, shares = {}, []
    missing = count_missing(f"{script_of(small)}; {script_of(size)}")
    medians = bench.compare(f"{title}, with the tracer running", "s of CPU",
                            {tool: lambda tool=tool: warm(tool)
                             for tool in ("untraced", "ttop", "ttop, text")}, rounds=5)
    bench.target("CPU, to untraced", medians["ttop"] / medians["untraced"], at_most=1.05)
    bench.report("the same with ttop's start and first tables",
                 statistics.median(totals["ttop"]) / statistics.median(totals["untraced"]))
    bench.target("share of the ENOENT failures that strace sees", min(shares), at_least=1)
    missing = count_missing(script_of(small))
    bench.compare("A small part of it, with the tracer's start", "s of CPU",
                  {tool: lambda tool=tool: cold(tool) for tool in ("untraced", "ttop", *PEERS)},
                  rounds=2)


def bench_c_build(bench):
    real_work(bench, "A parallel C build", lambda files: c_build_script(bench, files),
              bench.scaled(32), 1)


def bench_python_start(bench):
    real_work(bench, "Starting Python in a loop", python_start_script, bench.scaled(60), 2)


def bench_failing_opens(bench):
    million = bench.scaled(1_000_000)
    counts = {"untraced": million, "ttop": million, "ttop, text": million,
              "perf": bench.scaled(20_000), "strace": bench.scaled(500),
              "bpftrace": bench.scaled(50_000)}

    def run(tool, count):
        cpu_s = measure(*under(bench, tool, LOAD, "fail", count), status=None).cpu_s
        if tool == "untraced":
            return cpu_s / count * 1e6
        found = min(count, whole_stacks(bench, tool, "path=/ttop-absent"))
        shares.append(found / count if tool == "ttop" else 1)
        return Sample(cpu_s / count * 1e6, found, count)

    shares = []
    medians = bench.compare("A failing open, ten frames deep, with the tracer's start", "us of CPU",
                            {tool: lambda item=(tool, count): run(*item)
                             for tool, count in counts.items()}, rounds=3)
    bare = medians["untraced"]
    bench.target("CPU, to untraced", medians["ttop"] / bare, at_most=2)
    bench.target("what text adds, to what recording adds",
                 (medians["ttop, text"] - bare) / (medians["ttop"] - bare), at_most=2)
    bench.target("share with whole stacks", min(shares), at_least=1)


@contextlib.contextmanager
def attached(bench, tool, pid):
    """perf and bpftrace give no sign of being ready, so every tool is until it has gone quiet."""
    if tool == "untraced":
        yield None
        return
    with subprocess.Popen(under(bench, tool, pid=pid), stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as tracer:
        try:
            settled_cpu_s(tracer.pid)
            time.sleep(0.3)
            yield tracer
            assert tracer.poll() is None, f"{tool} ended early"
        finally:
            tracer.send_signal(signal.SIGINT)


def bench_redis(bench):
    def requests_per_s(tool):
        count = bench.scaled(4000 if tool in ("perf", "strace") else 50_000)
        with attached(bench, tool, server.pid):
            lines = measure("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-t", "get", "-n",
                            count, "--csv").stdout.splitlines()
        return float(lines[-1].split(",")[1].strip('"'))

    require("redis-server", "redis-benchmark")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save",
                           ""], cwd=bench.directory, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("Ready to accept" in line for line in server.stdout)
            medians = bench.compare("redis on loopback, traced by -p", "requests a second",
                                    {tool: lambda tool=tool: requests_per_s(tool)
                                     for tool in ("untraced", "ttop")}, rounds=9)
            bench.target("throughput, to untraced", medians["ttop"] / medians["untraced"],
                         at_least=0.97)
            bench.compare("The same under the others", "requests a second",
                          {tool: lambda tool=tool: requests_per_s(tool)
                           for tool in ("untraced", *PEERS)}, rounds=2)
        finally:
            server.terminate()


def bench_successful_call(bench):
    def run(tool):
        count = bench.scaled({"perf": 30_000, "strace": 3000}.get(tool, 1_000_000))
        tracer = bare if tool == "bare BPF" else []
        line = under(bench, "untraced" if tracer else tool, LOAD, "succeed", count)
        printed = measure(*tracer, *line, status=None).stdout
        return float(re.search(r" cpu (\S+)", printed)[1]) / count * 1e9

    bare = build_bare(bench)
    medians = bench.compare("A successful call", "ns of the program's CPU",
                            {tool: lambda tool=tool: run(tool)
                             for tool in ("untraced", "bare BPF", "ttop")}, rounds=11)
    bench.target("added time, to bare BPF's", (medians["ttop"] - medians["untraced"])
                 / (medians["bare BPF"] - medians["untraced"]), at_most=1.1)
    bench.compare("The same under the others", "ns of the program's CPU",
                  {tool: lambda tool=tool: run(tool) for tool in ("untraced", *PEERS)}, rounds=2)


def bench_flood(bench):
    count = 200_000 * bench.scaled(5)

    def run():
        measure(*under(bench, "ttop", LOAD, "sites", count, 200))
        opens = ttop.Trace(replayed(bench, "-s", "--json")).one(name="openat")
        miscounts.append(abs(opens["errnos"]["ENOENT"] - count))
        stacks = recorded_stacks(bench, "path=/ttop-absent")
        sites.append(len(stacks))
        return Sample(len(stacks), sum(group["count"] for group in stacks), count, "whole stacks")

    miscounts, sites = [], []
    bench.compare("200 processes that flood from 1,000 sites", "sites with a stack", {"ttop": run},
                  rounds=3)
    bench.target("sites with a stack", min(sites), at_least=1000)
    bench.target("failures that were miscounted", max(miscounts), at_most=0)


def idle_percent(bench, pid, wait):
    wait(2)
    seconds, before = max(2, 4 * bench.scale), tree_cpu_s(pid)
    wait(seconds)
    return (tree_cpu_s(pid) - before) / seconds * 100


def bench_idle(bench):
    def on_screen():
        with watched_stage(bench) as (stage, screen):
            stage.tell("distinct 1000")
            return idle_percent(bench, screen.process.pid, lambda time: listen(screen, time))

    def htop():
        require("htop")
        with PtyScreen(["htop"], bench.directory, **SIZE, env={"HTOPRC": os.devnull}) as screen:
            return idle_percent(bench, screen.process.pid, lambda time: listen(screen, time))

    def recording():
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle:
            with attached(bench, "ttop", idle.pid) as tracer:
                return idle_percent(bench, tracer.pid, time.sleep)

    medians = bench.compare("Idle", "% of a CPU", {"htop": htop, "ttop, screen": on_screen,
                                                   "ttop, recording": recording}, rounds=2)
    bench.target("percent of a CPU when recording", medians["ttop, recording"], at_most=0.1)
    if "htop" in medians:
        bench.target("the screen's CPU, to htop's", medians["ttop, screen"] / medians["htop"],
                     at_most=1)


def bench_page_fault(bench):
    count, data = bench.scaled(100_000), bench.directory / "trace"
    workload = [TOUCH, f"pages={count}"]

    def per_fault(cpu_s, delivered):
        return Sample((cpu_s - measure(*workload).cpu_s) * 1e6 / delivered, delivered, count)

    def run_ttop():
        cpu_s = measure(ttop.TTOP, "faults", "-g", "-q", "-w", data, *workload).cpu_s
        lines = measure(ttop.TTOP, "faults", "-r", data, "--folded").stdout.splitlines()
        counts = [int(line.split()[-1]) for line in lines if "poke_pages" in line]
        return per_fault(cpu_s, sum(counts))

    def run_perf():
        """Only perf script unwinds the copies that perf record has kept."""
        record = measure("perf", "record", "-N", "-e", "page-faults", "-c", "1", "-d",
                         "--call-graph", "dwarf", "-o", data, *workload)
        with open(bench.directory / "text", "w") as out:
            script = measure("perf", "script", "-i", data, stdout=out)
        data.unlink()
        return per_fault(record.cpu_s + script.cpu_s, count_in_file(out.name, b" poke_pages"))

    medians = bench.compare("What a page fault with its callchain adds", "us of CPU",
                            {"perf": run_perf, "ttop": run_ttop}, rounds=3)
    if "perf" in medians:
        bench.target("CPU, to perf's", medians["ttop"] / medians["perf"], at_most=0.1)
