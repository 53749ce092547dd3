"""ttop diff on the screen."""
import re

from support.good_runs import record
from support.syscalls import needs_paths_of_stat


@needs_paths_of_stat
def test_changes_and_the_flame_graph(terminal, tmp_path):
    how = ["trace", "-g", "--explain", "-e", "%file"]
    for name, script in ("good", "test -e /absent/old || :"), ("bad", "cat /absent/new || :"):
        record(tmp_path / f"{name}.ttop", script, how, cwd="/")
    terminal.start("diff", "good.ttop", "bad.ttop")
    text = terminal.wait_for("changes 1/")
    assert "0 Diff" in text and re.search(r"new +cat fails: openat /absent/new = ENOENT", text)
    assert "cause: /absent does not exist" in text
    terminal.keys("Enter")
    terminal.wait_for("Callchain")
    terminal.keys("q")
    terminal.type("/old\r")
    terminal.wait_for("from the good run")
    terminal.keys("Enter")
    terminal.wait_for(re.compile(r"(?s)From the good run.*filename: /absent/old"))
    terminal.keys("q", "v")
    terminal.wait_for(re.compile(r"(?s)flame of counts.*\+cat"))
    terminal.type("/\x15cat\r")
    terminal.wait_for(re.compile(r"good 0, bad \d+ \(new\)"))
    terminal.keys("#")
    terminal.wait_for("flame of time")
    terminal.keys("1")
    terminal.wait_for("/absent/new")
    terminal.quit()
