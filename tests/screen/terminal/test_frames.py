"""What the inspector shows of the selected frame: its source, its package, its debug file."""
import os
import re
import shutil

import pytest

from support import ttop
from support.stage import PublicDirectory
from support.symbols import build_chain, build_id, debuginfod, split, tool
from support.syscalls import needs_bpf, needs_paths_of_stat

USER = ["setpriv", "--reuid=4242", "--regid=4242", "--groups=4243"]
ABSENT = ["--filter", "path~/absent/*"]
REFUSED = "The process's user may not read this file."


@pytest.fixture
def public():
    with PublicDirectory() as path:
        yield path


def build_naming(program, source, *flags):
    """A program that claims to fail in line 2 of `source`, once it has read a line."""
    text = (f'#include <fcntl.h>\n#include <stdio.h>\n#line 1 "{source}"\n'
            'int main(void) { puts("ready"); fflush(stdout); getchar();\n'
            'int fd = open("/absent/named", 0);\nreturn getchar() == fd; }\n')
    tool("gcc", "-g", *flags, "-xc", "-", "-o", program, input=text.encode())
    return program


def inspect(terminal, process=None):
    if process:
        process.stdout.readline()
        terminal.start("-p", process.pid, *ABSENT)
        process.stdin.write(b"\n")
    terminal.wait_for("name: /absent/")
    terminal.keys("Enter")
    terminal.wait_for("Callchain")


def secret(path, owner=0, group=0, mode=0o600):
    path.write_text("first\nsecret\x1b[2Jword\nthird\n")
    os.chown(path, owner, group)
    path.chmod(mode)
    return path


@pytest.mark.parametrize("owner, group, mode, shown", [
    (0, 0, 0o640, False), (4242, 0, 0o600, True), (0, 4243, 0o640, True)])
def test_source_is_read_as_the_targets_user(terminal, spawn, public, owner, group, mode, shown):
    source = secret(public / "source.c", owner, group, mode)
    inspect(terminal, spawn(*USER, build_naming(public / "app", source)))
    screen = terminal.wait_for(re.compile(r"2 secret\S+\[2Jword") if shown else REFUSED)
    assert ("secret" in screen) == shown and str(source) in screen


def test_a_process_that_is_gone_keeps_its_user(terminal, public):
    (public / "link.c").symlink_to(secret(public / "source.c"))
    program = build_naming(public / "app", public / "link.c")
    terminal.start(*ABSENT, "--", *USER, "sh", "-c", f"{program} </dev/null; exit")
    inspect(terminal)
    assert "secret" not in terminal.wait_for(REFUSED)


@pytest.mark.parametrize("mode, expected", [(0o600, "only files that every user may read"),
                                            (0o644, "2 secret")])
def test_a_recording_of_root_shows_only_public_files(terminal, public, mode, expected):
    program = build_naming(public / "app", secret(public / "source.c", mode=mode))
    ttop.run("trace", "-g", "-w", public / "recording", program, status=None)
    terminal.start("-r", public / "recording", *ABSENT)
    inspect(terminal)
    assert ("secret" in terminal.wait_for(expected)) == (mode == 0o644)


def test_source_comes_from_the_targets_root(terminal, spawn, public):
    """The same path leads to another file outside."""
    root, source = public / "root", secret(public / "source.c")
    inside = root / source.relative_to("/")
    inside.parent.mkdir(parents=True)
    inside.write_text("first\ninside the root\n")
    process = spawn("chroot", root, "/" + build_naming(root / "app", source, "-static").name)
    inspect(terminal, process)
    terminal.wait_for("2 inside the root")


def test_a_process_that_is_gone_with_its_root_shows_nothing_outside(terminal, spawn, public):
    (public / "root").mkdir()
    build_naming(public / "root/app", secret(public / "source.c"), "-static")
    shell = spawn("sh", "-c", f"echo; read _; chroot {public}/root /app; read _")
    shell.stdout.readline()
    terminal.start("-p", shell.pid, *ABSENT)
    shell.stdin.write(b"\n")
    shell.stdout.readline()
    shell.stdin.write(b"\n")
    terminal.wait_for("main source.c:2")
    shell.communicate(b"\n\n")
    inspect(terminal)
    ttop.wait_until(lambda: b"ttop-job" not in tool("ps", "-Lo", "comm", terminal.pid))
    terminal.keys("?")
    terminal.wait_for("Move down")
    terminal.keys("Escape")
    assert "secret" not in terminal.wait_for("Callchain")


@needs_bpf
def test_the_source_of_a_python_script(terminal, spawn, public):
    (public / "app.py").write_text("import pathlib\nprint(flush=True), input()\n"
                                   "pathlib.Path('/absent/python').exists()  # own\ninput()\n")
    inspect(terminal, spawn(*USER, "/usr/bin/python3", "app.py", cwd=public))
    terminal.wait_for(re.compile(r"(?s)app\.py .* 3 pathlib.Path.*# own"))


