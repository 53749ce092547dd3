"""Java's callchains, checked against the JVM's own stack traces."""
import subprocess
from pathlib import Path

from support import ttop
from support.symbols import OPENS, assert_chain, tool

STACKS = ttop.SOURCE / "tests/live/symbols/programs/Stacks.java"
PLUGIN = "public class %s implements Runnable { public void run() { Stacks.fromPlugin(); } }"
CASES = ["cold", "hot", "recursion", "unicode", "lambda", "reflection", "handle", "initializer",
         "thread", "deoptimized", "unloaded"]


def compile_stacks(directory, javac="javac"):
    """The classes go to `directory`, and two that only a loader of their own finds below it."""
    plugins = directory / "plugins"
    plugins.mkdir()
    for name in "Even", "Odds":
        (directory / f"{name}.java").write_text(PLUGIN % name)
    tool(javac, "-J-XX:TieredStopAtLevel=1", "--release", "11", "-encoding", "UTF-8", "-d",
         directory, STACKS, *directory.glob("*.java"))
    for name in "Even", "Odds":
        (directory / f"{name}.class").rename(plugins / f"{name}.class")
    return directory


def command(classes, *cases, java="java", flags=()):
    """Without its performance data, a JVM that is killed leaves nothing in /tmp."""
    return [java, "-XX:-UsePerfData", *flags, f"-Dplugins={classes}/plugins", "-cp", classes,
            "Stacks", *cases]


def java_frames(event):
    return [(f["symbol"], f["file"], f["line"]) for f in event["stack"] if f["language"] == "java"]


def parse_frame(text):
    """A native method's line is negative."""
    symbol, file, line = text.split(" ")
    return symbol, None if file == "null" else file, int(line) if int(line) > 0 else None


class Traced:
    """Runs cases of Stacks.java, and lets each go on only when ttop has printed its events."""

    def __init__(self, spawn, background, *java_command, options=OPENS):
        self.process = spawn("sh", "-c", 'read go && exec "$@"', "sh", *java_command)
        self.run = background("trace", *options, "-p", self.process.pid)
        self.expected = {}

    def step(self):
        """Returns whether the program has come to another pause."""
        self.process.stdin.write(b"\n")
        while (line := self.process.stdout.readline().decode()) not in ("done\n", ""):
            path, *frames = line.rstrip("\n").split("\t")
            self.expected[path] = [parse_frame(frame) for frame in frames]
        if self.expected:
            self.run.wait_for(f'"{list(self.expected)[-1]}"')
        return bool(line)

    def finish(self):
        while self.step():
            pass
        self.trace = self.run.finish()
        return self

    def events(self, case):
        """Each event of `case`, with the frames that Java has printed for it."""
        events = {e["path"]: e for e in self.trace.events if e.get("path") in self.expected}
        found = [(events[path], frames) for path, frames in self.expected.items()
                 if path.startswith(f"/absent/{case}/")]
        assert found, f"{case} has not failed"
        return found


def natives_between(event, inner, outer):
    names = ttop.symbols(event)
    return [Path(f["object"]).name for f in event["stack"][names.index(inner):names.index(outer)]
            if not f["language"]]


def check_case(traced, case):
    for event, frames in traced.events(case):
        # A class that has taken another's place within milliseconds may be marked as unknown.
        if case == "unloaded":
            frames = [found if not found[0] and wanted[0] in ("Even.run", "Odds.run") else wanted
                      for found, wanted in zip(java_frames(event), frames, strict=True)]
        assert java_frames(event) == frames
        assert event["stack_end"] == "complete"
        assert Path(event["stack"][-1]["object"]).name.startswith("libc")
        assert_chain(event, "handleOpen", "java.io.FileInputStream.open0")
    events = [event for event, _ in traced.events(case)]
    if case == "initializer":
        between = natives_between(events[0], "Stacks$Initialized.<clinit>", "Stacks.run")
        assert "libjvm.so" in between
    if case == "unloaded":
        assert {"Even.run", "Odds.run"} <= {name for e in events for name in ttop.symbols(e)}


def inlined(event):
    return {frame["symbol"] for frame in event["stack"] if frame["inlined"] and frame["language"]}


def check_inlining(traced):
    """The first failures come from the interpreter, and the last from compiled code."""
    assert not inlined(traced.events("cold")[0][0]) & {"Stacks.inner", "Stacks.middle"}
    assert {"Stacks.inner", "Stacks.middle"} <= inlined(traced.events("hot")[-1][0])
    assert "Stacks$Base.step" in inlined(traced.events("deoptimized")[-1][0])


def major_version(java):
    text = subprocess.run([java, "--version"], capture_output=True, text=True, check=True).stdout
    return int(text.split()[1].split(".")[0])
