"""Stages incidents in mount and network namespaces of their own, and asks ttop for their causes."""
import os
import re
import subprocess
import sys
import tempfile
import textwrap

import pytest

from . import ttop

PYTHON = [os.path.realpath("/usr/bin/python3"), "-ISc"]
USER = ["setpriv", "--reuid=4242", "--regid=4242", "--clear-groups"]
PRELUDE = "import os, sys, fcntl, resource; from _socket import *\n"


def python(code):
    return [*PYTHON, PRELUDE + textwrap.dedent(code)]


class Scene:
    """The working directory is an empty tmpfs. Causes call it $D."""

    def __init__(self, spawn, directory):
        self.spawn, self.directory = spawn, directory
        keeper = spawn("unshare", "--mount", "--net", "sh", "-ec",
                       'mount -t tmpfs -o mode=755 scene "$0"; cd "$0"; ip link set lo up; '
                       "echo; exec cat", directory)
        assert keeper.stdout.readline() == b"\n"
        self.enter = ["nsenter", f"--target={keeper.pid}", "--mount", "--net", "--wd"]

    def sh(self, script):
        subprocess.run([*self.enter, "sh", "-ec", script], check=True)

    def beside(self, name, code, *prefix):
        """Starts an untraced process of this name, and returns its pid once the code has run."""
        code = (f"open('/proc/self/comm', 'w').write({name!r})\n{textwrap.dedent(code)}\n"
                "print(flush=True); sys.stdin.read()")
        process = self.spawn(*self.enter, *prefix, *python(code))
        assert process.stdout.readline() == b"\n"
        return process.pid

    def ttop(self, *args):
        if "perf" not in args and not ttop.built_with("bpf"):
            pytest.skip("built without BPF")
        result = subprocess.run([*self.enter, ttop.TTOP, *ttop.words(args)], capture_output=True,
                                text=True, stdin=subprocess.DEVNULL, timeout=ttop.PATIENCE)
        assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr
        print(result.stderr, file=sys.stderr)
        return result.stdout.replace(self.directory, "$D")

    def trace(self, *command, engine="bpf"):
        """The command is gone by the time that ttop looks, as most are after they fail."""
        return ttop.Trace(self.ttop("trace", "--failure", "--explain", "--json", "--engine", engine,
                                    "--", *command))

    def trace_alive(self, code, errno, *prefix, engine="perf"):
        """The code catches its failure, and waits until ttop has written that."""
        code = ("try:\n" + textwrap.indent(textwrap.dedent(code), " ") + "\nexcept OSError:\n"
                " import time; time.sleep(1000)")
        return ttop.Trace(self.ttop("trace", "--errno", errno, "--explain", "--json", "--engine",
                                    engine, "--max-events", 1, "--", *prefix, *python(code)))

    def cause(self, code, errno, *prefix, call="*"):
        """The cause of the Python code's last failure with this errno."""
        code = ("try:\n" + textwrap.indent(textwrap.dedent(code), " ") +
                "\nfinally:\n os._exit(0)")
        return last_cause(self.trace(*prefix, *python(code)), errno, call)

    @staticmethod
    def without_unit(text):
        """The tests themselves may run in a unit or a container."""
        return re.sub(r"(\(pid \d+), [^)]*", r"\1", text)

    def text(self, *args, **options):
        cause = self.cause(*args, **options)
        return cause and cause["text"]


def last_cause(trace, errno, call="*"):
    found = [event for event in trace.where(errno=errno)
             if re.fullmatch(call.replace("*", ".*"), event["name"])]
    assert found, f"nothing failed with {errno}"
    return found[-1]["cause"]


@pytest.fixture
def scene(spawn):
    with tempfile.TemporaryDirectory() as directory:
        yield Scene(spawn, directory)
