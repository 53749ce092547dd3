"""Every subcommand under a range of each resource limit."""
import pytest

from support.limits import COMMANDS, HAS_SANITIZER, check

RANGES = {
    "nofile": range(4, 64),
    "as": [size << 20 for size in (*range(16, 128, 8), 160, 192, 256, 384)],
    "data": [size << 20 for size in (*range(4, 64, 6), 96, 128)],
    "memlock": [0, 64 << 10, 1 << 20],
    "nproc": range(1, 9),
}
# Root is exempt from these two. This user can trace, and has no other process.
CAPABILITIES = "+sys_admin,+perfmon,+bpf,+dac_override,+sys_ptrace,+syslog"
USER = ("setpriv", "--reuid=64123", "--regid=64123", "--clear-groups",
        f"--inh-caps={CAPABILITIES}", f"--ambient-caps={CAPABILITIES}")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("resource", ["nofile", "as", "data"])
def test_as_root(command, resource):
    if HAS_SANITIZER and resource != "nofile":
        pytest.skip("a sanitizer reserves terabytes")
    assert any([check(command, resource, limit) for limit in RANGES[resource]])


@pytest.mark.parametrize("command", COMMANDS)
def test_locked_memory(command):
    for limit in RANGES["memlock"]:
        check(command, "memlock", limit, USER)


@pytest.mark.parametrize("command", COMMANDS)
def test_processes(command):
    user = [word.replace("+sys_admin,", "") for word in USER]
    assert any([check(command, "nproc", limit, user) for limit in RANGES["nproc"][:3]])
