"""Whichever signal ends ttop, nothing is left running and the output is whole."""
import os
import signal

import pytest

from support.stage import STAGE

SCRIPT = f"{STAGE} open /absent/$$; exec sleep 1000"
SIGSTKFLT = 16  # Python names it from 3.11


def start(background, **options):
    run = background("trace", "--failure", "--filter", "path~/absent/*", "sh", "-c", SCRIPT,
                     **options)
    run.wait_for('"path":"/absent/')
    return run


@pytest.mark.parametrize("number", [
    signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGVTALRM, signal.SIGPROF,
    signal.SIGIO, signal.SIGPWR, SIGSTKFLT, signal.SIGRTMIN, signal.SIGRTMAX,
])
def test_a_signal_ends_the_command_and_completes_the_output(background, number):
    failure = start(background).finish(number).one(type="syscall")
    assert not os.path.exists(failure["path"].replace("/absent/", "/proc/"))


def test_a_signal_that_was_ignored_stays_so_for_ttop_and_its_command(background):
    run = start(background, preexec_fn=lambda: signal.signal(signal.SIGUSR2, signal.SIG_IGN))
    command = os.path.basename(run.lines_so_far()[1]["path"])
    for pid in [run.process.pid, command]:
        status = dict(line.split(":", 1) for line in open(f"/proc/{pid}/status"))
        bit = 1 << signal.SIGUSR2 - 1
        assert int(status["SigIgn"], 16) & bit and not int(status["SigBlk"], 16) & bit
