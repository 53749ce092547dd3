"""--children where it takes the whole system or the function tracer."""
import pytest

from support import ttop
from support.family import FAMILY, Orders, check_uprobe_outlasts_helpers, start_family


@pytest.mark.kernel("6.1")
def test_kernel_functions_of_descendants(spawn, background):
    master = start_family(spawn, "master")
    run = background("ftrace", "-T", "do_sys_openat2", "--children", "-p", master.pid)
    master.stdin.close()
    assert sorted(call["comm"] for call in run.finish().events) == ["helper", "worker"]


@pytest.mark.kernel("6.12")
def test_a_system_wide_trace_lasts_as_long_as_the_commands_daemon(background, tmp_path):
    with Orders(tmp_path) as orders:
        run = background("trace", "-a", "--failure", "--children", FAMILY, "daemon", cwd=tmp_path)
        daemon = int(orders.reply())
        ttop.wait_until(lambda: "tracing goes on" in run.err.read_text())
        orders.give("late")
    assert run.finish(status=3).one(path="/absent/daemon")["pid"] == daemon


@pytest.mark.matrix
def test_a_uprobe_stays_in_a_process_whose_children_exit(background, tmp_path):
    check_uprobe_outlasts_helpers(background, tmp_path)
