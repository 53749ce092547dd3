"""The documented examples that need no guest. Without a terminal, each prints."""
import shlex

import pytest

from support import examples, ttop
from support.counters import need_perf_to_read_our_files
from support.stage import PublicDirectory


def test_every_example_has_an_expectation():
    assert examples.documented() == {*examples.ON_ANY_MACHINE, *examples.IN_A_GUEST,
                                     *examples.ONLY_PARSED}


@pytest.mark.slow
@pytest.mark.parametrize("example", examples.ON_ANY_MACHINE)
def test_example(example, spawn):
    if examples.ON_ANY_MACHINE[example].needs_bpf and not ttop.built_with("bpf"):
        pytest.skip("built without BPF")
    if "perf stat report" in example:
        need_perf_to_read_our_files()
    with PublicDirectory() as directory:
        examples.Shell(directory, spawn).check(example, examples.ON_ANY_MACHINE[example])


def test_the_options_of_the_others_exist():
    for example in examples.ONLY_PARSED:
        _, *words = shlex.split(examples.fill_in(example, 1).removeprefix("sudo "))
        words.insert(int(bool(words) and words[0].isalpha()), "--help")
        assert ttop.run(*words).stdout.startswith("Usage: ")
