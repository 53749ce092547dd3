"""The flight recorder beside the screen."""
import os
import signal

from support import flight
from support.syscalls import needs_paths_of_stat


@needs_paths_of_stat
def test_the_signal_saves_and_the_screen_stays(terminal, tmp_path):
    terminal.start("--last", "1m", "-w", "f.ttop", "--", "sh", "-c", "test -e /absent/x; read a")
    terminal.wait_for("/absent/x")
    os.kill(terminal.pid, signal.SIGUSR1)
    terminal.wait_for("on SIGUSR1")
    saved, = flight.saves(tmp_path)
    assert flight.replay(saved).one(path="/absent/x")["stack"]
    terminal.quit()
