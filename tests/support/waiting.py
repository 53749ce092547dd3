"""Threads that are blocked on each kind of object, and what ttop time must say of them."""
import os
import re
import signal
import textwrap
from pathlib import Path

from . import ttop
from .causes import python

LOCKS = ttop.workload("time/locks")
# Each function of a program runs in a thread, or with `apart` in a process, of its own name.
HELPERS = """
import _thread, select, time
def name(function): open('/proc/thread-self/comm', 'w').write(function.__name__)
def thread(function): _thread.start_new_thread(lambda: (name(function), function()), ())
def apart(function):
    if pid := os.fork(): return pid
    name(function); function(); time.sleep(9999)
def listen(family, address, backlog=5):
    s = socket(family); s.bind(address); s.listen(backlog); return s
def connect(family, address):
    c = socket(family); c.connect(address); return c
"""


def is_asleep(pid):
    tasks = list(Path(f"/proc/{pid}/task").iterdir())
    return all(re.search(r"\) [SD] ", (task / "stat").read_text()) for task in tasks)


def start_locks(spawn, *prefix):
    process = spawn(*prefix, LOCKS)
    assert process.stdout.readline() == b"ready\n"
    return process


def ongoing(*target):
    """The waits at the end of a short trace, by the names of their threads."""
    result = ttop.trace("time", "--waits", "--for", "50ms", *target)
    return {wait["comm"]: wait for wait in result.where(ongoing=True, interim=None)}


def settled(condition, *target):
    """The waits, once they meet the condition."""
    seen = []

    def look():
        seen.append(ongoing(*target))
        return condition(seen[-1])

    ttop.wait_until(look, lambda: {name: (wait["on"], wait.get("chain"))
                                   for name, wait in seen[-1].items()})
    return seen[-1]


def holder_of(wait):
    return wait["holder"] and wait["holder"]["comm"]


def check_futexes(pid, *options):
    ttop.wait_until(lambda: is_asleep(pid))
    waits = settled(lambda waits: len(waits) == 18 and waits["left"].get("deadlock")
                    and waits["hasty"]["holder"] and waits["patient"]["holder"],
                    "-p", pid, *options)
    told = {name: (wait["on"], holder_of(wait), wait.get("deadlock", False))
            for name, wait in waits.items()}
    assert re.fullmatch(r"mutex 0x\w+", told.pop("local")[0])
    assert re.fullmatch(r"futex work\+0x\w+", told.pop("worker")[0])
    assert re.fullmatch(r"mutex (main\.)?patient\S*", told["hasty"][0])
    assert told.pop("hasty")[1:] == ("patient", False)
    assert told == {
        "locks": ("signal", None, False),
        "plain": ("mutex plain", "locks", False),
        "inheriting": ("mutex inheriting", "locks", False),
        "robust": ("mutex robust", "locks", False),
        "member": ("mutex cache+0x10", "locks", False),
        "orphaned": ("mutex orphaned", None, False),
        "twice": ("mutex own", "twice", True),
        "left": ("mutex right", "right", True),
        "right": ("mutex left", "left", True),
        "patient": ("mutex timed", "hasty", False),
        "reader": ("rwlock table", "locks", False),
        "writer": ("rwlock table", "locks", False),
        "ticket": ("futex tickets", None, False),
        "sleeper": ("timer", None, False),
        "joiner": ("thread", "sleeper", False),
    }
    assert "has ended" in waits["orphaned"]["remark"]
    assert waits["left"]["holder"]["tid"] == waits["right"]["tid"]
    assert waits["worker"]["idle"] and not waits["plain"]["idle"]
    assert all(wait["at_least"] and wait["duration_ns"] for wait in waits.values())
    assert "await_work" in ttop.symbols(waits["worker"])
    assert waits["worker"]["stack_end"] == "complete"


class Program:
    """Python code with the helpers above. Its processes end with the `with`."""

    def __init__(self, spawn, directory, code):
        self.process = spawn(*python(HELPERS + textwrap.dedent(code) + "\ntime.sleep(9999)"),
                             cwd=directory, start_new_session=True)
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self.pid, signal.SIGKILL)

    def expect(self, wanted, *options):
        """For each thread: patterns for what it waits on, and for the chain or else None."""
        def fits(wait, on, chain):
            return re.fullmatch(on, wait["on"] or "") and (
                re.fullmatch(chain, re.sub(r" \((pid|thread) \d+\)", "", wait.get("chain", "")))
                if chain else not wait["holder"])

        def is_expected(waits):
            # A child is traced too if it was forked while ttop watched.
            return {wait["pid"] for wait in waits.values()} == {self.pid} and all(
                name in waits and fits(waits[name], *patterns) for name, patterns in wanted.items())

        return settled(is_expected, "-p", self.pid, *options)
