"""Linux 5.15 to 5.18, of which Debian has no kernel: 6.1 with its newer names hidden in the BTF."""
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.doctor import reasons_in
from support.symbols import assert_chain

pytestmark = [pytest.mark.matrix, pytest.mark.kernel("6.1")]

BTF = "/sys/kernel/btf/vmlinux"
NEWER_NAMES = [b"cqe", b"mmap_unlock_irq_work", b"skb_drop_reason", b"trace_event_raw_kfree_skb",
               b"ucounts", b"throttled_clock_pelt_time"]


@pytest.fixture(scope="module", autouse=True)
def older_types(tmp_path_factory):
    types = Path(BTF).read_bytes()
    for name in NEWER_NAMES:
        assert b"\0" + name + b"\0" in types
        types = types.replace(b"\0" + name + b"\0", b"\0" + name.upper() + b"\0")
    copy = tmp_path_factory.mktemp("btf") / "vmlinux"
    copy.write_bytes(types)
    subprocess.run(["mount", "--bind", copy, BTF], check=True)
    yield
    subprocess.run(["umount", BTF], check=True)


def test_the_engine_still_gives_causes_and_callchains():
    trace = ttop.trace("trace", "--engine", "bpf", "--failure", "--explain", "-g", "--",
                       ttop.workload("symbols/chain"), "open")
    failure = trace.one(path="/absent/chain")
    assert failure["cause"]["text"] == "/absent does not exist"
    assert_chain(failure, "inner", "middle", "outer", "main", "_start")


def test_doctor_names_what_is_lost():
    reasons = reasons_in(ttop.run("doctor").stdout)
    assert {name for name, reason in reasons.items() if "this needs Linux 5.1" in reason} == {
        "io_uring operations", "why packets were dropped", "callers of sigaltstack handlers",
        "callchains of setuid programs"}
    assert not any(reasons[name] for name in ["BPF engine", "calls and wakers of waits"])
