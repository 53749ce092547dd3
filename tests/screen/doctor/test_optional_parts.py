"""A part that the build lacks is named by ttop doctor and by its pane; one that it has is not."""
import pytest

from support import ttop
from support.doctor import reasons_in
from support.faults import TOUCH
from support.probes import compile_c

CHECKS = {"bpf": "BPF engine", "capstone": "their instructions",
          "iberty": "C++ and Rust functions", "lzma": "MiniDebugInfo"}
MANGLED = """#include <fcntl.h>
__attribute__((noinline)) int _ZN5store5fetchEv(void) { return open("/absent/c++", 0) + 1; }
int main(void) { return _ZN5store5fetchEv(); }
"""


@pytest.fixture(scope="module")
def reasons():
    return reasons_in(ttop.run("doctor").stdout)


def test_the_doctor_names_the_library(reasons):
    for part, check in CHECKS.items():
        assert bool(reasons[check]) != ttop.built_with(part)
        assert ttop.built_with(part) or part in reasons[check].split("Rebuild it with")[1]


def test_the_syscall_pane_gives_the_same_reasons(terminal, tmp_path, reasons):
    terminal.resize(200, 50)
    terminal.start("--", compile_c(tmp_path, {"mangled.c": MANGLED}))
    terminal.wait_for("/absent/c++")
    terminal.wait_for("store::fetch" if ttop.built_with("iberty") else reasons[CHECKS["iberty"]])
    terminal.keys("?", "G")
    help_text = terminal.wait_for("combines them")
    assert ("built without BPF" in help_text) != ttop.built_with("bpf")
    terminal.quit()


def test_the_fault_inspector_gives_the_same_reason(terminal, reasons):
    terminal.start("faults", "--filter", "failed=true", TOUCH, "crash=null")
    terminal.wait_for("at poke+")
    terminal.keys("Enter", "v")
    screen = terminal.wait_for("=> ")
    assert ("built without" in screen) != ttop.built_with("capstone")
    assert reasons[CHECKS["capstone"]] in screen
    terminal.quit()
