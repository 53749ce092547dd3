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
