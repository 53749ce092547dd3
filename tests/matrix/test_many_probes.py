"""The kernel needs many seconds to remove hundreds of uprobes."""
import re
import signal
import time

import pytest

from support import ttop
from support.probes import many_functions


@pytest.mark.parametrize("interrupted", [False, True])
def test_slow_removal_shows_its_progress(tmp_path, spawn, background, interrupted):
    program, probe_set = many_functions(tmp_path, 300)
    process = spawn(program, "wait")
    run = background("probe", "-p", process.pid, "-x", program, "--file", probe_set)
    start = time.monotonic()
    run.process.send_signal(signal.SIGINT) if interrupted else process.stdin.close()
    ttop.wait_until(lambda: "removing" in run.err.read_text() or run.process.poll() is not None)
    if run.process.poll() is None:
        assert re.search(r"removing probes: \d+ of 300 done", run.err.read_text())
    else:
        assert time.monotonic() - start < 2
    assert len(run.finish().events) == (0 if interrupted else 300)
