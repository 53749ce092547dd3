"""The strings of C++, Rust and Go, as several compilers describe and pass them."""
import os
import shutil
import subprocess

import pytest

from support.probes import PROGRAMS, build_strings, check_cxx_strings, probe_each


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


@pytest.mark.parametrize("command", ["g++ -O2 -fno-ipa-sra -fno-ipa-cp", "clang++ -O0",
                                     "clang++ -O2", "clang++ -O0 -stdlib=libc++"])
def test_cxx(tmp_path, command):
    require(command.split()[0])
    if subprocess.run([*command.split(), "-E", "-xc++", "-include", "string", os.devnull],
                      capture_output=True).returncode:
        pytest.skip("its C++ library is not installed")
    check_cxx_strings(build_strings(tmp_path, *command.split()))


def test_optimised_rust(tmp_path):
    require("rustc")
    subprocess.run(["rustc", "-g", "-O", PROGRAMS / "strings.rs"], cwd=tmp_path, check=True)
    trace = probe_each(tmp_path / "strings", "strings::greet name n", "strings::keep owned:string")
    assert [e["args"] for e in trace.events] == [{"name": "alice", "n": 7}, {"owned": "owned text"}]


def test_go(tmp_path):
    require("go")
    (tmp_path / "main.go").write_text("""package main
//go:noinline
func greet(name string) int { println(name); return len(name) }
func main() { greet("alice and bob"[:5]) }
""")
    subprocess.run(["go", "build", "-o", "app", "main.go"], cwd=tmp_path, check=True)
    trace = probe_each(tmp_path / "app", "main.* name")
    assert [(e["name"], e["args"]) for e in trace.events] == [
        ("probe/main_greet", {"name": "alice"})]
