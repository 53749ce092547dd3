"""What the benchmarks of the screen share."""
import contextlib
import subprocess
import time
from pathlib import Path

from support import ttop
from support.pty_screen import PtyScreen
from support.stage import Stage

SIZE = {"width": 120, "height": 40}


@contextlib.contextmanager
def watched_stage(bench, *options):
    with subprocess.Popen([ttop.workload("screen/stage"), "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as process:
        stage = Stage(lambda *_: process)
        try:
            command = [ttop.TTOP, *options, "-p", stage.pid]
            with PtyScreen(command, bench.directory, **SIZE) as screen:
                screen.wait_for("lost 0")
                yield stage, screen
        finally:
            process.kill()


def listen(screen, seconds):
    """Returns the number of bytes that came meanwhile."""
    before, end = len(screen.output), time.perf_counter() + seconds
    while (left := end - time.perf_counter()) > 0:
        screen.read(left)
    return len(screen.output) - before


def cpu_s(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9
