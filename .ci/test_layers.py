"""The check on includes objects to what it should, and to nothing else."""
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

REFUSED = [
    ("src/base/a.c", "<ttop/engine/loop.h>", "base lies below engine"),
    ("include/ttop/engine/a.h", "<ttop/sources/faults.h>", "engine lies below sources"),
    ("src/sources/faults/a.c", '"ui/screen.h"', "sources lies below ui"),
    ("src/engine/a.c", '"../cli/command.h"', "engine lies below cli"),
    ("ui/a.c", '"src/cli/command.h"', "ui lies below cli"),
    ("ui/a.c", '"src/engine/private.h"', "only include/ttop/"),
    ("include/ttop/engine/a.h", '"src/engine/private.h"', "only public headers"),
    ("src/cli/a.c", "<curses.h>", "only ui/ includes curses"),
    ("src/main.c", "<ncursesw/term.h>", "only ui/ includes curses"),
    ("src/engine/a.c", '"tests/support/unit.h"', "nothing from tests/"),
    ("src/misc/a.c", "<stdio.h>", "misc is in no layer"),
]
ACCEPTED = [
    ("src/engine/a.c", "<ttop/base/map.h>"),
    ("src/cli/a.c", '"ui/screen.h"'),
    ("src/cli/a.c", '"command.h"'),
    ("ui/panes/a.c", "<curses.h>"),
    ("ui/panes/a.c", "<ttop/sources/faults.h>"),
]


def check(name, include):
    with tempfile.TemporaryDirectory() as root:
        for file, text in (("src/cli/command.h", ""), (name, f"#include {include}\n")):
            path = Path(root, file)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return subprocess.run([sys.executable, Path(__file__).with_name("layers.py"), root],
                              capture_output=True, text=True)


class Layers(unittest.TestCase):
    def test_refused(self):
        for name, include, reason in REFUSED:
            with self.subTest(name=name, include=include):
                result = check(name, include)
                self.assertEqual(result.returncode, 1)
                self.assertIn(reason, result.stdout)

    def test_accepted(self):
        for name, include in ACCEPTED:
            with self.subTest(name=name, include=include):
                result = check(name, include)
                self.assertEqual((result.returncode, result.stdout), (0, ""))


if __name__ == "__main__":
    unittest.main()
