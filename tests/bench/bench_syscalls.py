"""What tracing failing syscalls with callchains costs, beside perf trace, strace and bpftrace."""
import contextlib
import fcntl
import os
import re
import struct
import subprocess
import termios
import threading
import time
from pathlib import Path

from support import ttop
from support.bench import Sample, count_in_file, measure, require
from support.bench_tracers import (LOAD, build_bare, c_build_script, call_ns, provide_tracefs,
                                   python_start_script)

BPFTRACE = 'tracepoint:raw_syscalls:sys_exit /pid == cpid && args->ret < 0/ ' \
           '{ printf("failed %s\\n", ustack); }'
RINGS = r"\[perf_event\]|anon_inode:bpf-map"


def traced(tool, output, *command):
    """Runs a command under a tool that writes its failing calls, with stacks, to a file."""
    provide_tracefs()
    prefixes = {
        "untraced": [],
        "ttop": [ttop.TTOP, "trace", "--failure", "-g", "-o", output],
        "ttop --engine perf": [ttop.TTOP, "trace", "--engine=perf", "--failure", "-go", output],
        "perf": ["perf", "trace", "-m4096", "--failure", "--call-graph=dwarf", "-o", output],
        "perf at its defaults": ["perf", "trace", "--failure", "--call-graph=dwarf", "-o", output],
        "strace": ["strace", "-f", "-Z", "-k", "-o", output],
    }
    Path(output).unlink(missing_ok=True)
    Path(output).touch()
    if tool == "bpftrace":
        # It names frames only while their process lives, and aborts otherwise.
        return measure(tool, "-o", output, "-e", BPFTRACE, "-c", " ".join(ttop.words(command)),
                       env={**os.environ, "LINGER": "1" if "fail" in command else "0"})
    return measure(*prefixes[tool], *command)


def ratio_target(bench, title, medians, peer, **bound):
    if "ttop" in medians and medians.get(peer, 0) > 0:
        bench.target(title, medians["ttop"] / medians[peer], **bound)


def bench_successful_call(bench):
    output = bench.directory / "trace"
    calls = {"untraced": 1_000_000, "ttop": 1_000_000, "ttop --engine perf": 300_000,
             "bpftrace": 1_000_000, "perf": 100_000, "strace": 10_000}

    def under(tool):
        return lambda: call_ns(traced(tool, output, LOAD, "succeed", bench.scaled(calls[tool])))

    def added_ns(title, peers, rounds):
        medians = bench.compare(title, "ns", peers, rounds)
        return {tool: value - medians["untraced"] for tool, value in medians.items()}

    added = added_ns("A successful call", {tool: under(tool) for tool in calls}, 5)
    bench.report("ttop adds", added["ttop"], "ns")
    ratio_target(bench, "added time, to perf's", added, "perf", at_most=0.1)
    ratio_target(bench, "added time, to strace's", added, "strace", at_most=0.01)
    if ttop.built_with("bpf"):
        bare = build_bare(bench)
        peers = {tool: under(tool) for tool in ("untraced", "ttop")}
        peers["bare BPF"] = lambda: call_ns(measure(*bare, LOAD, "succeed", bench.scaled(1e6)))
        # These two differ by less than one round differs from the next.
        added = added_ns("The same beside a bare BPF program", peers, 21)
        ratio_target(bench, "added time, to bare BPF's", added, "bare BPF", at_most=1.25)


def burst(bench, tool, count, *arguments):
    """Returns the run, how many of the opens were written, and how many with a whole stack."""
    output = bench.directory / "trace"
    result = traced(tool, output, LOAD, *arguments)
    stacks = count_in_file(output, b"depth_10")
    outermost = b"(_start+" if tool == "strace" else b" _start"
    if tool == "bpftrace":
        written = min(count, count_in_file(output, b"failed"))
        return result, written, count_in_file(output, b"depth_2")
    return result, stacks, min(stacks, count_in_file(output, outermost))


def bench_burst(bench):
    def under(tool, count):
        def run():
            result, written, whole = burst(bench, tool, count, "fail", count)
            shares.setdefault((tool, count), []).append(whole / count)
            return Sample(call_ns(result), written, count, f"({whole:,} whole stacks)")
        return run

    shares = {}
    small, large = bench.scaled(200_000), bench.scaled(1_000_000)
    counts = {"ttop": small, "ttop --engine perf": small, "perf at its defaults": small,
              "perf": small, "bpftrace": small, "strace": bench.scaled(1000)}
    peers = {"untraced": lambda: call_ns(measure(LOAD, "fail", small))}
    peers.update({tool: under(tool, count) for tool, count in counts.items()})
    bench.compare("A failing open in a burst, ten frames deep", "ns", peers, rounds=3)
    bench.compare("The same in a long burst", "ns", {"ttop": under("ttop", large)}, rounds=3)
    for count in small, large:
        bench.target(f"share of {count:,} with whole stacks", min(shares["ttop", count]),
                     at_least=1)


