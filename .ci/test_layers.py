"""The check on includes objects to what it should, and to nothing else."""
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

REFUSED = [
    ("src/event/a.c", '"src/sources/syscalls/calls.def"', "event lies below sources"),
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
    ("include/ttop/event/a.h", '"src/sources/sources.def"'),
    ("src/engine/a.c", "<ttop/base/map.h>"),
    ("src/cli/a.c", '"ui/screen.h"'),
    ("src/cli/a.c", '"command.h"'),
    ("ui/panes/a.c", "<curses.h>"),
    ("ui/panes/a.c", "<ttop/sources/faults.h>"),
]

# Files in src/event/.
CIRCLES = {
    "calls through a shared header": {
        "both.h": "void a(void);\nvoid b(void);",
        "a.c": '#include "both.h"\nvoid a(void) { b(); }',
        "b.c": '#include "both.h"\nvoid b(void) { a(); }'},
    "a header that includes its user's": {
        "a.h": "void a(void);", "a.c": "void a(void) { b(); }",
        "b.h": '#include "a.h"\nvoid b(void);', "b.c": "void b(void) {}"},
    "headers without code": {"a.h": '#include "b.h"', "b.h": '#include "a.h"'},
    "a table, a pointer and a call": {
        "a.c": "const struct ops a[] = { { .run = b } };",
        "b.c": "struct item *b(void) { if (1) { return c(); } }",
        "c.c": "void *c(void) { return &a; }"},
}
NO_CIRCLES = {
    "one-way calls through a shared header": {
        "both.h": "void a(void);\nvoid b(void);",
        "a.c": '#include "both.h"\nvoid a(void) { b(); }',
        "b.c": '#include "both.h"\nvoid b(void) {}'},
    "a shared header that includes a file's own": {
        "a.h": "void a(void);", "both.h": '#include "a.h"\nvoid inner(void);\nvoid b(void);',
        "a.c": '#include "both.h"\nvoid a(void) {}\nvoid inner(void) {}',
        "b.c": '#include "both.h"\nvoid b(void) { inner(); }'},
    "a file and its own header": {
        "a.h": "void a(void);\nstatic inline void twice(void) { a(); a(); }",
        "a.c": '#include "a.h"\nvoid a(void) { twice(); }'},
    "words that are not the symbol": {
        "a.c": "void a(void) { b(); }",
        "b.c": 'void b(struct a *p) { /* a() */ puts("a()"); p->a(); (*p).a = \'}\'; }'},
    "declarations, attributes and unnamed enums": {
        "all.h": "extern int a, b;\nenum { ONE };",
        "a.c": '#include "all.h"\nenum { TWO };\nint a __attribute__((used)) = 1;',
        "b.c": '#include "all.h"\nenum { TWO };\nint b __attribute__((used)) = 1;'},
    "a static function of the same name": {
        "a.c": "void a(void) { b(); }",
        "b.c": "static void a(void) {}\nvoid b(void) { a(); }"},
}


def check(name, include):
    return check_files({"src/cli/command.h": "", name: f"#include {include}\n"})


def check_folder(files, *chosen):
    return check_files({f"src/event/{name}": text for name, text in files.items()}, *chosen)


def check_files(files, *chosen):
    with tempfile.TemporaryDirectory() as root:
        for file, text in files.items():
            path = Path(root, file)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return subprocess.run(
            [sys.executable, Path(__file__).with_name("layers.py"), root, *chosen],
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

    def test_circles(self):
        for case, files in CIRCLES.items():
            with self.subTest(case):
                result = check_folder(files)
                self.assertEqual((result.returncode, result.stdout.count("a circle")), (1, 1))

    def test_no_circles(self):
        for case, files in NO_CIRCLES.items():
            with self.subTest(case):
                result = check_folder(files)
                self.assertEqual((result.returncode, result.stdout), (0, ""))

    def test_only_circles_through_the_chosen_files_are_named(self):
        files = CIRCLES["calls through a shared header"] | {"c.c": "void c(void) { a(); }"}
        self.assertIn("src/event/b.c uses a; src/event/a.c uses b",
                      check_folder(files, "src/event/b.c").stdout)
        self.assertEqual(check_folder(files, "src/event/c.c").returncode, 0)


if __name__ == "__main__":
    unittest.main()
