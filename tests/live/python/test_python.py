"""Python frames of Debian's stripped interpreter. tests/matrix has the other versions."""
import signal

from support import python

pytestmark = python.needs_bpf


def test_frames_equal_the_traceback(tmp_path):
    python.check_scenes(python.DEBIAN, tmp_path)


def test_first_failure_of_a_script_that_exits_at_once():
    python.check_first_failure(python.DEBIAN)


def test_threads_that_sleep_when_ttop_attaches(spawn, background):
    process, expected = python.start_sleepers(spawn, python.DEBIAN)
    trace = python.trace_sleepers(background, process).finish(signal.SIGINT)
    assert sorted(map(python.frames, trace.where(name="read"))) == sorted(expected)
