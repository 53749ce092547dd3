"""Tracing the workload that faults at known places."""
import platform
import re

import pytest

from . import ttop

TOUCH = ttop.workload("faults/touch")
CRASHES = ttop.workload("faults/crashes")
PAGE = 4096
SEGV, BUS = 128 + 11, 128 + 7
ON_X86 = platform.machine() == "x86_64"
x86_only = pytest.mark.skipif(not ON_X86, reason="only x86 reports this")


def places(text):
    """The addresses that the workload printed, by name."""
    return {name: int(address, 16)
            for name, address in re.findall(r"^(\w+) (0x[0-9a-f]+|0)$", text, re.M)}


def trace(*args, **options):
    """The JSON of `ttop faults ARGS`, and the workload's places."""
    result = ttop.trace("faults", *args, **options)
    return result, places(result.stderr)


def within(result, base, pages):
    return [event for event in result.where(type="fault")
            if event["addr"] and 0 <= int(event["addr"], 16) - base < pages * PAGE]


def user_symbols(event):
    return [frame["symbol"] for frame in event["stack"] if not frame["kernel"]]


def check_pages(result, base, count):
    """Each page once, in order, with the registers and the callchain that the workload had."""
    events = within(result, base, count)
    assert [int(e["addr"], 16) for e in events] == [base + i * PAGE for i in range(count)]
    for i, event in enumerate(events):
        assert (event["outcome"], event["major"], event["mode"]) == ("minor", False, "user")
        assert event["mapping"] == "[anon]"
        assert ttop.symbols(event)[:4] == ["poke", "poke_pages", "touch_pages", "main"]
        assert event["stack_end"] == "complete"
        registers = {name: int(value, 16) for name, value in event["regs"].items()}
        if "rip" in registers:
            expected = {"rdi": base, "rsi": i * PAGE, "r12": 0x1122334455667788}
        elif "eip" in registers:
            expected = {"edi": base, "esi": i * PAGE, "ecx": 0x11223344}
        else:
            expected = {"x0": base, "x1": i * PAGE, "x12": 0x1122334455667788,
                        "lr": int(event["stack"][1]["addr"], 16)}
        assert expected.items() <= registers.items()
        assert int(event["ip"], 16) == next(iter(registers.values()))
    return events
