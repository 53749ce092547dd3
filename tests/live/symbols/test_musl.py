"""musl has neither unwind tables nor frame pointers, so its frames come from its instructions."""
import pytest

from support import ttop
from support.symbols import assert_chain, assert_lines, build_chain, failure, tool, x86_only

pytestmark = [x86_only, pytest.mark.skipif(not ttop.built_with("CAPSTONE"), reason="no capstone")]

CALLS = ttop.SOURCE / "tests/live/symbols/programs/library_calls.c"


@pytest.fixture(scope="module", params=["-pie", "-static"])
def linking(request):
    return request.param


@pytest.fixture(scope="module")
def chain(tmp_path_factory, linking):
    return build_chain(tmp_path_factory.mktemp("musl") / "chain", linking, compiler="musl-gcc")


@pytest.mark.parametrize("way, outer", [("open", ["main"]), ("array 5000", ["with_array", "main"]),
                                        ("signal", ["handler", "raise", "interrupted", "main"]),
                                        ("thread", ["in_thread"])])
def test_chains_are_complete(chain, way, outer):
    event = failure(chain, *way.split(), options=["-g", "--failure"])
    assert_lines(event)
    assert_chain(event, "open", "inner", *outer)


def test_every_syscall_of_many_library_functions_leads_to_its_caller(tmp_path, linking):
    program = tmp_path / "calls"
    tool("musl-gcc", "-O2", "-g", "-fno-optimize-sibling-calls", linking, CALLS, "-o", program)
    trace = ttop.trace("trace", "-g", program, tmp_path, status=None)
    expected, seen = None, set()
    for event in trace.where(type="syscall"):
        own = [f["symbol"] for f in event["stack"] or [] if (f["file"] or "").endswith(CALLS.name)]
        if (event["path"] or "").startswith("/absent/next/"):
            expected = event["path"].split("/")[-1]
        elif expected and event["stack"]:
            assert (own[-2:], event["stack_end"]) == ([expected, "main"], "complete"), event
            seen.add(expected)
    assert seen == {"files", "directories", "names", "times", "memory", "sorting", "failing"}
