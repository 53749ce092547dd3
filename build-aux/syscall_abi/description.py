"""Reads the *.abi files. docs/syscall-arguments.md describes their language."""
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
FOLDER = TOP / "src/sources/syscalls/abi"
CATALOG = TOP / "src/sources/syscalls/catalog"
UNEXPORTED = FOLDER / "unexported.h"


@dataclass
class Statement:
    """KIND NAME WORD... OPTION=VALUE... : ITEM..."""
    place: str
    kind: str
    name: str
    words: list
    options: dict
    items: list


def read_statements():
    statements = []
    for file in sorted(FOLDER.glob("*.abi")):
        text = re.sub(r"(?m)^\s*#.*", "", file.read_text())
        for match in re.finditer(r"(?m)^\S.*(?:\n[ \t].*)*", text):
            head, *items = re.split(r"\s:\s", match[0], maxsplit=1)
            kind, name, *words = head.split()
            statements.append(Statement(
                f"{file.name}: {kind} {name}", kind, name, [w for w in words if "=" not in w],
                dict(w.split("=") for w in words if "=" in w), "".join(items).split()))
    return statements


def includes(statements, kind):
    return [name for s in statements if s.kind == kind for name in (s.name, *s.words)]


def types_of_calls():
    """The types that the catalog's signatures name."""
    text = "".join(file.read_text() for file in sorted(CATALOG.glob("*.def")))
    return sorted({word for signature in re.findall(r'"(.*?)"', text)
                   for word in re.findall(r"\b[a-z]\w*:(\S+)", signature)})


def digest():
    """Tells whether the tables were made from these descriptions."""
    files = [*sorted(FOLDER.glob("*.abi")), UNEXPORTED]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
