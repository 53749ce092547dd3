"""Every tracepoint that a busy guest fires, beside the kernel's own text for the same records."""
import bisect
import collections
import fcntl
import json
import mmap
import re
import signal
import socket
import subprocess
import time

import pytest

from support import kernel_text
from support.probes import TRACEFS

INSTANCE = TRACEFS / "instances/agreement"
LINE = re.compile(r" *(.*)-(\d+) +\[(\d+)\] \S+ +([\d.]+): (?:(\w+): ?(.*)|sys_(\w+)(\(.*| -> .*))")
SAMPLES = 25
NEAR_NS = 2_000_000
# The kernel fills a record for each reader, and leaves fields of these unset here.
UNSET_FIELDS = re.compile("x86_fpu/|fib/fib_table_lookup")


def use_the_network():
    for family, host in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
        with socket.create_server((host, 0), family=family) as server:
            address = server.getsockname()[:2]
            with socket.create_connection(address) as client, server.accept()[0] as peer:
                client.sendall(bytes(3000))
                peer.recv(3000)
        with socket.socket(family) as refused, socket.socket(family, socket.SOCK_DGRAM) as udp:
            refused.connect_ex(address)
            udp.sendto(b"unheard", address)


def be_busy(directory):
    use_the_network()
    with open(directory / "file", "w+b") as file:
        file.truncate(1 << 20)
        fcntl.flock(file, fcntl.LOCK_EX)
        fcntl.lockf(file, fcntl.LOCK_EX)
        with mmap.mmap(file.fileno(), 0) as shared, mmap.mmap(-1, 4 << 20, mmap.MAP_PRIVATE) as own:
            shared[:5] = own[3 << 20:(3 << 20) + 5] = b"dirty"
    signal.signal(signal.SIGALRM, lambda *_: None)
    signal.setitimer(signal.ITIMER_REAL, 0.001)
    time.sleep(0.05)
    subprocess.run(["busybox", "sh", "-c", f"""
        mkdir /sys/fs/cgroup/busy; echo $$ >/sys/fs/cgroup/busy/cgroup.procs
        echo $$ >/sys/fs/cgroup/cgroup.procs; rmdir /sys/fs/cgroup/busy
        mount -t tmpfs none {directory}; umount {directory}
        ip address add 192.0.2.1/24 dev lo; ip address del 192.0.2.1/24 dev lo
        echo written >$OUT/busy; sync; rm $OUT/busy; echo 0 >/proc/self/oom_score_adj
        echo 1 >/proc/sys/vm/compact_memory; taskset 1 true; taskset 2 true"""], check=True)


def read_trace(hashed):
    (INSTANCE / "options/hash-ptr").write_text(str(int(hashed)))
    lines = (INSTANCE / "trace").read_text(errors="replace").split("\n")
    return {match.group(3, 4, 5, 7): match for match in map(LINE.match, lines) if match}


def kernel_lines(directory, groups, with_pointers=False):
    """{event: [(CPU, nanoseconds, texts)]} for a busy spell, without what ttop causes.

    Linux 6.1 drops a line's first string when it shows real pointers, so there are two texts.
    """
    (INSTANCE / "trace").write_text("")
    (INSTANCE / "tracing_on").write_text("1")
    be_busy(directory)
    (INSTANCE / "tracing_on").write_text("0")
    lines = collections.defaultdict(list)
    hashed = read_trace(True)
    real = read_trace(False) if with_pointers else hashed
    for key, match in hashed.items():
        if key in real and not match[1].startswith("ttop") and "perf_pending" not in match[0]:
            name = match[5] or f"sys_{'enter' if match[8][0] == '(' else 'exit'}_{match[7]}"
            texts = [each[6] or each[8] or "" for each in (match, real[key])]
            lines[f"{groups[name]}/{name}"].append(
                (int(match[3]), int(float(match[4]) * 1e9), texts))
    return lines


def pairs_of(lines, output):
    """{event: [(texts, the hits that are nearest in time)]}, for a sample of each event's lines."""
    hits = collections.defaultdict(list)
    for match in re.finditer(r'^.*?"time_ns":(\d+),"cpu":(\d+),.*?"name":"(.*?)".*', output, re.M):
        hits[match[3], int(match[2])].append((int(match[1]), match[0]))
    pairs = collections.defaultdict(list)
    for name, found in lines.items():
        for cpu, time_ns, text in found[::max(len(found) // SAMPLES, 1)]:
            at = bisect.bisect(hits[name, cpu], (time_ns,))
            near = [json.loads(line) for when, line in hits[name, cpu][max(at - 2, 0):at + 2]
                    if abs(when - time_ns) < NEAR_NS]
            if near:
                pairs[name].append((text, near))
    return pairs


@pytest.fixture
def instance():
    INSTANCE.mkdir()
    for file, value in {"tracing_on": 0, "trace_clock": "mono", "buffer_size_kb": 16384,
                        "events/enable": 1}.items():
        (INSTANCE / file).write_text(str(value))
    yield
    INSTANCE.rmdir()


@pytest.mark.matrix
def test_tracepoints_agree_with_the_kernels_text(instance, tmp_path, background):
    events = (TRACEFS / "available_events").read_text().split()
    groups = dict(event.split(":")[::-1] for event in events)
    fired = sorted(kernel_lines(tmp_path, groups))
    # As a glob, an event that perf may not sample is left out and does not end the run.
    (tmp_path / "set").write_text("".join(f"{name[:-1]}[{name[-1]}]\n" for name in fired))
    run = background("probe", "-a", "--allow", "high-rate", "--buffer", "32M",
                     "--file", tmp_path / "set")
    lines = kernel_lines(tmp_path, groups, with_pointers=True)
    run.process.send_signal(signal.SIGINT)
    run.process.wait(600)
    pairs = pairs_of(lines, run.out.read_text())
    formats = {name: (TRACEFS / "events" / name / "format").read_text() for name in pairs}
    print(f"{len(fired)} tracepoints fired.", run.err.read_text())
    lacking, wrong = kernel_text.survey(formats, pairs)
    assert all(map(UNSET_FIELDS.match, wrong))
    assert len(pairs) > 100 and len(lacking) < len(pairs) / 10
