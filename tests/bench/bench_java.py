"""What Java's frames cost ttop."""
import signal
import subprocess

from support import ttop
from support.bench import Sample, measure
from support.bench_screen import cpu_s


def bench_flood(bench):
    count = bench.scaled(200_000)
    measure("javac", "-d", bench.directory, ttop.SOURCE / "tests/bench/Flood.java")

    def flood(options, flags, mark):
        command = ["java", "-XX:-UsePerfData", *flags, "-cp", bench.directory, "Flood", count]
        with subprocess.Popen(ttop.words(command), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              bufsize=0) as java:
            java.stdout.readline()
            run = ttop.Background(bench.directory, "trace", "--failure", "--by", "caller,path",
                                  *options, "-p", java.pid)
            before = cpu_s(run.process.pid)
            java.stdin.write(b"\n")
            java.stdout.readline()
            used = cpu_s(run.process.pid) - before
            groups = run.finish(signal.SIGINT).where(type="group", path="/absent/flood")
        named = sum(group["count"] for group in groups if mark in (group["caller"] or ""))
        return Sample(1e6 * used / count, named, count, "failures")

    bench.compare("ttop's work for a Java failure with 30 frames", "us of CPU", {
        "no callchains": lambda: flood([], [], ""),
        "compiled": lambda: flood(["-g"], [], "Flood.descend"),
        "interpreted": lambda: flood(["-g"], ["-Xint"], "Flood.descend"),
    }, rounds=3)
