"""Files of perf record, and perf script's reading of them beside ttop's."""
import collections
import os
import re
import subprocess

from . import ttop

BURN = ttop.workload("exchange/burn")
SAMPLE = re.compile(r" *(?P<comm>.*?) +(?P<pid>-?\d+)/(?P<tid>-?\d+) +(?P<time>[\d.]+): +"
                    r"(?P<period>\d+) +(?P<event>\S+): *(?P<frames>(?s:.*))")
FRAME = re.compile(r"[0-9a-f]+ (.*) \((.*)\)")


def environment(directory):
    """It keeps perf's cache of builds out of the user's home."""
    return {**os.environ, "HOME": str(directory)}


def record(path, *options, command=(BURN, 20), to_pipe=False):
    with open(path, "wb") as file:
        subprocess.run(ttop.words(["perf", "record", "-q", "--no-bpf-event", *options, "-o",
                                   "-" if to_pipe else path, "--", *command]), check=True,
                       stdout=file if to_pipe else None, env=environment(path.parent))
    return path


def read_with_perf(path):
    text = subprocess.run(["perf", "script", "-i", path, "--ns", "--no-inline", "-F",
                           "comm,pid,tid,time,period,event,ip,sym,dso"], check=True, text=True,
                          capture_output=True, env=environment(path.parent)).stdout
    samples = []
    for block in re.split(r"\n+(?!\t)", text.strip("\n")):
        found = SAMPLE.fullmatch(block)
        key = (int(found["time"].replace(".", "")), int(found["pid"]), int(found["tid"]),
               found["comm"], found["event"], int(found["period"]))
        samples.append((key, FRAME.findall(found["frames"])))
    return samples


def read_with_ttop(path, **options):
    result = ttop.run("-r", path, "--json", env=environment(path.parent), **options)
    return ttop.Trace(result.stdout, result.stderr)


def key_of(event):
    return (event["time_ns"], event["pid"], event["tid"], event["comm"],
            event.get("event") or event["name"], event["period"])


def comparable(symbol, path, program):
    """A library has several names for one function, of which the two may choose differently."""
    if path == "[bpf]" or (path or "").startswith("bpf_"):
        return "[bpf]", None
    if path in ("[kernel.kallsyms]", "[kernel]"):
        return "[kernel]", symbol if symbol != "[unknown]" else None
    if path in ("[unknown]", None):
        return None, None
    return path, symbol if path == program and symbol != "[unknown]" and "@plt" not in (
        symbol or "") else None


def assert_agreement(path, trace, program=BURN):
    """The same samples, with the same frames as far as perf gets. Returns how many frames."""
    theirs = read_with_perf(path)
    ours = [event for event in trace.events if event["type"] != "lost"]
    assert collections.Counter(map(key_of, ours)) == collections.Counter(key for key, _ in theirs)
    by_key, compared = {key_of(event): event for event in ours}, 0
    for key, frames in theirs:
        wanted = [comparable(*frame, program) for frame in frames]
        while wanted and wanted[-1] == (None, None):
            wanted.pop()
        got = [comparable(frame["symbol"], frame["object"], program)
               for frame in by_key[key].get("stack", []) if not frame["inlined"]]
        for at, (frame, other) in enumerate(zip(got, wanted)):
            # Code without frame pointers leads to data, where only perf names the mapping.
            is_data = at and frame == (None, None) and got[at - 1][0] not in (program, "[kernel]")
            # Without its side band, perf knows nothing of a BPF program that is older than it.
            if is_data or (frame == ("[kernel]", None) and other == (None, None)):
                wanted[at] = frame
        assert got[:len(wanted)] == wanted, (key, got, wanted)
        compared += len(wanted)
    return compared