@pytest.mark.slow
@needs_paths_of_stat
def test_the_source_of_a_java_class_beside_its_classes(terminal, spawn, tmp_path):
    source = tmp_path / "shop/src/main/java/com/shop/Main.java"
    source.parent.mkdir(parents=True)
    source.write_text("""package com.shop;
public class Main { public static void main(String[] words) throws Exception {
    System.out.println(); System.in.read();
    new java.io.File("/absent/java").exists(); // own
    System.in.read(); } }""")
    (tmp_path / "shop/Main.java").write_text("package other;\n\n\n// namesake\n")
    tool("javac", "-J-XX:TieredStopAtLevel=1", "-d", tmp_path / "shop/target/classes", source)
    inspect(terminal, spawn("java", "-XX:-UsePerfData", "-cp", "absent.jar:shop/target/classes",
                            "com.shop.Main", cwd=tmp_path))
    terminal.wait_for(re.compile(r" 4 +new java.io.File.*// own"))


@pytest.mark.parametrize("database, text, advice", [
    ("var/lib/dpkg/info/tool:amd64.list", "/.\n/usr/bin/app\n", "apt install tool-dbgsym"),
    ("lib/apk/db/installed", "P:other\nF:sbin\nR:app\n\nP:tool\no:kit\nF:bin\nR:app\n",
     "apk add kit-dbg"),
    ("var/lib/rpm/rpmdb.sqlite", "", "dnf debuginfo-install $(rpm -qf /bin/app)")])
def test_the_package_in_a_container(terminal, spawn, tmp_path, database, text, advice):
    for path in tmp_path / "bin/app", tmp_path / database:
        path.parent.mkdir(parents=True)
    (tmp_path / database).write_text(text)
    build_naming(tmp_path / "bin/app", "app.c", "-static", "-s")
    inspect(terminal, spawn("chroot", tmp_path, "/bin/app"))
    terminal.wait_for(advice)


def test_the_package_of_an_installed_program(terminal):
    package = tool("dpkg", "-S", "*/bin/cat").decode().split(":")[0]
    terminal.start(*ABSENT, "--", "cat", "/absent/file", env={"DEBUGINFOD_URLS": ""})
    inspect(terminal)
    screen = terminal.wait_for(re.compile(rf"package +{package}\n.*apt install {package}-dbgsym"))
    assert "cat has no debug information" in screen
    terminal.keys("D")
    terminal.wait_for("no server to ask")


def test_the_key_reads_a_debug_file_that_was_installed_meanwhile(terminal, spawn, tmp_path):
    program = build_naming(tmp_path / "app", "app.c", "-static")
    split(program, tmp_path / "withheld", link=False)
    process = spawn("chroot", tmp_path, "/app")
    process.stdout.readline()
    terminal.start("-p", process.pid, *ABSENT, env={"DEBUGINFOD_URLS": ""})
    process.stdin.write(b"\n")
    inspect(terminal)
    terminal.wait_for("app has no debug information")
    name = build_id(program)
    directory = tmp_path / "usr/lib/debug/.build-id" / name[:2]
    directory.mkdir(parents=True)
    (tmp_path / "withheld").rename(directory / f"{name[2:]}.debug")
    terminal.keys("D")
    terminal.wait_for(re.compile(r"main +app\.c:2"))


def test_the_key_fetches_names_for_past_and_later_events(terminal, tmp_path):
    program = build_chain(tmp_path / "chain")
    tool("dwz", "-m", tmp_path / "common", "-M", "/absent/dwz", program,
         shutil.copy(program, tmp_path / "twin"))
    split(program, tmp_path / "served", link=False)
    with debuginfod(tmp_path / "cache", tmp_path / "served", tmp_path / "common") as server:
        terminal.start("--filter", "path=/absent/chain", "--", program, "open", "wait", "recurse",
                       2, env=server.env)
        terminal.wait_for("chain+0x")
        terminal.keys("v")
        terminal.wait_for(re.compile(r"COUNT.*\n.*chain\+0x"))
        terminal.keys("V")
        inspect(terminal)
        terminal.wait_for(f"fetches them from {server.env['DEBUGINFOD_URLS']}")
        assert server.asked == []
        terminal.keys("D")
        terminal.wait_for("asking for the debug file")
        terminal.keys("?")
        terminal.wait_for("Move down")
        terminal.keys("Escape")
        server.gate.set()
        terminal.wait_for("middle (inlined)")
        terminal.wait_for("LINE inner")
        assert server.asked == [f"/buildid/{build_id(tmp_path / name)}/debuginfo"
                                for name in ("served", "common")]
    terminal.keys("Escape", "o")
    terminal.wait_for("ready")
    terminal.keys("Enter")
    terminal.wait_for("any key returns")
    terminal.keys("Enter")
    terminal.wait_for("2 match")
    terminal.keys("v")
    terminal.wait_for(re.compile(r"COUNT.*\n +2 .*inner chain\.c"))
    terminal.keys("v")
    terminal.wait_for("recurse")
