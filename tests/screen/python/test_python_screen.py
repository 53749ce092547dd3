"""Python frames on the screen: the interpreter's own are folded until a key opens them."""
import re

from support import python

pytestmark = python.needs_bpf
LOOP = "_PyEval_EvalFrameDefault"
SCRIPT = "import os\ndef load():\n    os.access('/absent/a', 0)\nload()"


def start(terminal, tmp_path):
    (tmp_path / "app.py").write_text(SCRIPT)
    terminal.start("--filter", "path=/absent/a", "--", python.DEBIAN, "-IS", "app.py")
    terminal.wait_for("load app.py:3")


def test_inspector(terminal, tmp_path):
    terminal.resize(100, 50)
    start(terminal, tmp_path)
    terminal.keys("Enter")
    folded = terminal.wait_for(re.compile(
        r"(?s)Callchain.*libc.so.6\n +load +app.py:3 +python\n +<module> +app.py:4 +python\n"
        r" +\[\d+ C frames folded \(F\)\].*os.access"))
    assert LOOP not in folded
    terminal.keys("F")
    assert "folded" not in terminal.wait_for(re.compile(rf"<module> +app.py:4 +python\n +{LOOP}"))


def test_tree_and_flame_graph(terminal, tmp_path):
    start(terminal, tmp_path)
    terminal.keys("v", "v")
    terminal.wait_for(re.compile(r"load +app.py\n.*<module> +app.py\n.*python3\n"))
    terminal.keys("F")
    terminal.wait_for(re.compile(rf"<module> +app.py\n.*{LOOP}"))
    terminal.keys("v")
    terminal.wait_for(re.compile(r"(?s)flame.*Py_RunMain"))
    terminal.keys("F")
    terminal.wait_for(re.compile(r"python3\n.<module>\n.load\n"))
