import pytest

from support.functions import tracefs_state


@pytest.fixture(autouse=True)
def tracefs_is_as_before():
    before = tracefs_state()
    yield
    assert tracefs_state() == before
