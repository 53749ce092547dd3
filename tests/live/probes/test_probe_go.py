"""Probes in Go programs. tests/matrix repeats this for other versions of Go."""
import pytest

from support import go, ttop


@pytest.mark.slow
def test_a_stripped_pie_with_cgo(tmp_path):
    program = go.build(tmp_path / "probed", go.STRIPPED, go.PIE, cgo=True)
    go.check_entry_probe(program)
    go.check_callchain(program)
    if ttop.built_with("capstone"):
        go.check_returns(program, timing=go.minor_version("go") >= 18)


@pytest.mark.slow
def test_the_callchain_ends_at_the_entry_point(tmp_path):
    program = go.build(tmp_path / "probed", cgo=False)
    entry, = ttop.trace("probe", "-g", "-x", program, "-e", "_rt0_*_linux", program).events
    assert len(entry["stack"]) == 1 and entry["stack_end"] == "complete"
