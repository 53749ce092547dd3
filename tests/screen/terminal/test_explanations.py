"""What the inspector says stands in the way of a path, for failures that the kernel really gave."""
import os
import re
import subprocess

import pytest

from support.stage import PublicDirectory, Stage
from support.syscalls import needs_bpf

USER = ["setpriv", "--reuid=4242", "--regid=4242", "--groups=4243"]


@pytest.fixture
def public():
    with PublicDirectory() as path:
        yield path


def explained(terminal, stage, order, expected):
    stage.tell(order)
    terminal.wait_for(re.compile(rf"name: {re.escape(order.split()[-1])}[,)]"))
    terminal.keys("Enter")
    terminal.wait_for(re.compile(rf"as of now: {re.escape(expected)}\n"))
    terminal.keys("Escape")
    terminal.wait_gone("── Event")


def watch(terminal, spawn, public, *prefix, env=None):
    stage = Stage(spawn, *prefix, program=public / "stage")
    terminal.resize(200, 30)
    terminal.start("-p", stage.pid, env=env)
    return stage


def test_missing_components(terminal, spawn, public):
    (public / "link").symlink_to("gone/target")
    (public / "loop").symlink_to("loop")
    (public / "script").write_text("#!/absent/python\n")
    (public / "script").chmod(0o755)
    stage = watch(terminal, spawn, public)
    for order, expected in [
        (f"open {public}/etc/app/a.conf", f"{public}/etc does not exist"),
        (f"open {public}/link/b.conf",
         f"{public}/link is a dangling link to gone/target: {public}/gone does not exist"),
        (f"open {public}/stage/c.conf", f"{public}/stage is not a directory"),
        (f"open {public}/loop", f"{public}/loop is one of a loop of links"),
        (f"exec {public}/script",
         f"{public}/script exists, but its interpreter /absent/python does not"),
    ]:
        explained(terminal, stage, order, expected)


@needs_bpf
def test_paths_relative_to_the_working_directory(terminal, spawn, public):
    stage = watch(terminal, spawn, public)
    stage.tell(f"chdir {public}")
    explained(terminal, stage, "open sub/../d.conf", f"{public}/sub does not exist")
    stage.tell("open late.conf")
    (public / "late.conf").touch()
    explained(terminal, stage, "name late.conf", "the path exists")


@needs_bpf
def test_a_process_outlives_its_threads(terminal, spawn, public):
    (public / "own").mkdir()
    mounts = f"mount -t tmpfs x {public}/own; mkdir {public}/own/data"
    stage = watch(terminal, spawn, public, "unshare", "--mount", "sh", "-ec",
                  mounts + '; exec "$@"', "sh")
    stage.tell(f"chdir {public}/own")
    explained(terminal, stage, "thread data/brief", f"{public}/own/data/brief does not exist")
    stage.tell("handover -")
    explained(terminal, stage, "thread data/late", f"{public}/own/data/late does not exist")


def test_denials_are_judged_by_the_tasks_own_ids(terminal, spawn, public):
    for name, mode, group in ("closed", 0o750, 0), ("shared", 0o750, 4243), ("sticky", 0o1777, 0):
        (public / name).mkdir()
        (public / name).chmod(mode)
        os.chown(public / name, 0, group)
    for name in "shared/secret", "shared/listed", "sticky/theirs":
        (public / name).touch(0o600)
    (public / "shared/listed").chmod(0o644)
    has_acls = subprocess.call(["setfacl", "-m", "u:4242:-", public / "shared/listed"]) == 0
    stage = watch(terminal, spawn, public, *USER)
    cases = [
        (f"open {public}/closed/a.conf",
         f"{public}/closed is drwxr-x--- root:root, and uid 4242 may not search it"),
        (f"open {public}/shared/secret",
         f"{public}/shared/secret is -rw------- root:root, and uid 4242 may not read it"),
        (f"create {public}/shared/new",
         f"{public}/shared is drwxr-x--- 0:4243, and uid 4242 may not write to it"),
        (f"unlink {public}/sticky/theirs",
         f"{public}/sticky is drwxrwxrwt root:root, "
         "and uid 4242 may remove only its own files there"),
        (f"open {public}/shared/listed", f"{public}/shared/listed is -rw-r--r-- root:root "
                                         "with an ACL, and uid 4242 may not read it"),
    ]
    for order, expected in cases if has_acls else cases[:-1]:
        explained(terminal, stage, order, expected)

    stage.tell(f"open {public}/sticky/theirs")
    (public / "sticky/theirs").chmod(0o644)
    terminal.wait_for(re.compile("openat.*theirs.*EACCES"))
    terminal.keys("Enter")
    terminal.wait_for("as of now: mode bits and ACLs allow uid 4242 this; it")


def test_root_without_capabilities_is_denied(terminal, spawn, public):
    (public / "owned").touch(0o600)
    os.chown(public / "owned", 4242, 4242)
    stage = watch(terminal, spawn, public, "setpriv", "--bounding-set=-all", "--inh-caps=-all")
    explained(terminal, stage, f"open {public}/owned",
              f"{public}/owned is -rw------- 4242:4242, and uid 0 may not read it")


def test_mounts_are_those_of_the_target(terminal, spawn, public):
    for name in "ro", "full":
        (public / name).mkdir()
    mounts = f"mount -t tmpfs -o ro x {public}/ro; mount -t tmpfs -o nr_inodes=1 x {public}/full"
    stage = watch(terminal, spawn, public, "unshare", "--mount", "sh", "-ec",
                  mounts + '; exec "$@"', "sh")
    explained(terminal, stage, f"mkdir {public}/ro/dir", f"{public}/ro/dir is on a read-only mount")
    explained(terminal, stage, f"create {public}/full/file",
              f"{public}/full/file is on a full file system: no inodes are free")


def test_a_hung_mount_does_not_freeze_the_screen(terminal, spawn, public):
    if not os.path.exists("/dev/fuse"):
        pytest.skip("this kernel has no FUSE")
    (public / "hung").mkdir()
    # The leak check at exit stops every thread, and would wait for the one that hangs.
    stage = watch(terminal, spawn, public, "unshare", "--mount",
                  env={"ASAN_OPTIONS": "detect_leaks=0"})
    stage.tell(f"open {public}/hung/file")
    # Nobody ever answers this FUSE device.
    with open("/dev/fuse", "r+b", buffering=0) as device:
        settings = f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0"
        subprocess.run(["nsenter", "--mount", "--target", str(stage.pid), "mount", "-ic",
                        "-t", "fuse", "-o", settings, "hung", public / "hung"],
                       pass_fds=[device.fileno()], check=True)
        terminal.wait_for("hung/file")
        terminal.keys("Enter")
        terminal.wait_for("as of now: the file system does not answer")
        terminal.keys("Escape")
        explained(terminal, stage, "open /absent/next", "/absent does not exist")
        terminal.quit()
