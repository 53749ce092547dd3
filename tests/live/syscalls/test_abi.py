"""The generated tables against their descriptions, the installed headers and the running kernel."""
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ttop
from support.syscalls import signatures

sys.path.insert(0, str(ttop.SOURCE / "build-aux/syscall_abi"))
import description  # noqa: E402
from headers import Headers, KernelHeaders, as_unsigned  # noqa: E402

pytestmark = pytest.mark.slow
needs_clang = pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
NATIVE = platform.machine()
BTF = Path("/sys/kernel/btf/vmlinux")


def table(name):
    return (description.FOLDER / "generated" / name).read_text()


def for_abi(text, abi):
    """One of the numbers in "{ NATIVE, I386, WIDE }"."""
    text = re.sub(r"ARCH\((\d+), (\d+)\)", r"\2" if abi == "aarch64" else r"\1", text)
    return int(text.split(",")[abi == "i386"])


def claims(abi):
    """Maps C expressions to the values that the tables allow them."""
    allowed = {}
    for only, prefix, name, value in re.findall(r"(?:ONLY_(\w+)\()?NAMED\((\w*), (\w+), (\w+)",
                                                table("constants.def")):
        if only in ("", "ARM64" if abi == "aarch64" else "X86"):
            allowed.setdefault(prefix + name, set()).add(int(value, 0))
    for tag, field, offsets, sizes in re.findall(
            r"MEMBER\((\w+ \w+), (\S+), .*? \{ (.*?) \}, \{ (.*?) \}", table("members.def")):
        allowed[f"__builtin_offsetof({tag}, {field})"] = {for_abi(offsets, abi)}
        allowed[f"sizeof((({tag} *)0)->{field})"] = {for_abi(sizes, abi)}
    numbers = (ttop.SOURCE / "src/arch/syscall_numbers.def").read_text()
    for name, *row in re.findall(r"SYSCALL\((\w+), (\S+), (\S+), (\S+)\)", numbers):
        allowed[f"__NR_{name}"] = {int(row[("x86_64", "i386", "aarch64").index(abi)])}
    return allowed


def is_earlier_request(value, current):
    """An ioctl's number holds the size of its structure, which can grow."""
    size = 0x3fff << 16
    return value >> 30 in (1, 2, 3) and value & ~size == current & ~size and value < current


def compare(headers, allowed):
    """Returns how many claims these headers can judge, and the ones that they contradict."""
    for expression in allowed:
        headers.value(expression)
    headers.evaluate()
    return len(headers.values), {expression: value for expression, value in headers.values.items()
                                 if as_unsigned(value) not in allowed[expression] and not (
                                     "IOC" in expression and
                                     is_earlier_request(value, max(allowed[expression])))}


def test_tables_were_made_from_these_descriptions():
    assert description.digest() in table("types.def"), "run build-aux/syscall_abi/update"


@needs_clang
@pytest.mark.parametrize("abi", [NATIVE, "i386"] if NATIVE == "x86_64" else [NATIVE])
def test_installed_headers_agree(abi):
    includes = description.includes(description.read_statements(), "include")
    judged, wrong = compare(KernelHeaders("/", abi, includes, description.UNEXPORTED), claims(abi))
    assert judged > 4000 and wrong == {}


@needs_clang
@pytest.mark.skipif(not BTF.exists() or not shutil.which("bpftool"), reason="needs BTF and bpftool")
def test_running_kernel_agrees(tmp_path):
    with open(tmp_path / "vmlinux.h", "w") as header:
        dump = subprocess.run(["bpftool", "btf", "dump", "file", BTF, "format", "c"], stdout=header)
    if dump.returncode and b" v5." in subprocess.check_output(["bpftool", "version"]):
        pytest.skip("this bpftool is too old for the kernel's BTF")
    dump.check_returncode()
    kernel = Headers(f'#include "{header.name}"\n',
                     ["-DBPF_NO_PRESERVE_ACCESS_INDEX", "-fms-extensions"], names={})
    judged, wrong = compare(kernel, claims(NATIVE))
    wrong.pop("SOCK_DESTROY", None)  # also the name of an unrelated flag within the kernel
    assert judged > 1000 and wrong == {}


def kernel_signatures():
    """From tracefs, mounted where nobody else sees it."""
    text = subprocess.run(["unshare", "-m", "sh", "-c", "mount -t tracefs none /sys/kernel/tracing;"
                           "cat /sys/kernel/tracing/events/syscalls/sys_enter_*/format"],
                          capture_output=True, text=True).stdout
    for event in text.split("name: sys_enter_")[1:]:
        fields = re.findall(r"field:(?!__data_loc)(.*) \w+;", event.split("__syscall_nr;")[1])
        yield event.split()[0], [kind.removeprefix("const ") for kind in fields]


def test_every_call_of_the_running_kernel_has_its_arguments_at_their_width():
    # These events are named otherwise than their calls.
    renamed = {"newfstat": "fstat", "newlstat": "lstat", "newstat": "stat", "newuname": "uname",
               "sendfile64": "sendfile", "umount": "umount2", "sysctl": "_sysctl",
               "fadvise64_64": "fadvise64"}
    ours, theirs = signatures(), dict(kernel_signatures())
    if not theirs:
        pytest.skip("this kernel has no events for syscalls")
    narrow = re.compile(r"(unsigned )?int|unsigned|(__)?[us]32|(p|u|g|q|clock)id_t|key_t|umode_t")
    wrong = []
    for event, kinds in theirs.items():
        types = list(ours[renamed.get(event, event)].values())
        if len(types) < len(kinds):
            wrong.append((event, kinds))
        wrong += [(event, kind, name) for kind, name in zip(kinds, types)
                  if narrow.fullmatch(kind) and name in ("hex", "size", "long", "pointer")]
    assert wrong == []
