"""The screen at 120x40: how soon it answers a key, and what it costs the link and the machine."""
import contextlib
import os
import random
import re
import statistics
import time

from support import ttop
from support.bench import Skip, require
from support.bench_screen import SIZE, cpu_s, listen, watched_stage
from support.pty_screen import PtyScreen

FLOOD_RATE = 100_000


def ms_until(screen, keys, answer):
    """From sending keys until the bytes of their answer have come."""
    screen.read()
    before, start = len(screen.output), time.perf_counter()
    screen.send(keys)
    while not re.search(answer, screen.output[before:]):
        assert time.perf_counter() - start < ttop.PATIENCE, screen.text()
        screen.read(0.1)
    return (time.perf_counter() - start) * 1000


def key_latencies(bench, screen):
    """Opens and closes the help over the live view, at random moments."""
    pauses, latencies = random.Random(1), []
    for _ in range(bench.scaled(50)):
        for key, answer in ("?", b"Help for"), ("q", b"Filter"):
            listen(screen, pauses.uniform(0.01, 0.09))
            latencies.append(ms_until(screen, key, answer))
    return latencies


def bench_screen_under_flood(bench):
    print(f"\nThe screen under {FLOOD_RATE:,} failures a second")
    latencies, rates = [], []
    with watched_stage(bench) as (stage, screen):
        stage.tell(f"flood {FLOOD_RATE}")
        for view in "stream", "top", "tree", "flame":
            listen(screen, 1)
            seconds = max(1, 4 * bench.scale)
            rates.append(listen(screen, seconds) / seconds / 1000)
            bench.report(f"to the terminal, {view}", rates[-1], "KB/s")
            latencies += key_latencies(bench, screen)
            screen.send("v")
        listen(screen, 0.5)
        print("  the header at the end:", " ".join(" ".join(screen.text().split("\n")[:2]).split()))
    bench.report(f"key to screen, median of {len(latencies)}", statistics.median(latencies), "ms")
    bench.target("key to screen, 99th percentile, ms",
                 statistics.quantiles(latencies, n=100, method="inclusive")[98], at_most=50)
    bench.target("to the terminal, busiest view, KB/s", max(rates), at_most=20)


def idle_costs(bench, screen):
    seconds = max(1, 10 * bench.scale)
    listen(screen, 2)
    before = cpu_s(screen.process.pid)
    sent = listen(screen, seconds)
    return (cpu_s(screen.process.pid) - before) / seconds * 100, sent / seconds


def bench_screen_idle(bench):
    print("\nThe idle screen, full of rows")
    with watched_stage(bench) as (stage, screen):
        stage.tell("distinct 1000")
        cpu, traffic = idle_costs(bench, screen)
    bench.target("percent of a CPU", cpu, at_most=1)
    bench.target("to the terminal, B/s", traffic, at_most=200)
    with contextlib.suppress(Skip):
        require("htop")
        with PtyScreen(["htop"], bench.directory, **SIZE,
                       env={"HTOPRC": os.devnull}) as peer:
            peer_cpu, peer_traffic = idle_costs(bench, peer)
        bench.report("CPU as a ratio to htop's", cpu / peer_cpu)
        bench.report("htop to the terminal", peer_traffic, "B/s")


def bench_screen_filter(bench):
    count = bench.scaled(700_000)  # it must fit the default history
    print(f"\nA filter over {count:,} events of history")
    with watched_stage(bench) as (stage, screen):
        stage.tell("open /absent/first/needle")
        for done in range(0, count, 10_000):
            stage.tell(f"distinct {min(10_000, count - done)}")
            listen(screen, 0.02)
        stage.tell("open /absent/last/haystack", "repeat 1")
        screen.wait_for("/absent/repeated")
        times = []
        for text in "needle or haystack", "stack~load_config and path~/absent/*/*":
            screen.send("\\" + text + "\r")
            # Both ends of the history are still there.
            assert "needle" in screen.wait_for(" 2 match") and "lost 0" in screen.text()
            for _ in range(3):
                screen.send("\\\x15nothing\r")
                screen.wait_for("Nothing matches")
                listen(screen, 0.5)
                times.append(ms_until(screen, "\\\x15" + text + "\r", b"last/haystack"))
            screen.send("\\\x15")
            listen(screen, 0.02)
            key_ms = ms_until(screen, "\r?", b"Help for")
            screen.send("q")
    bench.target(f"the slowest of {len(times)} answers, ms", max(times), at_most=300)
    bench.target("a key while the history is gone through, ms", key_ms, at_most=50)
