"""A run spares its inputs, and the outputs of earlier runs until it has started."""
import shutil
import subprocess

import pytest

from support import ttop
from support.stage import STAGE

OLD = "what an earlier run wrote\n" * 100
RECORDING = ttop.SOURCE / "tests/recordings/version-1.ttop"


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize("args, cause", [
    (["-w", "old", "-o", "new", "--", "no-such-command"], "no-such-command"),
    (["-o", "old", "-w", "new", "--", "./not-a-program"], "not-a-program"),
    (["trace", "-o", "old", "-w", "missing/new", "true"], "missing/new"),
    (["trace", "-w", "old", "--rotate", "16K,2", "--filter", "pth=x", "true"], "pth"),
    (["-o", "old", "-r", "not-a-program"], "not-a-program"),
    (["faults", "-w", "old", "-p", "4194303"], "4194303"),
    (["probe", "-o", "old", "-x", STAGE, "-e", "no_such_function", "true"], "no_such_function"),
    (["probe", "-o", "old", "-x", STAGE, "-V", "no_such_function"], "no_such_function"),
    (["stat", "record", "--", "no-such-command"], "no-such-command"),
    (["stat", "record", "-o", "old", "--", "no-such-command"], "no-such-command"),
])
def test_a_run_that_does_not_start_changes_no_file(tmp_path, args, cause):
    for name in ["old", "perf.data", "perf.data.old"]:
        (tmp_path / name).write_text(name + OLD)
    (tmp_path / "not-a-program").write_text("#!/no/such/interpreter\n")
    (tmp_path / "not-a-program").chmod(0o755)
    before = contents(tmp_path)
    result = ttop.run(*args, status=None, cwd=tmp_path)
    assert result.returncode != 0 and cause in result.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("args", [[], ["--folded"], ["--filter", "path=/nothing"]])
def test_a_run_that_starts_replaces_the_whole_output(tmp_path, args):
    old = tmp_path / "old"
    old.write_text(OLD * 100)
    ttop.run("-r", RECORDING, "-o", old, *args)
    assert old.read_text() == ttop.run("-r", RECORDING, *args).stdout


@pytest.mark.parametrize("line", [
    "-r r.1 -w r --rotate 16K,4",
    "-r r.1 -o link",
    "-r - -w r.1 <r.1",
    "-r r.1 >>r.1",
    "-o new -w ./new -- true",
    "-o new.3 -w new --rotate 16K,4 -- true",
    "-o app -- ./app",
    "probe -o set --file set true",
    "probe -w app -x app -e main true",
    "probe -o app -e ./app:main true",
    "probe -o app -x app -F '*'",
    "probe -o app --vmlinux app -e vfs_read true",
    "stat record -r perf.data.old",
    "stat report -o perf.data",
])
def test_no_output_is_an_input_or_another_output(tmp_path, line):
    ttop.run("stat", "record", "true", cwd=tmp_path)
    shutil.copy(RECORDING, tmp_path / "r.1")
    shutil.copy(RECORDING, tmp_path / "perf.data.old")
    shutil.copy(STAGE, tmp_path / "app")
    (tmp_path / "link").symlink_to("r.1")
    (tmp_path / "set").write_text("ttop-probe-set 1\n./app:main\n")
    before = contents(tmp_path)
    result = subprocess.run(["sh", "-c", f'"$0" {line}', ttop.TTOP], cwd=tmp_path, text=True,
                            capture_output=True, timeout=ttop.PATIENCE)
    assert result.returncode == 2 and "named twice" in result.stderr, result.stderr
    assert contents(tmp_path) == before


def test_a_device_can_take_both_outputs():
    ttop.run("-r", RECORDING, "-o", "/dev/null", "-w", "/dev/null")
