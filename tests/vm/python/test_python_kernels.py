"""Python frames on older kernels, whose verifiers and task structures differ."""
from support import python


def test_first_failure_of_a_script():
    python.check_first_failure(python.DEBIAN)
