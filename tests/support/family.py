"""The family workload, and a real nginx."""
import contextlib
import functools
import os
import select
import shlex
import socket
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

from . import ttop

FAMILY = ttop.workload("process/family")


def start_family(spawn, *args, **options):
    process = spawn(FAMILY, *args, **options)
    assert process.stdout.readline() == b"ready\n"
    return process


def children_of(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout
    return [int(child) for child in found.split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Orders(contextlib.AbstractContextManager):
    """The FIFOs of a family that obeys in this directory. Closing them ends it."""

    def __init__(self, directory):
        paths = [Path(directory) / name for name in ("orders", "replies")]
        for path in paths:
            os.mkfifo(path)
        self.orders, self.replies = (open(path, "r+b", buffering=0) for path in paths)

    def reply(self):
        assert select.select([self.replies], [], [], ttop.PATIENCE)[0], "it is dead or blocked"
        return self.replies.readline().decode().strip()

    def give(self, word):
        """Returns when it has written to its standard output, and served."""
        self.orders.write(f"{word}\n".encode())
        assert self.reply() == word

    def close(self):
        self.orders.close()
        self.replies.close()

    def __exit__(self, *_):
        self.close()


def check_uprobe_outlasts_helpers(background, directory):
    """On one CPU, the kernel swaps the events of a server and its helpers."""
    with Orders(directory) as orders:
        run = background("probe", "-x", FAMILY, "-e", "serve", "--", FAMILY, "wrap", cwd=directory,
                         preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
        server = int(orders.reply())
        ttop.wait_until(lambda: orders.give("hit") or f'"pid":{server}' in run.out.read_text(),
                        "a hit")
    run.finish()


@functools.cache
def nginx_log(path):
    """The option that names the log, as for a shell. Before 1.19.5 nginx has no -e."""
    usage = subprocess.run("nginx -h", shell=True, capture_output=True, text=True).stderr
    return f"-e {path}" if "-e filename" in usage else f"-g 'error_log {path};'"


class Nginx(contextlib.AbstractContextManager):
    """A master and two workers that serve an empty directory on the loopback interface."""

    def __init__(self, directory):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (directory / "nginx.conf").write_text(f"""
            daemon off; user root; worker_processes 2; pid nginx.pid;
            events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path temp;" for kind in kinds)}
                server {{ listen 127.0.0.1:{self.port}; root {directory}; }}
            }}""")
        self.master = subprocess.Popen(["nginx", "-p", directory, "-c", "nginx.conf",
                                        *shlex.split(nginx_log("error.log"))])
        ttop.wait_until(lambda: len(self.idle_workers()) == 2 or self.master.poll() is not None)
        assert self.master.poll() is None, (directory / "error.log").read_text()
        self.workers = self.idle_workers()

    def idle_workers(self):
        return [pid for pid in children_of(self.master.pid)
                if b"worker process" in Path(f"/proc/{pid}/cmdline").read_bytes()]

    def status_of(self, path):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return opener.open(f"http://127.0.0.1:{self.port}{path}").status
        except urllib.error.HTTPError as error:
            return error.code

    def __exit__(self, *_):
        self.master.terminate()
        self.master.wait(ttop.PATIENCE)
