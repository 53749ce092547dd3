"""Real jobs end with the same status and output under every source and engine as without."""
import pytest

from support import ttop
from support.transparency import JOBS, assert_transparent

TRACERS = {
    "bpf": ["trace", "--engine", "bpf", "--failure", "-g"],
    "perf": ["trace", "--engine", "perf", "--failure", "-g"],
    "probes": ["probe", "-g", "-x", "libc", "-e", "close", "--time", "getpid"],
    "faults": ["faults", "-g", "--max-stack", "4"],
    "counters": ["stat"],
}


@pytest.mark.slow
@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize("job", JOBS)
def test_a_job_does_not_notice(job, tracer, tmp_path):
    if tracer == "bpf" and not ttop.built_with("bpf"):
        pytest.skip("built without BPF")
    assert_transparent(job, TRACERS[tracer], tmp_path)
