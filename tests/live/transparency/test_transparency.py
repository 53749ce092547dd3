"""Each real job under one of the tracers, in turn. The matrix tier has every pair."""
import itertools

import pytest

from support.transparency import JOBS, TRACERS, assert_transparent


@pytest.mark.slow
@pytest.mark.parametrize("job, tracer", zip(JOBS, itertools.cycle(TRACERS)))
def test_a_job_does_not_notice(job, tracer, tmp_path):
    assert_transparent(job, TRACERS[tracer], tmp_path)
