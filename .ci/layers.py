#!/usr/bin/python3
"""Fails on an include that points upward. Usage: layers.py ROOT [FILE...]"""
import os
import re
import sys
from pathlib import Path

LAYERS = [{"base", "arch"}, {"kernel", "debuginfo"}, {"process", "callchain"},
          {"event"}, {"aggregate"}, {"engine", "bpf"}, {"explain"}, {"sources", "formats"}, {"ui"},
          {"cli"}]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
CURSES = re.compile(r"(ncursesw?/.*|n?curses.*\.h|term\.h|panel\.h|menu\.h|form\.h)")


def layer_of(path):
    """The layer of a path below the root; None outside the product's code."""
    match path.parts:
        case ("ui", *_):
            return "ui"
        case ("src", "main.c"):
            return "cli"
        case ("src", name, *_) | ("include", "ttop", name, *_):
            return name
    return None


def resolve(root, path, quote, name):
    beside = Path(os.path.normpath(path.parent / name))
    if quote == '"' and (root / beside).exists():
        return beside
    return Path(os.path.normpath(f"include/{name}" if name.startswith("ttop/") else name))


def objection(root, path, quote, name):
    layer, target = layer_of(path), resolve(root, path, quote, name)
    other = layer_of(target)
    if other is None:
        if target.parts[0] == "tests":
            return "the product includes nothing from tests/"
        if layer != "ui" and CURSES.fullmatch(name):
            return "only ui/ includes curses"
    elif other not in RANKS:
        return f"{other} is in no layer"
    elif RANKS[other] > RANKS[layer]:
        return f"{layer} lies below {other}"
    elif layer == "ui" and target.parts[0] == "src":
        return "ui/ includes only include/ttop/ and its own headers"
    elif path.parts[0] == "include" and target.parts[0] != "include":
        return "a public header includes only public headers"
    return None


def complaints(root, path):
    if layer_of(path) not in RANKS:
        yield f"{path}: {layer_of(path)} is in no layer"
        return
    for number, line in enumerate((root / path).read_text().splitlines(), 1):
        include = INCLUDE.match(line)
        if include and (reason := objection(root, path, *include.groups())):
            yield f"{path}:{number}: {include[2]}: {reason}"


def main(root, *names):
    root = Path(root)
    paths = [Path(name) for name in names] or sorted(
        path.relative_to(root) for top in ("include", "src", "ui")
        for path in (root / top).rglob("*.[ch]"))
    found = [line for path in paths if layer_of(path) for line in complaints(root, path)]
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
