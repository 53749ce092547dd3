"""--trace-json, read by the Firefox Profiler from npm."""
import collections
import json
import os
import shutil
import subprocess

import pytest

from support import ttop
from support.examples import APP
from support.exports import timeline

FIREFOX_PROFILER = "@firefox-devtools/profiler-cli@0.10.0"


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_the_firefox_profiler_reads_a_timeline(tmp_path):
    subprocess.run(["npm", "install", "--prefix", tmp_path, "--ignore-scripts", "--no-audit",
                    FIREFOX_PROFILER], check=True)

    def profiler(*args):
        return subprocess.check_output(
            [tmp_path / "node_modules/.bin/profiler-cli", *args], timeout=ttop.PATIENCE,
            env={**os.environ, "PROFILER_CLI_SESSION_DIR": str(tmp_path / "s")})

    path = tmp_path / "timeline.json"
    trace = ttop.trace("time", "--trace-json", path, "sh", "-c", f"{APP}; sleep 0.01")
    pid = trace.where(comm="app")[0]["pid"]
    try:
        profiler("load", path)
        threads = json.loads(profiler("thread", "list", "--json"))["threads"]
        handle, = [thread["threadHandle"] for thread in threads if thread["pid"] == str(pid)]
        markers = json.loads(profiler("thread", "markers", "--thread", handle, "--list",
                                      "--limit", "10000", "--json"))["flatMarkers"]
    finally:
        profiler("stop", "--all")
    assert {"sh", "app", "sleep"} <= {thread["name"] for thread in threads}
    assert collections.Counter(marker["name"] for marker in markers) == collections.Counter(
        entry["name"] for entry in timeline(path) if entry["pid"] == pid and entry["ph"] != "M")
    lengths = {marker["name"]: marker["duration"] for marker in markers if marker["duration"] > 10}
    wait = max(trace.where(pid=pid, call="read"), key=lambda event: event["duration_ns"])
    assert lengths["read"] == pytest.approx(wait["duration_ns"] / 1e6, abs=0.01)
    assert lengths["parse (app.c)"] >= lengths["read"]
