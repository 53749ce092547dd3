"""A file system that stops answering costs the frames in its files, and holds up nothing else."""
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from support import ttop
from support.symbols import OPENS, assert_chain, assert_lines

CHAIN = ttop.workload("symbols/chain")
NOTICE = "does not answer, so callchains stop in its files"


class Mount:
    """A FUSE mount, in a namespace of its own, that holds a copy of the program."""

    def __init__(self, spawn, directory):
        self.spawn, self.point = spawn, directory / "mounted"
        self.point.mkdir()
        (directory / "served").mkdir()
        shutil.copy(CHAIN, directory / "served")
        self.server = spawn("unshare", "--mount", "bindfs", "-f", "-oattr_timeout=0",
                            directory / "served", self.point)
        mounts = Path(f"/proc/{self.server.pid}/mountinfo")
        ttop.wait_until(lambda: str(self.point) in mounts.read_text(), "the mount")

    def run_chain(self, *steps):
        process = self.spawn("nsenter", "--mount", "--target", self.server.pid,
                             self.point / "chain", *steps)
        process.stdout.readline()
        return process

    def hang(self):
        self.server.send_signal(signal.SIGSTOP)
        os.waitpid(self.server.pid, os.WUNTRACED)

    def recover(self):
        self.server.send_signal(signal.SIGCONT)


@pytest.fixture
def mount(spawn, background, tmp_path):
    if not os.path.exists("/dev/fuse") or not shutil.which("bindfs"):
        pytest.skip("it needs FUSE and bindfs")
    mounted = Mount(spawn, tmp_path)
    yield mounted
    mounted.recover()


def step(process):
    process.stdin.write(b"\n")
    process.stdout.readline()


def test_a_mount_that_hung_before_attaching(spawn, background, mount):
    victim, healthy = mount.run_chain("wait"), spawn(CHAIN, "wait", "open", "wait")
    healthy.stdout.readline()
    mount.hang()
    run = background("trace", *OPENS, "-p", f"{victim.pid},{healthy.pid}")
    step(healthy)
    run.wait_for('"inner"')
    mount.recover()
    trace = run.finish(signal.SIGTERM)
    assert_lines(trace.one(path="/absent/chain"))
    assert f"the file system of {mount.point}/chain {NOTICE}" in trace.stderr


@pytest.mark.slow
def test_a_mount_that_hangs_later_and_recovers(background, mount):
    # The first failure brings the program's pages in, so that it runs on without its file.
    victim = mount.run_chain("open", "wait", *["open", "wait"] * 200)
    run = background("trace", *OPENS, "-p", victim.pid)
    mount.hang()
    time.sleep(0.1)  # ttop trusts an answer for half as long
    step(victim)
    run.wait_for('"no-file"')
    mount.recover()

    def named_again():
        step(victim)
        time.sleep(0.3)
        return '"inner"' in run.out.read_text()

    ttop.wait_until(named_again, "names after the recovery")
    trace = run.finish(signal.SIGTERM)
    first, *_, last = trace.where(path="/absent/chain")
    assert first["stack_end"] == "no-file" and NOTICE in trace.stderr
    assert_chain(last, "inner", "_start")
