"""Java's frames. tests/matrix/test_java_versions.py has other versions and flags."""
import pytest

from support import java

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return java.compile_stacks(tmp_path_factory.mktemp("classes"))


def test_frames_equal_javas_own(spawn, background, classes):
    # With -Xbatch a thread waits for the compiler, so the load of the machine changes nothing.
    traced = java.Traced(spawn, background, *java.command(classes, *java.CASES, flags=["-Xbatch"]))
    traced.finish()
    for case in java.CASES:
        java.check_case(traced, case)
    java.check_inlining(traced)
