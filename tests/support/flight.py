"""The flight recorder's systemd unit, and its files."""
import re
import shlex

from . import ttop

UNIT = ttop.BUILD / "ttop-recorder.service"


def unit_command(directory):
    """What the unit starts, with the ttop under test and this state directory."""
    line = re.search(r"^ExecStart=(.*)", UNIT.read_text().replace("\\\n", " "), re.M)[1]
    return [ttop.TTOP, *shlex.split(line.replace("${STATE_DIRECTORY}", str(directory)))[1:]]


def saves(directory):
    """Oldest first."""
    return sorted(directory.glob("*-[0-9]*.ttop"))


def replay(path):
    return ttop.Trace(ttop.run("-r", path, "--json").stdout)
