"""Real jobs end with the same status and output under every source and engine as without."""
import pytest

from support.transparency import JOBS, TRACERS, assert_transparent


@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize("job", JOBS)
def test_a_job_does_not_notice(job, tracer, tmp_path):
    assert_transparent(job, TRACERS[tracer], tmp_path)
