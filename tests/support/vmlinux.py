"""A stand-in for the running kernel's debug information."""
import struct
from pathlib import Path

from .symbols import tool


def kernel_address(name):
    return int(tool("grep", "-m1", f" {name}$", "/proc/kallsyms").split()[0], 16)


def kernel_build_id():
    notes = Path("/sys/kernel/notes").read_bytes()
    start = notes.index(struct.pack("III4s", 4, 20, 3, b"GNU")) + 16
    return notes[start:start + 20].hex()


def fake_vmlinux(directory, function, path, code="nop\n" * 64):
    """Linked at another base. The code stands for the function, from line 3 of kernel.s on."""
    offset = kernel_address(function) - kernel_address("_stext")
    (directory / "kernel.s").write_text(f".text\n.skip {offset}\n{code}")
    tool("as", "-g", directory / "kernel.s", "-o", directory / "kernel.o")
    tool("ld", "-e0", f"--build-id=0x{kernel_build_id()}", directory / "kernel.o", "-o", path)
    return path
