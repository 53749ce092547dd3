"""The same jobs under the sources that need a guest's kernel."""
import pytest

from support.transparency import JOBS, assert_transparent

TRACERS = {
    "functions": ["ftrace", "-g", "-T", "do_filp_open"],
    "kprobes": ["probe", "-g", "-e", "do_filp_open%return"],
}
QUICK_JOBS = ["daemon", "unmount"]


@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize("job", [
    pytest.param(job, marks=[pytest.mark.kernel("6.1"),
                             *([] if job in QUICK_JOBS else [pytest.mark.matrix])])
    for job in JOBS])
def test_a_job_does_not_notice(job, tracer, tmp_path):
    assert_transparent(job, TRACERS[tracer], tmp_path)
