"""Java's frames in each JDK that is installed, and under flags that change the frames.

TTOP_JAVA_HOMES is a pattern for further JDKs, such as '/opt/jdk/*/lib/jvm' after
`micromamba create -p /opt/jdk/21 -c conda-forge openjdk=21`.
"""
import glob
import os

import pytest

from support import java
from support.symbols import tool

PATTERNS = ["/usr/lib/jvm/*", os.environ.get("TTOP_JAVA_HOMES", "")]
JAVAS = sorted({os.path.realpath(path) for pattern in PATTERNS if pattern
                for path in glob.glob(f"{pattern}/bin/java")})
C1 = "-XX:TieredStopAtLevel=1"
FLAGS = {
    "default": [],
    "batch": ["-Xbatch"],
    "c1": ["-Xbatch", C1],
    "c2": ["-Xbatch", "-XX:-TieredCompilation", "-XX:+PreserveFramePointer", "-Xshare:off"],
}


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return java.compile_programs(tmp_path_factory.mktemp("classes"))


@pytest.mark.parametrize("kind", FLAGS)
@pytest.mark.parametrize("program", JAVAS)
def test_frames_equal_javas_own(spawn, background, classes, program, kind):
    command = java.command(classes, *java.CASES, java=program, flags=FLAGS[kind])
    traced = java.Traced(spawn, background, *command).finish()
    for case in java.CASES:
        java.check_case(traced, case)
    if kind == "batch":
        java.check_inlining(traced)


@pytest.mark.parametrize("flags", [["-Xint"], ["-XX:-Inline"], ["-XX:-Inline", C1]], ids=" ".join)
@pytest.mark.parametrize("program", JAVAS)
def test_samples(spawn, background, classes, program, flags):
    java.check_samples(java.busy_samples(spawn, background, classes, program, flags))


@pytest.mark.parametrize("program", JAVAS)
def test_samples_in_inlined_code(spawn, background, classes, program):
    flags = ["-Xbatch", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]
    samples = java.busy_samples(spawn, background, classes, program, flags)
    java.check_samples(samples)
    innermost = [sample["stack"][0] for sample in samples]
    assert len({f["line"] for f in innermost if f["symbol"] == "Busy.f" and f["inlined"]}) > 1


@pytest.mark.parametrize("program", JAVAS)
def test_a_virtual_thread(spawn, background, classes, program):
    if int(tool(program, "--version").split()[1].split(b".")[0]) < 21:
        pytest.skip("it has no virtual threads")
    command = java.command(classes, "virtual", java=program)
    (first, whole), (resumed, rest) = java.Traced(spawn, background, *command).finish().events(
        "virtual")
    # The carrier's frames follow, which Java leaves out.
    assert java.java_frames(first)[:len(whole)] == whole and first["stack_end"] == "complete"
    found = java.java_frames(resumed)
    assert found[:len(rest)] == rest[:len(found)]
    assert resumed["stack_end"] == ("complete" if len(found) > len(rest) else "other-stack")
    assert any(symbol.startswith("Stacks.lambda$virtual") for symbol, _, _ in found)
