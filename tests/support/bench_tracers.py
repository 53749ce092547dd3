"""The tracers that benchmarks compare, and the work that they trace."""
import ctypes
import functools
import os
import platform
import re
import sys

from support import ttop
from support.bench import Skip, measure, require

LOAD = ttop.workload("syscalls/load")
TRACEFS = "/sys/kernel/tracing"
CLONE_NEWNS = 0x20000


@functools.cache
def provide_tracefs():
    """The peers need it mounted. The mount is this process's own."""
    if not os.path.exists(f"{TRACEFS}/events"):
        if ctypes.CDLL(None).unshare(CLONE_NEWNS):
            raise Skip("tracefs is not mounted")
        measure("mount", "--make-rprivate", "/")
        measure("mount", "-t", "tracefs", "tracefs", TRACEFS)


def call_ns(result):
    return float(re.search(r"^ns (\S+)", result.stdout, re.M)[1])


def build_bare(bench):
    source = ttop.SOURCE / "tests" / "bench" / "bare"
    require("clang")
    measure("clang", "-target", "bpf", "-O2", "-g",
            f"-I/usr/include/{platform.machine()}-linux-gnu",
            "-c", source / "bare.bpf.c", "-o", bench.directory / "bare.o")
    measure("cc", source / "bare.c", "-lbpf", "-o", bench.directory / "bare")
    return bench.directory / "bare", bench.directory / "bare.o"


def c_build_script(bench, files):
    """Compiles ttop's smallest files, which makes about 15 failures for each millisecond of CPU."""
    sources = sorted((ttop.SOURCE / "src" / "base").glob("*.c"))
    rules = [f"unit{number}:\n\tcc -O2 -D_GNU_SOURCE -I{ttop.SOURCE}/include -S "
             f"{sources[number % len(sources)]} -o $@.s\n" for number in range(files)]
    targets = " ".join(f"unit{number}" for number in range(files))
    makefile = bench.directory / f"Makefile.{files}"
    makefile.write_text(f"all: {targets}\n" + "".join(rules))
    return (f"rm -f {bench.directory}/*.s; "
            f"make -s -C {bench.directory} -f {makefile} -j{os.cpu_count()}")


def python_start_script(starts):
    return f"for i in $(seq {starts}); do {sys.executable} -c 'import json'; done"
