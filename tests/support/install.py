"""What an installation holds, and its main job."""
import json
import subprocess

from . import ttop

FILES = {"bin/ttop", "share/bash-completion/completions/ttop",
         "share/zsh/vendor-completions/_ttop", "share/man/man1/ttop.1",
         "lib/systemd/system/ttop-recorder.service",
         *(f"share/man/man{page.suffix[1:]}/{page.name}"
           for page in (ttop.SOURCE / "man").glob("ttop-*.[1-8]"))}


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


def check_main_job(program):
    """A failing call is shown with its line of code."""
    result = subprocess.run([program, "--json", "--", ttop.workload("manual/app")], cwd="/",
                            capture_output=True, text=True, timeout=ttop.PATIENCE)
    events = map(json.loads, result.stdout.splitlines())
    event, = [event for event in events if event.get("path") == "/etc/absent/app.conf"]
    main, = [frame for frame in event["stack"] if frame["symbol"] == "main"]
    source = (ttop.SOURCE / "tests/workloads/manual/app.c").read_text().splitlines()
    assert event["errno"] == "ENOENT" and "app.conf" in source[main["line"] - 1]
