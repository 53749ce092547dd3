"""Causes that lie in a path, a mount, a permission or a program's file."""
import pytest

from support import ttop
from support.causes import USER, last_cause, python

MOUNT = "mkdir {0}; mount -t tmpfs -o {1} x {0}"
EXEC = "os.execv('./run', ['run'])"
SCRIPT = "printf '{}' > run; chmod +x run"
PATCH = "cp /bin/true run; printf '{1}' | dd of=run bs=1 seek={0} conv=notrunc status=none"
OWN_MACHINE = "arm64" if ttop.ON_ARM64 else "x86-64"

CASES = {
    "missing": ("mkdir a", "open('a/b/c')", "ENOENT", "$D/a/b does not exist"),
    "second-name": ("mkdir a; touch f", "os.rename('f', 'b/g', dst_dir_fd=os.open('a', 0))",
                    "ENOENT", "$D/a/b does not exist"),
    "dangling": ("ln -s gone link", "open('link')", "ENOENT",
                 "$D/link is a dangling link to gone: $D/gone does not exist"),
    "deleted-cwd": ("mkdir a", "os.chdir('a'); os.rmdir('../a'); open('f', 'w')", "ENOENT",
                    "the directory that the path starts from is gone: $D/a (deleted)"),
    "flag-in-name": ("", "open('CREAT')", "ENOENT", "$D/CREAT does not exist"),
    "not-directory": ("touch f", "open('f/g')", "ENOTDIR", "$D/f is not a directory"),
    "exists": ("mkdir -m 700 a", "os.mkdir('a')", "EEXIST",
               "$D/a is drwx------ root:root and already exists"),
    "proc-self": ("", "open('/proc/self/fd/77')", "ENOENT", None),
    "two-mounts": (MOUNT.format("b", "rw") + "; touch f", "os.rename('f', 'b/g')", "EXDEV",
                   "$D/f is on the mount $D (tmpfs), but $D/b/g is on the mount $D/b (tmpfs)"),
    "read-only": (MOUNT.format("a", "ro"), "os.mkdir('a/b')", "EROFS",
                  "$D/a/b is on a read-only mount ($D/a, tmpfs)"),
    "noexec": (MOUNT.format("a", "noexec") + "; cp /bin/true a", "os.execv('a/true', ['t'])",
               "EACCES", "$D/a/true is on a mount with noexec ($D/a, tmpfs)"),
    "noexec-library": (MOUNT.format("a", "noexec") + "; cp /bin/true a",
                       "import mmap; mmap.mmap(os.open('a/true', 0), 0, mmap.MAP_PRIVATE, 5)",
                       "EPERM", "$D/a/true is on a mount with noexec ($D/a, tmpfs)"),
    "nodev": (MOUNT.format("a", "nodev") + "; mknod a/null c 1 3", "open('a/null')", "EACCES",
              "$D/a/null is on a mount with nodev ($D/a, tmpfs)"),
    "no-blocks": (MOUNT.format("a", "size=8k"),
                  "f = open('a/f', 'wb', 0); f.write(bytes(8192)); f.write(b'x')", "ENOSPC",
                  "$D/a/f is on a full file system: no blocks are free ($D/a, tmpfs, 8.0 KiB)"),
    "no-inodes": (MOUNT.format("a", "nr_inodes=2") + "; touch a/f", "open('a/g', 'w')", "ENOSPC",
                  "$D/a/g is on a full file system: no inodes are free "
                  "($D/a, tmpfs, all 2 in use)"),
    "full-device": ("", "open('/dev/full', 'wb', 0).write(b'x')", "ENOSPC", None),
    "immutable": ("touch f; chattr +i f", "open('f', 'w')", "EPERM",
                  "$D/f is immutable (chattr +i)"),
    "immutable-directory": ("mkdir a; chattr +i a", "open('a/f', 'w')", "EPERM",
                            "$D/a is immutable (chattr +i)"),
    "append-only": ("touch f; chattr +a f", "os.unlink('f')", "EPERM",
                    "$D/f is append-only (chattr +a)"),
    "crlf": (SCRIPT.format(r"#!/bin/sh\r\n"), EXEC, "ENOENT",
             "$D/run exists, but its interpreter /bin/sh\r does not: "
             "the #! line ends in a carriage return"),
    "nested-interpreter": ("echo '#!/absent/perl' > inner; chmod +x inner; "
                           'echo "#!$PWD/inner" > run; chmod +x run', EXEC, "ENOENT",
                           "$D/run needs the interpreter $D/inner, which exists, "
                           "but its interpreter /absent/perl does not"),
    "no-loader": ("echo 'int main() {}' | cc -xc - -o run -Wl,--dynamic-linker=/absent/ld.so", EXEC,
                  "ENOENT", "$D/run exists, but its interpreter /absent/ld.so does not"),
    "no-first-line": (SCRIPT.format("true"), EXEC, "ENOEXEC",
                      "$D/run is no ELF program and has no #! line"),
    "byte-order-mark": (SCRIPT.format(r"\357\273\277#!/bin/sh\n"), EXEC, "ENOEXEC",
                        "$D/run has a byte order mark before its #! line"),
    "other-machine": (PATCH.format(18, r"\026"), EXEC, "ENOEXEC",
                      f"$D/run is built for s390, and this machine is {OWN_MACHINE}"),
    "object-file": (PATCH.format(16, r"\001"), EXEC, "ENOEXEC",
                    "$D/run is an object file, not a program"),
}

