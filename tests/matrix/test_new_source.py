"""A new source is a folder, a line in sources.def and a line in files.am. This builds one more."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import terminal as terminal_module, ttop

SLEEPER = ("sh", "-c", "sleep 0.01; sleep 0.01; sleep 0.01")
TEXT_LINE = re.compile(r"^ +(sh|sleep) +\d+ \[\d{3}\] +[\d.]+: switch number: 2, parity: even$",
                       re.M)
USUAL_TTOP = ttop.TTOP


@pytest.fixture(scope="module")
def extended_ttop(tmp_path_factory):
    tree = tmp_path_factory.mktemp("extended")
    for name in ("build-aux", "include", "man", "src", "tests", "ui"):
        shutil.copytree(ttop.SOURCE / name, tree / name)
    for name in ("configure.ac", "Makefile.am"):
        shutil.copy(ttop.SOURCE / name, tree)

    sources = tree / "src/sources"
    next_id = len(re.findall(r"^SOURCE\(", (sources / "sources.def").read_text(), re.M))
    shutil.copytree(Path(__file__).with_name("sixth_source"), sources / "switches")
    with open(sources / "sources.def", "a") as table:
        print(f'SOURCE(SWITCHES, {next_id}, switches_source_class, "switches", default_command, '
              'default_pane, "9", "Switches")', file=table)
    with open(sources / "files.am", "a") as files:
        print("include src/sources/switches/files.am", file=files)

    for step in (["autoreconf", "--install"],
                 ["./configure", "--quiet", "--enable-werror", "CFLAGS=-O0"],
                 ["make", "--silent", f"-j{os.cpu_count()}"]):
        subprocess.run(step, cwd=tree, check=True)
    return tree


@pytest.fixture(autouse=True)
def use_extended_ttop(extended_ttop, monkeypatch):
    for module in (ttop, terminal_module):
        monkeypatch.setattr(module, "TTOP", str(extended_ttop / "ttop"))


def test_help_completion_and_manual_know_it(extended_ttop):
    assert "  switches context switches\n" in ttop.run("--help").stdout
    assert "Usage: ttop switches" in ttop.run("switches", "--help").stdout
    assert "\tswitches)" in ttop.run("--completion", "bash").stdout
    assert re.search(r"^\.B 1, 2, .*9, 0\nShow that pane",
                     (extended_ttop / "man/ttop.1").read_text(), re.M)


def test_batch_text_and_json():
    assert TEXT_LINE.search(ttop.run("switches", *SLEEPER).stdout)
    events = ttop.trace("switches", "-g", "--filter", "parity=odd and comm=sleep",
                        *SLEEPER).where(type="switch")
    assert events and all(event["number"] % 2 and event["stack"] for event in events)


def test_screen(terminal):
    terminal.start("switches", *SLEEPER)
    screen = terminal.wait_for(re.compile(r"sleep/\d+ +\d+ +(odd|even)"))
    assert "9 Switches" in screen and re.search(r"PROCESS +NUMBER +PARITY", screen)
    terminal.keys("Enter")
    terminal.wait_for(re.compile(r"switch number: \d+, parity: "))
    terminal.keys("1")
    terminal.wait_gone("parity")
    terminal.keys("9")
    terminal.wait_for("PARITY")
    terminal.quit()


def test_recording(terminal, tmp_path):
    recording = tmp_path / "switches.ttop"
    live = ttop.run("switches", "-w", recording, *SLEEPER).stdout
    assert TEXT_LINE.search(live) and ttop.run("-r", recording, "--no-stack").stdout == live
    terminal.start("-r", recording)
    assert "PARITY" in terminal.wait_for(re.compile(r"sleep/\d+ +\d+ +(odd|even)"))
    terminal.quit()


def test_recordings_of_a_build_without_it_still_open(tmp_path):
    recording = tmp_path / "faults.ttop"
    live = subprocess.run([USUAL_TTOP, "faults", "-w", recording, "true"], check=True,
                          capture_output=True, text=True).stdout
    assert live and ttop.run("faults", "-r", recording).stdout == live
