"""The stage workload, which fails as it is told."""
import shutil
import tempfile
from pathlib import Path

from . import ttop

STAGE = ttop.workload("screen/stage")


class Stage:
    """A running stage, idle until it is told something."""

    def __init__(self, spawn, *prefix, program=STAGE, **options):
        self.process = spawn(*prefix, program, "-", **options)
        self.pid = self.process.pid
        self.tell()

    def tell(self, *lines):
        """Returns when it has done all of it."""
        text = b"".join(line if isinstance(line, bytes) else line.encode() for line in
                        [part for line in lines for part in (line, "\n")])
        self.process.stdin.write(text + b"say done\n")
        assert self.process.stdout.readline() == b"done\n"


class PublicDirectory(tempfile.TemporaryDirectory):
    """A directory that any user can enter, with a copy of the stage in it."""

    def __enter__(self):
        path = Path(super().__enter__())
        path.chmod(0o755)
        shutil.copy(STAGE, path)
        return path
