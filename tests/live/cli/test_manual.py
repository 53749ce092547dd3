"""--help, the manual and the completions agree with the program."""
import functools
import re
import shutil
import subprocess

import pytest

from support import ttop


@functools.cache
def help_text(*command):
    return ttop.run(*command, "--help").stdout


def subcommands():
    return re.findall(r"^  (\w+) ", help_text().split("Subcommands:")[1].split("\n\n")[0], re.M)


def options(text):
    rows = re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", text, re.M)
    return {flag for row in rows for flag in row if flag}


def manual(name):
    places = [directory / "man" / f"{name}.1" for directory in (ttop.BUILD, ttop.SOURCE)]
    text = next(place for place in places if place.exists()).read_text()
    return re.sub(r"\\f[BIRP]|\\&", "", text).replace("\\-", "-").replace("\\e", "\\")


def test_the_version():
    assert re.fullmatch(r"ttop \d+\.\d+\.\d+\n", ttop.run("--version").stdout)


def test_every_option_is_in_the_manual():
    common = options(help_text().split("Options of every subcommand")[1])
    pages = {"ttop": common}
    for name in subcommands():
        pages[f"ttop-{name}"] = options(help_text(name).split("Options of every")[0]) - common
    assert len(pages) > 5 and len(common) > 30
    missing = {(page, flag) for page, flags in pages.items() for flag in flags
               if not re.search(rf"(?<![\w-]){flag}(?![\w-])", manual(page))}
    assert not missing


def test_help_fits_the_terminal():
    for command in [], *([name] for name in subcommands()):
        assert [line for line in help_text(*command).splitlines() if len(line) > 80] == []


def test_every_key_is_in_the_manual():
    sources = (ttop.SOURCE / "src/sources/sources.def").read_text()
    pane_keys = " ".join(re.findall(r'^SOURCE\(.*, "(.)", ".*"\)$', sources, re.M)) + " 0"
    assert pane_keys.startswith("1 2 3 4 5")
    table = (ttop.SOURCE / "ui" / "actions.def").read_text().replace("PANE_KEYS", f'"{pane_keys}"')
    actions = re.findall(r'^ACTION\(\w+, "(.*?)", ".*?", "(.*)"\)$', table, re.M)
    assert len(actions) == len(re.findall("^ACTION", table, re.M))
    for keys, meaning in actions:
        shown = ", ".join(keys.replace("\\\\", "\\").split())
        assert f"{shown}\n{meaning}" in manual("ttop")


def complete_in_bash(*words):
    script = (f'source <({ttop.TTOP} --completion bash); COMP_WORDS=(ttop "$@"); COMP_CWORD=$#;'
              '_ttop; echo "${COMPREPLY[@]}"')
    offered = subprocess.check_output(["bash", "-c", script, "bash", *words], text=True)
    return sorted(offered.split())


def test_bash_completes_from_the_option_tables():
    assert complete_in_bash("") == sorted(subcommands())
    assert complete_in_bash("stat", "re") == ["record", "report"]
    assert complete_in_bash("trace", "--clock", "m") == ["mono"]
    for name in subcommands():
        assert set(complete_in_bash(name, "-")) == options(help_text(name))


def test_zsh_completes(terminal, tmp_path):
    if not shutil.which("zsh"):
        pytest.skip("zsh is not installed")
    (tmp_path / "_ttop").write_text(ttop.run("--completion", "zsh").stdout)
    (tmp_path / ".zshrc").write_text("fpath+=($PWD); autoload compinit; compinit -uD; PS1=zsh:\n")
    terminal.type("ZDOTDIR=. zsh\r")
    terminal.wait_for("zsh:")
    terminal.type("ttop fau\t--maj\t--clock=w\t")
    terminal.wait_for("ttop faults --major --clock=wall")
