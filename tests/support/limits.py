"""Running each subcommand under a resource limit, and judging what it says."""
import re
import subprocess
from pathlib import Path

from . import ttop

CAT = ("--", "cat", "/absent")
LIBC = re.search(r"/\S*/libc(-[\d.]+)?\.so\S*", Path("/proc/self/maps").read_text())[0]
COMMANDS = {
    "trace": ("trace", "-g", "--failure", *CAT),
    "perf": ("trace", "--engine", "perf", "-g", "--failure", *CAT),
    "faults": ("faults", "-g", *CAT),
    "probe": ("probe", "-g", "-e", f"u={LIBC}:getenv", *CAT),
    "stat": ("stat", *CAT),
    "record": ("trace", "--failure", "-w", "/dev/null", *CAT),
}
FLAGS = {"nofile": "n", "as": "v", "data": "d", "memlock": "l", "nproc": "u"}
HAS_SANITIZER = bool(re.search(rb"__[at]san_init", Path(ttop.TTOP).read_bytes()))


def check(command, resource, limit, prefix=()):
    """Returns whether ttop named the limit. It must if it fails, or shows frames without names."""
    result = subprocess.run([*prefix, "prlimit", f"--{resource}={limit}", ttop.TTOP,
                             *COMMANDS[command]], stdin=subprocess.DEVNULL, capture_output=True,
                            text=True, timeout=ttop.PATIENCE)
    said = "\n".join(re.findall(r"ttop: .*", result.stderr))
    named = set(re.findall(r"ulimit -H?(\w)", said))
    context = (command, resource, limit, result.returncode, result.stderr)
    if "error while loading shared libraries" in result.stderr:
        return False
    assert result.returncode >= 0 and "kptr_restrict" not in said, context
    assert named <= {FLAGS[resource]}, context
    worked = "No such file" in result.stderr and result.stdout and "cannot be" not in result.stdout
    assert named or worked, context
    return bool(named)
