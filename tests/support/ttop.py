"""Running the ttop under test, and reading what it prints."""
import json
import os
import platform
import subprocess
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TTOP_BUILD", SOURCE / "build"))
TTOP = str(BUILD / "ttop")
IN_GUEST = "TTOP_GUEST" in os.environ
ON_ARM64 = platform.machine() == "aarch64"
# Only a bound for hangs: no test asserts how long anything takes.
PATIENCE = int(os.environ.get("TTOP_PATIENCE", 180 if IN_GUEST else 60))


def workload(name):
    """The program built from tests/workloads/NAME.c."""
    return str(BUILD / "tests" / "workloads" / name)


def built_with(feature):
    return f"#define HAVE_{feature.upper()} 1" in (BUILD / "config.h").read_text()


def words(args):
    return [a if isinstance(a, bytes) else str(a) for a in args]


def run(*args, status=0, **options):
    """Runs ttop to its end. Pass status=None to accept any exit status."""
    options.setdefault("timeout", PATIENCE)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run([TTOP, *words(args)], capture_output=True, encoding="utf-8", **options)
    assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, result.stderr
    assert status is None or result.returncode == status, (result.returncode, result.stderr)
    return result


class Trace:
    """The JSON lines of one run, checked for their frame and their arithmetic."""

    def __init__(self, text, stderr=""):
        self.lines = [json.loads(line) for line in text.split("\n") if line]
        self.stderr = stderr
        self.start, *self.events, self.summary = self.lines
        assert self.start["type"] == "start" and self.summary["type"] == "summary"
        totals = self.summary
        assert totals["seen"] == totals["delivered"] + totals["filtered"] + totals["lost"]
        assert totals["lost"] == sum(gap["count"] for gap in self.where(type="lost"))

    def where(self, **fields):
        return [e for e in self.events if all(e.get(k) == v for k, v in fields.items())]

    def one(self, **fields):
        found = self.where(**fields)
        assert len(found) == 1, f"{len(found)} events match {fields}"
        return found[0]


def trace(command, *args, **options):
    """Runs `ttop COMMAND --json ARGS`."""
    result = run(command, "--json", *args, **options)
    return Trace(result.stdout, result.stderr)


def symbols(event):
    return [frame["symbol"] for frame in event["stack"]]


def wait_until(condition, what="a condition"):
    """Returns the first true value of condition()."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        if waited > PATIENCE:
            raise AssertionError(f"waited in vain for {what() if callable(what) else what}")
        # A guest's CPUs share one thread, so each look there slows what it waits for.
        time.sleep(min(0.1 + waited / 4, 3) if IN_GUEST else 0.02)
    return value


def wait_for_capture(pid):
    """Returns once the capture thread of this ttop waits for records, and not for a lock."""
    threads = Path(f"/proc/{pid}/task").glob("*/stat")
    # It starts before the threads that come and go.
    capture = next(stat for stat in threads if "(ttop-capture)" in stat.read_text())
    wait_until(lambda: "poll" in capture.with_name("wchan").read_text(), "capture to catch up")


class Background:
    """`ttop COMMAND --json ARGS`, which is tracing by the time this has been made."""

    def __init__(self, directory, command, *args, **options):
        stem = Path(directory) / f"ttop-{time.monotonic_ns()}"
        self.out, self.err = stem.with_suffix(".json"), stem.with_suffix(".err")
        with open(self.out, "w") as out, open(self.err, "w") as err:
            self.process = subprocess.Popen([TTOP, command, "--json", *words(args)], stdout=out,
                                            stderr=err, stdin=subprocess.DEVNULL, **options)
        wait_until(lambda: self.out.stat().st_size or self.process.poll() is not None, "the start")
        assert self.out.stat().st_size, self.err.read_text()

    def wait_for(self, text):
        wait_until(lambda: text in self.out.read_text(), f"{text!r} in the output")

    def lines_so_far(self):
        """The whole JSON lines: the last may still be on its way."""
        return [json.loads(line) for line in self.out.read_text().split("\n")[:-1]]

    def finish(self, signal=None, status=0):
        if signal:
            self.process.send_signal(signal)
        assert self.process.wait(PATIENCE) == status, self.err.read_text()
        return Trace(self.out.read_text(), self.err.read_text())

    def close(self):
        self.process.terminate()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
