"""Java's callchains, checked against the JVM's own stack traces."""
import signal
from pathlib import Path

from support import ttop
from support.symbols import OPENS, assert_chain, tool

PROGRAMS = ttop.SOURCE / "tests/live/symbols/programs"
PLUGIN = "public class %s implements Runnable { public void run() { Stacks.fromPlugin(); } }"
CASES = ["cold", "hot", "recursion", "unicode", "lambda", "reflection", "handle", "initializer",
         "thread", "deoptimized", "unloaded"]


def compile_programs(directory, javac="javac"):
    """The classes go to `directory`, and two that only a loader of their own finds below it."""
    plugins = directory / "plugins"
    plugins.mkdir()
    for name in "Even", "Odds":
        (directory / f"{name}.java").write_text(PLUGIN % name)
    tool(javac, "-J-XX:TieredStopAtLevel=1", "--release", "11", "-encoding", "UTF-8", "-d",
         directory, PROGRAMS / "Stacks.java", PROGRAMS / "Busy.java", *directory.glob("*.java"))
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
            assert len(java_frames(event)) == len(frames)
            frames = [found if not found[0] and wanted[0] in ("Even.run", "Odds.run") else wanted
                      for found, wanted in zip(java_frames(event), frames)]
        assert java_frames(event) == frames, (case, java_frames(event), frames, event["stack_end"])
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


def busy_samples(spawn, background, classes, java="java", flags=(), count=1500):
    """Samples of Busy.java's main thread, from its start on."""
    process = spawn("sh", "-c", 'read go && exec "$@"', "sh", java, "-XX:-UsePerfData", *flags,
                    "-cp", classes, "Busy")
    run = background("time", "--on-cpu", "-F", 2000, "-g", "-p", process.pid)
    process.stdin.write(b"\n")
    ttop.wait_until(lambda: run.out.read_text().count('"Busy.a"') >= count, "enough samples")
    samples = run.finish(signal.SIGINT).where(type="sample")
    process.kill()
    first = next(sample for sample in samples if "Busy.a" in ttop.symbols(sample))
    return [sample for sample in samples[samples.index(first):] if sample["tid"] == first["tid"]]


def busy_methods(sample):
    """Such as "cbam": the initials of Busy's methods."""
    return "".join(name.split(".")[-1][0] for name in ttop.symbols(sample)
                   if name and name.startswith("Busy"))


def check_samples(samples, share=0.85):
    """Without inlining, no chain skips or invents a frame, at whichever instruction it begins."""
    whole = [sample for sample in samples if sample["stack_end"] == "complete"]
    assert len(whole) >= share * len(samples)
    for sample in samples:
        methods = busy_methods(sample)
        assert methods in "fedcbam", sample["stack"]
        assert sample["stack_end"] != "complete" or methods.endswith("m"), sample["stack"]
    assert {"fedcbam", "dcbam"} <= {busy_methods(sample) for sample in whole}
