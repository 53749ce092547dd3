"""The Time pane's views over time, as a user sees them in 80x24."""
import re

from support import spending
from support.spending import SPEND


def show_top(terminal):
    while "top by" not in terminal.wait_for(re.compile(r"· \w+")):
        view = re.search(r"· \w+", terminal.text())[0]
        terminal.keys("v")
        terminal.wait_gone(view)


def activities(screen):
    """The DOING column. Callers cannot tell the views apart: a sample can fall in a sleeper too."""
    return set(re.findall(r"% .* spend +(\w+)", screen))


def test_views_are_weighted_by_time(terminal):
    terminal.start("time", "--buffer", "64M", SPEND, "naps=100", "work=100")
    terminal.wait_for("exited 0")
    show_top(terminal)
    screen = terminal.wait_for(re.compile(r"% +[\d.]+ m?s .* running +count_to"))
    assert re.search(r"SHARE +TIME", screen) and "COUNT" not in screen
    terminal.keys("u")
    waits = terminal.wait_for("waits (u)")
    assert any(name.startswith("clock_") for name in activities(waits)) and "running" not in waits
    terminal.keys("u")
    assert activities(terminal.wait_for(re.compile(r"CPU \(u\)(?s:.*)count_to"))) == {"running"}
    terminal.keys("u", "b", "b", "b")
    terminal.wait_for(re.compile(r"by thread(?s:.*) [\d.]+ m?s .* spend/\d+ +sleeping"))
    terminal.keys("v")
    terminal.wait_for(re.compile(r"tree(?s:.*)TIME +SHARE(?s:.*) ms +[\d.]+% "))
    terminal.keys("v")
    terminal.wait_for(re.compile(r"flame(?s:.*)second_nap(?s:.*) all +[\d.]+ m?s, 100\.0%"))
    terminal.quit()


def test_a_wait_counts_before_it_ends_and_idle_ones_are_hidden(terminal, spawn):
    pool = spawn(SPEND, "pool")
    assert pool.stdout.readline() == b"ready\n"
    terminal.start("time", "-p", pool.pid)
    show_top(terminal)
    terminal.keys("z")
    terminal.wait_for(re.compile(r"idle too(?s:.*) \d+\.\d+ s .* futex +await_work"))
    terminal.keys("Enter")
    terminal.wait_for(re.compile(r"events of(?s:.*)/\d+ +>[\d.]+ s "))
    terminal.keys("Escape")
    terminal.wait_for("top by")
    terminal.keys("z")
    assert "await_work" not in terminal.wait_for("idle hidden")
    terminal.quit()


def test_syscalls_are_ranked_by_time(terminal, spawn):
    process = spending.start_blocked(spawn, "naps=50", "line")
    terminal.start("-p", process.pid)
    terminal.keys("T")
    terminal.wait_for(re.compile(r"sum of duration"))
    # The first sign of all calls being captured is the one that the process is blocked in.
    terminal.wait_for(re.compile(r"spend +read"))
    process.stdin.write(b"\n")
    terminal.wait_for(re.compile(r"SUM.*\n(.* read .*\n)*.* [\d.]+ m?s .* clock_nanosleep"))
    terminal.keys("T")
    assert "SUM" not in terminal.wait_for("failing")
    terminal.quit()
