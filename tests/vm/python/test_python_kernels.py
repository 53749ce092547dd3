"""Python frames on older kernels, whose verifiers and task structures differ."""
import signal

from support import python


def test_first_failure_of_a_script():
    python.check_first_failure(python.DEBIAN)


def test_kernel_probe_of_the_whole_system_once_it_has_met_python(spawn, background):
    run = background("probe", "-a", "-g", "-e", "do_mkdirat")
    spawn(python.DEBIAN, "-ISc", "import posix, time\ndef make():\n try: posix.mkdir('/tmp')\n"
          " except OSError: time.sleep(0.2)\nwhile True: make()")
    run.wait_for('"language":"python"')
    assert python.frames(run.finish(signal.SIGINT).where(type="probe")[-1]) == [
        ["make", "<string>", 3], ["<module>", "<string>", 5]]
