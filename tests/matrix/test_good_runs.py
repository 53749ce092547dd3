"""Two good runs of a real program differ in nothing, with all calls or with failures and time."""
import pytest

from support import good_runs


@pytest.mark.parametrize("how", ["ALL_CALLS", "EXPLAIN"])
@pytest.mark.parametrize("name", good_runs.PROGRAMS)
def test_two_good_runs_do_not_differ(tmp_path, name, how):
    good_runs.check_no_difference(tmp_path, name, getattr(good_runs, how))
