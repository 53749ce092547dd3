"""What the soaks share: the measure of a process, and the verdict."""
import os
import sys
from pathlib import Path

PARTS = 10
ALLOWED_GROWTH = 1.15


def usage(pid):
    """Megabytes and descriptors."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").open())
    memory = sum(int(status[kind].split()[0]) for kind in ("RssAnon", "RssShmem"))
    return memory / 1024, len(os.listdir(f"/proc/{pid}/fd"))


def peaks_of(samples):
    return [max(column) for column in zip(*samples)]


def check_levels(disturb, minutes):
    """disturb(SECONDS) returns samples of usage(). Exits unless they level off."""
    peaks = []
    for part in range(1, PARTS + 1):
        peaks.append(peaks_of(disturb(minutes * 60 / PARTS)))
        print(f"part {part:2}: at most {peaks[-1][0]:.1f} MB and {peaks[-1][1]} descriptors",
              flush=True)
    earlier, later = peaks_of(peaks[:PARTS // 2]), peaks_of(peaks[PARTS // 2:])
    if any(late > early * ALLOWED_GROWTH for early, late in zip(earlier, later)):
        sys.exit("FAILED: the second half needed more than the first")
    print("memory and descriptors have levelled off")
