"""Reading the exports back: a profile through pprof itself, a timeline by the format's rules."""
import collections
import json
import re
import subprocess
from decimal import Decimal


def pprof(path, *options):
    return subprocess.run(["go", "tool", "pprof", *options, path], check=True, text=True,
                          capture_output=True).stdout


def profile_stacks(path, kind):
    """The sum for each callchain, as pprof shows it, with the outermost function first."""
    sums = collections.Counter()
    text = pprof(path, "-traces", f"-sample_index={kind}", "-unit=ns")
    for block in re.split(r"-+\+-+\n", text)[1:-1]:
        amount, frames = re.search(r"(?ms)^ *(\d+)(?:ns)?   (\S.*)", block).groups()
        names = [line.strip().removesuffix(" (inline)") for line in frames.splitlines()]
        sums[";".join(reversed(names))] += int(amount)
    return +sums


def folded_stacks(text):
    """The same from folded stacks, without their process names."""
    sums = collections.Counter()
    for line in text.splitlines():
        stack, amount = line.rsplit(" ", 1)
        sums[stack.partition(";")[2]] += int(amount)
    return sums


def timeline(path):
    """All entries. Each slice gets the names of those around it, and none may cross another."""
    entries = json.loads(path.read_text(), parse_float=Decimal)["traceEvents"]
    open_slices = collections.defaultdict(list)
    slices = [entry for entry in entries if entry["ph"] == "X"]
    for entry in sorted(slices, key=lambda entry: (entry["ts"], -entry["dur"])):
        around = open_slices[entry["pid"], entry["tid"]]
        entry["end"] = entry["ts"] + entry["dur"]
        while around and around[-1]["end"] <= entry["ts"]:
            around.pop()
        assert entry["dur"] > 0 and (not around or entry["end"] <= around[-1]["end"])
        entry["inside"] = [outer["name"] for outer in around]
        around.append(entry)
    return entries
