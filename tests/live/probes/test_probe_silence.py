"""A uprobe that cannot fire says why, and one that could do harm is moved or switched off."""
import os
import shutil
from pathlib import Path

from support import ttop
from support.probes import CALLS, Server, compile_c
from support.symbols import x86_only


def test_a_target_that_runs_an_older_file(tmp_path, spawn, background):
    program = shutil.copy(CALLS, tmp_path / "server")
    server = Server(spawn, program)
    os.rename(shutil.copy(CALLS, tmp_path / "new"), program)
    advice = ttop.trace("probe", "-p", server.pid, "-x", program, "-e", "handle", "true").stderr
    assert "the target runs another file" in advice
    run = background("probe", "-p", server.pid, "-x", advice.split("-x ")[1].split()[0],
                     "-e", "handle")
    server.do("handle", 2)
    server.end()
    assert len(run.finish().events) == 2


def test_a_file_that_the_target_never_maps(tmp_path, spawn):
    other = shutil.copy(CALLS, tmp_path / "other")
    probe = ["probe", "-x", other, "-e", "handle index if index < 0", "-e", "many"]
    assert ttop.trace(*probe, "-p", Server(spawn).pid, "true").stderr.count("has not mapped") == 1
    assert ttop.trace(*probe, CALLS, "handle", 1).stderr.count(f"no probe in {other} fired") == 1
    assert "no probe" not in ttop.trace(*probe, other, "handle", 1).stderr


def test_a_file_that_changes_under_its_probes(tmp_path, spawn, background):
    replaced, rewritten = (shutil.copy(CALLS, tmp_path / name) for name in ("a", "b"))
    run = background("probe", "-p", Server(spawn).pid, "-e", f"a={replaced}:handle",
                     "-e", f"b={rewritten}:handle")
    os.rename(shutil.copy(CALLS, tmp_path / "new"), replaced)
    shutil.copy("/bin/true", rewritten)
    for notice in f"{replaced} has been replaced", f"probe/b is off: {rewritten} has been written":
        ttop.wait_until(lambda: notice in run.err.read_text(), notice)


def test_the_probed_file_is_not_held_open(tmp_path, spawn, background):
    program = shutil.copy(CALLS, tmp_path / "idle")
    run = background("probe", "-p", Server(spawn).pid, "-x", program, "--time", "handle index")
    fds = Path(f"/proc/{run.process.pid}/fd")
    assert str(program) not in [os.path.realpath(fd) for fd in fds.iterdir()]


@x86_only
def test_instructions_that_the_kernel_cannot_probe(tmp_path):
    program = compile_c(tmp_path, {"a.c": r"""
        __asm__("locked: lock incl (%rdi); ret\n"
                "vector: vpor 8(%rdi,%rsi), %xmm0, %xmm0; vpshufd $1, %xmm0, %xmm0\n after: ret");
        int main(void) { return 0; }"""})
    assert "lock prefix" in ttop.run("probe", "-n", "-x", program, "-e", "locked", status=2).stderr
    vector, after = (ttop.run("probe", "-n", "-x", program, "-e", f"x={name}").stdout
                     for name in ("vector", "after"))
    assert vector == after