def stack_rates(bench, title, counts, mode, *arguments):
    def under(tool, count):
        def run():
            result, written, whole = burst(bench, tool, count, mode, count, *arguments)
            workload_s = float(re.search(r" cpu (\S+)", result.stdout)[1])
            return Sample(whole / (result.cpu_s - workload_s), written, count)
        return run

    peers = {tool: under(tool, count) for tool, count in counts.items()}
    return bench.compare(title, "per second of the tracer's own CPU", peers, 3)


def bench_stack_rate(bench):
    counts = {"perf": bench.scaled(50_000), "ttop": bench.scaled(500_000)}
    medians = stack_rates(bench, "Symbolised stacks written, from one call site", counts, "fail")
    ratio_target(bench, "stacks, to perf's", medians, "perf", at_least=10)
    counts = {"perf": 20_000 * bench.scaled(2), "ttop": 20_000 * bench.scaled(10)}
    stack_rates(bench, "The same from 1,000 call sites in 20 processes", counts, "sites", 20)


def real_work(bench, title, script):
    """Times the work from inside, so that no tracer's start-up counts."""
    output, job = bench.directory / "trace", bench.directory / "job.sh"
    job.write_text(f'start=$(date +%s%N)\n{script}\necho "ns $(($(date +%s%N) - start))"\n')
    require("strace")
    measure("sh", job)
    measure("strace", "-f", "-qq", "-Z", "-o", output, "sh", job)
    missing, failures = (count_in_file(output, text) for text in (b"= -1 ENOENT", b"= -1 E"))

    def under(tool):
        def run():
            seconds = call_ns(traced(tool, output, "sh", job)) / 1e9
            found = count_in_file(output, b"= -1 ENOENT")
            if tool == "ttop":
                shares.append(found / missing)
            return seconds if tool == "untraced" else Sample(seconds, found, missing, "ENOENT")
        return run

    shares = []
    medians = bench.compare(title, "s", {t: under(t) for t in ("untraced", "ttop", "perf")}, 9)
    bench.report("failing calls in all", failures)
    ratio_target(bench, "time, to untraced", medians, "untraced", at_most=1.03)
    bench.target("share of the ENOENT failures that strace sees", min(shares), at_least=1)


def bench_c_build(bench):
    real_work(bench, "A parallel C build", c_build_script(bench, bench.scaled(48)))


def bench_python_start(bench):
    real_work(bench, "Starting Python in a loop", python_start_script(bench.scaled(60)))


def bench_start(bench):
    output = bench.directory / "trace"
    peers = {tool: lambda tool=tool: traced(tool, output, "true").wall_s * 1000
             for tool in ("perf", "ttop", "ttop --engine perf", "strace")}
    medians = bench.compare("Tracing true, from start to exit", "ms", peers)
    ratio_target(bench, "time, to perf's", medians, "perf", at_most=1 / 3)


def memory_beside_rings(pid):
    blocks = re.split(r"(?m)^(?=[0-9a-f]+-[0-9a-f]+ )", Path(f"/proc/{pid}/smaps").read_text())
    return sum(int(re.search(r"^Rss: +(\d+)", block, re.M)[1]) * 1024
               for block in blocks if block and not re.search(RINGS, block))


class Screen:
    """Plain `ttop -p PID` on a terminal, up to the first drawing of its header."""

    def __init__(self, pid):
        self.terminal, inner = os.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        start, drawn = time.perf_counter(), b""
        self.process = subprocess.Popen([ttop.TTOP, "-p", str(pid)], stdin=inner, stdout=inner,
                                        env={**os.environ, "TERM": "xterm-256color"})
        os.close(inner)
        while b"lost" not in drawn:
            drawn += os.read(self.terminal, 1 << 16)
        self.first_drawing_ms = (time.perf_counter() - start) * 1000
        self.reader = threading.Thread(target=self.discard_drawings)
        self.reader.start()

    def discard_drawings(self):
        with contextlib.suppress(OSError):
            while os.read(self.terminal, 1 << 16):
                pass

    def settled_megabytes(self):
        before = None
        while (now := round(memory_beside_rings(self.process.pid) / 1e6, 1)) != before:
            before = now
            time.sleep(1)
        return now

    def close(self):
        self.process.terminate()
        self.process.wait()
        self.reader.join()
        os.close(self.terminal)


def bench_screen_start_and_memory(bench):
    def first_drawing():
        with contextlib.closing(Screen(load.pid)) as screen:
            return screen.first_drawing_ms

    count = bench.scaled(1_000_000)
    with subprocess.Popen([LOAD, "fail", str(count)], stdin=subprocess.PIPE, bufsize=0,
                          stdout=subprocess.PIPE, env={**os.environ, "GATE": "1"}) as load:
        load.stdout.readline()
        medians = bench.compare("The first screen", "ms", {"ttop": first_drawing})
        bench.target("ms to the first screen", medians["ttop"], at_most=150)
        with contextlib.closing(Screen(load.pid)) as screen:
            bench.target("MB beside the rings, idle", screen.settled_megabytes(), at_most=30)
            load.stdin.write(b"x")
            load.stdout.readline()
            bench.target(f"MB beside the rings, after {count:,} failures with stacks",
                         screen.settled_megabytes(), at_most=150)
        load.communicate()