USER_CASES = {
    "search": ("mkdir -m 700 a", "open('a/f')", "EACCES",
               "$D/a is drwx------ root:root, and uid 4242 may not search it"),
    "write": ("install -m 644 /dev/null f", "open('f', 'r+')", "EACCES",
              "$D/f is -rw-r--r-- root:root, and uid 4242 may not write to it"),
    "acl": ("install -m 644 /dev/null f; setfacl -m u:4242:- f", "open('f')", "EACCES",
            "$D/f is -rw-r--r-- root:root with an ACL, and uid 4242 may not read it"),
    "socket": ("", "socket(AF_UNIX).bind('my socket')", "EACCES",
               "$D is drwxr-xr-x root:root, and uid 4242 may not write to it"),
    "chmod": ("install -m 666 /dev/null f", "os.fchmod(os.open('f', 0), 0o600)", "EPERM",
              "$D/f is -rw-rw-rw- root:root, and uid 4242 neither owns it nor has CAP_FOWNER"),
    "interpreter": ('install -m 700 /bin/true own; echo "#!$PWD/own" > run; chmod 755 run', EXEC,
                    "EACCES", "$D/run needs an interpreter that uid 4242 may not execute: "
                              "$D/own is -rwx------ root:root"),
}


@pytest.mark.parametrize("name", [*CASES, *USER_CASES])
def test_cause(scene, name):
    setup, code, errno, expected = CASES.get(name) or USER_CASES[name]
    scene.sh(setup)
    assert scene.text(code, errno, *(USER if name in USER_CASES else [])) == expected


def test_a_path_that_has_appeared_since_has_no_cause(scene):
    code = "os.access('f', 0); os.mkdir('f')"
    cause = scene.cause(code, "ENOENT")
    # ttop can be quick enough to see it missing.
    assert cause is None or cause["text"] == "$D/f does not exist"


def test_a_root_that_is_gone_is_not_mistaken_for_ttops(scene):
    scene.sh("mkdir a")
    mounts = "mount -t tmpfs x a; mkdir a/b; exec \"$@\""
    text = scene.text("open('a/b/c')", "ENOENT", "unshare", "--mount", "sh", "-ec", mounts, "sh")
    assert text in (None, "$D/a/b/c does not exist")


def test_without_bpf_a_cause_names_its_assumption(scene):
    trace = scene.trace_alive("os.mkdir('.')", "EEXIST")
    assert last_cause(trace, "EEXIST") == {
        "text": "$D is drwxr-xr-x root:root and already exists "
                "(unless the working directory has changed)",
        "when": "later", "holders": []}


def test_text_json_and_replays_agree(scene, tmp_path):
    recording, command = tmp_path / "run.ttop", ["cat", "/absent/\033[2J"]
    line = " " * 39 + "cause: /absent/ does not exist"
    live = scene.ttop("trace", "--failure", "--explain", "-w", recording, *command)
    assert line.replace("/absent/", "/absent") in live and "+++ exited with 1 +++" in live
    assert scene.ttop("trace", "-r", recording) == live
    replayed = ttop.Trace(scene.ttop("--json", "-r", recording, "--filter", "cause~absent"))
    assert replayed.one(name="openat")["cause"]["text"].startswith("/absent does not exist")


def test_without_the_flag_nothing_changes(scene):
    assert "cause" not in scene.ttop("trace", "--failure", "--json", "cat", "/absent/f")
    text = scene.ttop("trace", "--failure", "cat", "/absent/f")
    assert "/absent/f" in text and "cause" not in text and "+++" not in text


def test_a_flood_keeps_its_order_and_leaves_other_errnos_their_causes(scene):
    trace = scene.trace(*python("""
        for i in range(20000): os.access(f'/absent/{i}', 0)
        try: os.mkdir('.')
        except OSError: pass"""))
    times = [event["time_ns"] for event in trace.events]
    assert times == sorted(times)
    assert len(trace.events) + trace.summary["lost"] > 20000
    assert last_cause(trace, "EEXIST")["text"] == "$D is drwxr-xr-x root:root and already exists"


def test_a_mount_that_never_answers_is_not_asked(scene):
    scene.sh("test -e /dev/fuse; mkdir hung")
    scene.beside("server", """
        import ctypes
        options = f'fd={os.open("/dev/fuse", os.O_RDWR)},rootmode=40000,user_id=4242,group_id=4242'
        assert not ctypes.CDLL(None).mount(b'x', b'hung', b'fuse', 0, options.encode())""")
    # The kernel refuses a program with other ids than the server's without asking the server.
    trace = scene.trace("cat", "hung/f", "absent")
    assert trace.one(path="hung/f")["cause"]["text"].startswith("$D/hung is a FUSE mount of uid")
    assert trace.one(path="absent")["cause"]["text"] == "$D/absent does not exist"
