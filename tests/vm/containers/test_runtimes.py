"""Containers of the real Docker, Podman, containerd and its CRI, LXC and systemd-nspawn."""
import signal
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.runtimes import UNPACKED, Runtimes

pytestmark = [pytest.mark.matrix, pytest.mark.last, pytest.mark.skipif(
    not UNPACKED.exists(), reason="tests/fetch-runtimes has not unpacked the runtimes")]

POD_ID = "0badc0de-1111-2222-3333-444455556666"
PODS = {"docker-web": None, "podman-web": "pair", "ctr-web": None, "app": "shop-5d8f",
        "db.example.org": None, "my-box": None}
LAYOUTS = {
    "unified": "true",
    "hybrid": """cd /sys/fs && find cgroup -mindepth 1 -type d -delete;
        echo -cpu >cgroup/cgroup.subtree_control; mount -t tmpfs none cgroup && cd cgroup &&
        mkdir unified systemd cpu devices freezer && mount -t cgroup2 none unified &&
        until mount -t cgroup -o cpu none cpu; do sleep 1; done &&
        mount -t cgroup -o none,name=systemd none systemd &&
        mount -t cgroup -o devices none devices && mount -t cgroup -o freezer none freezer""",
}


def members():
    """The first processes of the containers."""
    def runs_loop(process):
        try:
            return (process / "cmdline").read_bytes().startswith((b"/bin/sh\0-c\0while",
                                                                  b"/bin/sleep\09999"))
        except OSError:
            return False

    return [int(process.name) for process in Path("/proc").glob("[0-9]*") if runs_loop(process)]


@pytest.fixture(params=LAYOUTS)
def runtimes(request, tmp_path):
    state = ["/var/lib", "/run/containerd", "/run/containers", "/run/libpod", "/run/docker"]
    subprocess.run(["sh", "-c", LAYOUTS[request.param]], check=True, timeout=ttop.PATIENCE)
    for place in state:
        subprocess.run(["mount", "--mkdir", "-t", "tmpfs", "none", place], check=True)
    started = Runtimes(tmp_path)
    yield started
    started.close(members())
    subprocess.run(["umount", "--lazy", *state], check=True)


def test_each_is_named_and_can_be_chosen(runtimes, background):
    def watch(names, *options):
        run = background("trace", "--failure", "-e", "openat", *options)
        ttop.wait_until(lambda: all(f'/absent/{name}"' in run.out.read_text() for name in names),
                        lambda: f"{names} in {run.out.read_text()[-2000:]}\n{runtimes.logs()}")
        return run.finish(signal.SIGINT)

    runtimes.lxc("db.example.org")
    runtimes.nspawn("my-box", r"my\x2dbox")
    runtimes.podman("podman-web", "pair")
    runtimes.start_containerd()
    runtimes.containerd("ctr-web")
    runtimes.pod("prod", "shop-5d8f", POD_ID, "app")
    runtimes.docker("docker-web")

    everything = watch(PODS)
    for name, pod in PODS.items():
        assert {(event.get("container"), event.get("pod"))
                for event in everything.where(path=f"/absent/{name}")} == {(name, pod)}
    docker_id = everything.where(container="docker-web")[0]["container_id"]
    for names, *options in [(["docker-web", "podman-web", "ctr-web"], "--container", "*-web"),
                            (["db.example.org", "my-box"], "--container", "[dm][by]*"),
                            (["docker-web"], "--container", docker_id[:12], "--engine", "perf"),
                            (["app"], "--pod", "prod/shop-5d8f")]:
        chosen = watch(names, *options)
        assert {event["container"] for event in chosen.events} == set(names)
        assert {event["comm"] for event in chosen.events} <= {"sh", "sleep"}
