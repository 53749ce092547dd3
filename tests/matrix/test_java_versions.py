"""Java's frames in each JDK that is installed, and under flags that change the frames.

TTOP_JAVA_HOMES is a pattern for further JDKs, such as '/opt/jdk/*/lib/jvm' after
`micromamba create -p /opt/jdk/21 -c conda-forge openjdk=21`.
"""
import glob
import os

import pytest

from support import java

PATTERNS = ["/usr/lib/jvm/*", os.environ.get("TTOP_JAVA_HOMES", "")]
JAVAS = sorted({os.path.realpath(path) for pattern in PATTERNS if pattern
                for path in glob.glob(f"{pattern}/bin/java")})
FLAGS = {
    "default": [],
    "batch": ["-Xbatch"],
    "c1": ["-Xbatch", "-XX:TieredStopAtLevel=1"],
    "c2": ["-Xbatch", "-XX:-TieredCompilation", "-XX:+PreserveFramePointer", "-Xshare:off"],
}


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return java.compile_stacks(tmp_path_factory.mktemp("classes"))


@pytest.mark.parametrize("kind", FLAGS)
@pytest.mark.parametrize("program", JAVAS)
def test_frames_equal_javas_own(spawn, background, classes, program, kind):
    command = java.command(classes, *java.CASES, java=program, flags=FLAGS[kind])
    traced = java.Traced(spawn, background, *command).finish()
    for case in java.CASES:
        java.check_case(traced, case)
    if kind == "batch":
        java.check_inlining(traced)
