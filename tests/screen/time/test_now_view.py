"""The Now view at 80x24, on a process that hung before ttop started."""
import fcntl
import re

from support import ttop, waiting


def test_threads_their_holders_and_folding(terminal, spawn):
    process = waiting.start_locks(spawn)
    ttop.wait_until(lambda: waiting.is_asleep(process.pid))
    terminal.start("time", "-p", process.pid)
    terminal.wait_for("now, 20 threads, 3 in a deadlock")
    terminal.wait_for(re.compile(r"at least .* sleeping in futex on mutex own, held by itself"))

    terminal.type("\\comm == left\n")
    terminal.wait_for(re.compile(r"left/\d+ +deadlock +>\S+ [mu]?s +futex +mutex right +right/\d"))
    terminal.keys("Enter")
    terminal.wait_for(re.compile(r"It waits for .*\n *right/\d+, which waits for mutex left"))
    terminal.keys("Escape")
    terminal.wait_gone("It waits for")

    terminal.keys("\\", "C-u")
    terminal.type("comm == worker\n")
    terminal.wait_for(re.compile(r"3. worker +idle .*futex work.*await_"))
    terminal.keys("Enter")
    terminal.wait_for(re.compile(r"( +worker/\S+ +idle .*\n){3}"))
    terminal.quit()


def test_a_wait_that_goes_on_is_shown_and_saved(terminal, spawn, tmp_path):
    with open(tmp_path / "job.lock", "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        terminal.start("time", "-p", spawn("flock", held.name, "true").pid)
        terminal.wait_for(re.compile(r"flock +…\S*/job\.lock "))
        terminal.wait_for(re.compile(r"[\d.]+ s +flock"))
        terminal.keys("S", "Up", "Right", "Right", "Enter")
        terminal.wait_for("Saved")
        terminal.quit()
    folded = next(tmp_path.glob("ttop-*.folded")).read_text()
    assert re.search(r"(?m)^flock;(.*;)?flock \d{9,}$", folded), folded
