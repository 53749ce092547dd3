"""Asks clang what a set of headers defines, and what constant expressions come to."""
import re
import subprocess
import tempfile
from pathlib import Path

ABIS = ("x86_64", "i386", "aarch64")
# Some of the kernel's headers include these, but need no more than unexported.h declares.
LIBC_STUBS = ("sys/socket.h", "sys/time.h", "sys/types.h", "sys/ioctl.h", "string.h", "time.h",
              "unistd.h", "stdlib.h", "netinet/in.h")
ENUM = re.compile(r"\benum\s*(\w*)\s*\{([^{}]*)\}")


class Headers:
    """Values are asked for twice: value() notes an expression, and knows it after evaluate()."""

    def __init__(self, prelude, flags, names=None):
        self.prelude, self.flags = prelude, flags
        self.values, self.wanted = {}, {}
        self.names = self.list_names() if names is None else names

    def clang(self, text, *options):
        return subprocess.run(["clang", "-xc", "-w", "-ferror-limit=0", "-fno-spell-checking",
                               "-Wno-implicit-function-declaration", *self.flags, *options, "-"],
                              input=text, capture_output=True, text=True)

    def list_names(self):
        """Maps each macro and enumerator, in order, to its header, enum and definition."""
        result = self.clang(self.prelude, "-E", "-dD")
        if result.returncode:
            raise SystemExit(result.stderr)
        names = {}
        parts = re.split(r'(?m)^# \d+ "(.*)".*$', result.stdout)
        for header, text in zip(parts[1::2], parts[2::2]):
            found = [(m.start(), m[1], "", m[2])
                     for m in re.finditer(r"(?m)^#define (\w+) +(\S.*)", text)]
            for enum in ENUM.finditer(text):
                body = re.sub(r"(?m)^#.*", lambda m: " " * len(m[0]), enum[2])
                found += [(enum.start(2) + m.start(1), m[1], enum[1], "")
                          for m in re.finditer(r"(?:^|,)\s*([A-Za-z_]\w*)", body)]
            for _, name, tag, definition in sorted(found):
                names.setdefault(name, (header, tag, definition))
        # An enum that a line marker interrupts is in no part.
        for enum in ENUM.finditer(re.sub(r"(?m)^#.*", "", result.stdout)):
            for name in re.findall(r"(?:^|,)\s*([A-Za-z_]\w*)", enum[2]):
                header, _, definition = names.get(name, ("", "", ""))
                names[name] = header, enum[1], definition
        return names

    def value(self, expression):
        """None if it is no constant here."""
        self.wanted[expression] = True
        return self.values.get(expression)

    def evaluate(self):
        def program(lines):
            return self.prelude + '#line 1 "asked"\n' + "\n".join(lines) + "\n"

        expressions = list(self.wanted)
        lines = [f"const long long v{index} = (long long)({expression});"
                 for index, expression in enumerate(expressions)]
        errors = self.clang(program(lines), "-fsyntax-only").stderr
        for line in re.findall(r"(?m)^asked:(\d+):\d+: error", errors):
            lines[int(line) - 1] = ""
        result = self.clang(program(lines), "-S", "-emit-llvm", "-o", "-")
        if result.returncode:
            raise SystemExit(result.stderr)
        for index, value in re.findall(r"(?m)^@v(\d+) = .*? i64 (-?\d+),", result.stdout):
            self.values[expressions[int(index)]] = int(value)


class KernelHeaders(Headers):
    """Those below @root, laid out as in Debian's linux-libc-dev. Any that is absent is left out."""

    def __init__(self, root, abi, includes, unexported):
        self.stubs = tempfile.TemporaryDirectory()
        for name in LIBC_STUBS:
            stub = Path(self.stubs.name, name)
            stub.parent.mkdir(exist_ok=True)
            stub.touch()
        include = Path(root, "usr/include")
        machine = "x86_64" if abi == "i386" else abi
        prelude = f'#include "{unexported}"\n' + "".join(
            f"#if __has_include(<{name}>)\n#include <{name}>\n#endif\n" for name in includes)
        super().__init__(prelude, [f"--target={abi}-linux-gnu", "-ffreestanding", "-nostdlibinc",
                                   f"-I{self.stubs.name}", f"-I{include}/{machine}-linux-gnu",
                                   f"-I{include}"])


def libc_headers(includes):
    """For the constants that the kernel does not export. They are the same in all our ABIs."""
    return Headers("".join(f"#include <{name}>\n" for name in includes), ["-D_GNU_SOURCE"])


def as_unsigned(value):
    """A negative int has 32 bits, as in a register that the kernel reads as an int."""
    return value & (0xffffffff if -1 << 31 <= value < 0 else 0xffffffffffffffff)
