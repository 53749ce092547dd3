"""A pod of CRI-O, staged as it lays out its cgroups and files, in every kind of output."""
import json
import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import ttop
from support.stage import STAGE, Stage

CGROUPS = Path("/sys/fs/cgroup")
ID = "4f3c2b1a" * 8
POD = "kubepods.slice/kubepods-pod0badc0de_1111_2222_3333_444455556666.slice"
APP, MONITOR, DEBUG = f"{POD}/crio-{ID}.scope", f"{POD}/crio-conmon-{ID}.scope", f"{POD}/debug"
ENTER = 'echo $$ >"$0/cgroup.procs" && exec "$@"'
OWN_MOUNT = 'umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && exec "$@"'


def make_cgroups(root):
    for cgroup in APP, MONITOR, DEBUG:
        (root / cgroup).mkdir(parents=True)


def remove_cgroups(root):
    ttop.wait_until(lambda: not subprocess.run(
        ["find", root / "kubepods.slice", "-depth", "-type", "d", "-delete"]).returncode)


@pytest.fixture
def pod():
    bundle = Path(f"/run/containers/storage/overlay-containers/{ID}/userdata")
    bundle.mkdir(parents=True)
    (bundle / "config.json").write_text(json.dumps({"annotations": {
        "io.kubernetes.container.name": "app", "io.kubernetes.pod.name": "shop",
        "io.kubernetes.pod.namespace": "prod"}}))
    make_cgroups(CGROUPS)
    yield
    remove_cgroups(CGROUPS)
    shutil.rmtree("/run/containers")


def inside(cgroup, root=CGROUPS):
    return ["sh", "-c", ENTER, str(root / cgroup)]


@pytest.mark.kernel("6.12")
def test_a_finding_names_the_pod_from_within_a_cgroup_namespace(pod, tmp_path):
    """ttop's own mount shows only its namespace, and the command leaves that for the container."""
    host = Path(f"/proc/{os.getpid()}/root{CGROUPS}")
    failing = " ".join(f"sh -c '{ENTER}' {host / cgroup} cat /absent/{name};"
                       for cgroup, name in [(MONITOR, "monitor"), (APP, "app")])
    result = subprocess.run(
        [*inside(DEBUG), "unshare", "-Cm", "sh", "-c", OWN_MOUNT, "-", ttop.TTOP, "trace",
         "--explain", "--failure", "--json", "--pod", "prod/shop", "-w", tmp_path / "recording",
         "sh", "-c", failing], capture_output=True, text=True)
    events = ttop.Trace(result.stdout).events
    assert {event.get("path") for event in events} & {"/absent/app", "/absent/monitor"} == {
        "/absent/app"}, result.stderr
    assert {(event["container"], event["container_id"], event["pod"], event["pod_namespace"])
            for event in events} == {("app", ID, "shop", "prod")}
    shutil.move("/run/containers/storage", "/run/containers/gone")
    findings = ttop.run("explain", "-r", tmp_path / "recording").stdout
    assert "1. in shop/app: cat cannot open /absent/app" in findings
    assert "in container app of pod prod/shop\n" in findings


@pytest.mark.matrix
def test_paths_are_whole_in_a_namespace_with_the_machines_mount(pod, spawn):
    stage = Stage(spawn, *inside(APP))
    stage.tell("flood 100")
    for option in ["--cgroup", APP], ["--container", "app"]:
        groups = subprocess.check_output(
            [*inside(DEBUG), "unshare", "-C", ttop.TTOP, "trace", "--engine", "perf", *option,
             "--max-events", "5", "--by", "cgroup,pod", "--filter", "pod=shop container=app"],
            text=True, timeout=ttop.PATIENCE)
        assert groups.split()[-2:] == [f"/{APP}", "shop"]


@pytest.mark.matrix
def test_inits_mount_serves_where_ttops_own_shows_too_little(pod):
    in_namespace = shlex.join([*inside(DEBUG), "unshare", "-Cm", "sh", "-c", OWN_MOUNT, "-"])
    groups = subprocess.check_output(
        ["unshare", "-pf", "--mount-proc", "sh", "-c",
         f'sleep 999 | {shlex.join(inside(APP))} {STAGE} flood 100 - & {in_namespace} "$@"; exit',
         "-", ttop.TTOP, "trace", "--container", "app", "--max-events", "5", "--by", "cgroup,pod"],
        text=True, timeout=ttop.PATIENCE)
    assert groups.split()[-2:] == [f"/{APP}", "shop"]


@pytest.mark.matrix
def test_the_screen_shows_and_offers_them(pod, spawn, terminal):
    stage = Stage(spawn, *inside(APP))
    terminal.start("--pod", "shop")
    stage.tell("open /absent/row")
    shown = terminal.wait_for("/absent/row")
    assert "CONTAINER" in shown and shown.count("shop/app") == 2
    terminal.keys("p")
    terminal.wait_for("prod/shop")
    terminal.type("app")
    terminal.keys("Enter")
    terminal.wait_for("container app")
    terminal.quit()
    assert "did you mean shop?" in ttop.run("faults", "--pod", "shpo", "--for", "1ms").stderr


@pytest.mark.matrix
def test_a_container_that_only_cgroup_v1_knows(pod, spawn, background, tmp_path):
    """Before version 1.1, runc left a container in the unified cgroup of its daemon."""
    old = tmp_path / "old"
    subprocess.run(["mount", "--mkdir", "-t", "cgroup", "-o", "none,name=old", "none", old],
                   check=True)
    make_cgroups(old)
    try:
        outside = Stage(spawn)
        run = background("trace", "--failure", "--container", "app")
        outside.tell("open /absent/outside")
        stage = Stage(spawn, *inside(APP, old), program=STAGE)
        stage.tell("open /absent/inside")
        run.wait_for("/absent/inside")
        assert {event["pid"] for event in run.finish(signal.SIGINT).events} == {stage.pid}
        stage.process.kill()
        remove_cgroups(old)
    finally:
        subprocess.run(["umount", old], check=True)
