"""Lockdown cannot be lifted again, so this is the last test of its guest."""
import re
import subprocess

import pytest

from support import ttop

SCRIPT = """
for mode in integrity confidentiality; do
    echo $mode >/sys/kernel/security/lockdown
    echo "== $mode"; "$0" doctor
done
echo "== ftrace"; "$0" ftrace -T vfs_read true 2>&1
echo "== faults"; "$0" faults --max-events 1 true
echo "== lockdown"; cat /sys/kernel/security/lockdown
"""


@pytest.mark.last
@pytest.mark.kernel("6.1")
def test_lockdown_is_named_and_the_other_panes_work():
    guest = subprocess.run(["sh", "-c", SCRIPT, ttop.TTOP], capture_output=True, text=True)
    assert guest.returncode == 0, guest.stderr
    _, *parts = re.split(r"^== (\w+)\n", guest.stdout, flags=re.MULTILINE)
    text = {name: " ".join(part.split()) for name, part in zip(parts[::2], parts[1::2])}
    for name in "perf engine", "kprobes and kretprobes", "calls and their stacks", "eprobes":
        assert f"yes {name}" in text["integrity"]
        assert re.search(f"NO {name} (?:(?! NO | yes ).)*lockdown=integrity",
                         text["confidentiality"])
    assert "yes page faults" in text["confidentiality"] and "page-fault" in text["faults"]
    assert text["ftrace"].removeprefix("ttop: ") in text["confidentiality"]
    assert "[confidentiality]" in text["lockdown"]
