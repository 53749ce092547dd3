#!/usr/bin/python3
"""Fails on an include that points upward, and on a circle between modules.

Usage: layers.py ROOT [FILE...]

A module is a .c file with the headers that declare its symbols. It depends on the modules whose
symbols it uses and whose headers it includes. To include a header that several .c files share is to
depend on what that header includes, and on those of the files whose symbols are used.
"""
import os
import re
import sys
from collections import defaultdict, deque
from pathlib import Path

LAYERS = [{"base", "arch"}, {"kernel", "debuginfo"}, {"process", "callchain"}, {"event"},
          {"aggregate"}, {"engine", "bpf"}, {"explain"}, {"sources", "formats"}, {"ui"}, {"cli"}]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names}
# A list of words, from which each layer makes its own table.
SOURCE_LIST = Path("src/sources/sources.def")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')
CURSES = re.compile(r"(ncursesw?/.*|n?curses.*\.h|term\.h|panel\.h|menu\.h|form\.h)")
NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S)
DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\n|[^\n])*", re.M)
# Members and tags have name spaces of their own.
NAME = re.compile(r"(?:(?:\.|->|\b(?:struct|enum|union)\s)\s*\w+)|\b([A-Za-z_]\w*)")
TYPE = re.compile(r"(struct|enum|union)\s*\w*\s*")
ATTRIBUTE = re.compile(r"__attribute__\(\((?:[^()]|\([^()]*\))*\)\)")
DECLARATOR = re.compile(r"(\w+)\s*(?:[(\[=]|$)")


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
    if target == SOURCE_LIST:
        return None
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


def includes(root, path):
    for number, line in enumerate((root / path).read_text().splitlines(), 1):
        if include := INCLUDE.match(line):
            yield number, *include.groups()


def upward_includes(root, path):
    if layer_of(path) not in RANKS:
        yield f"{path}: {layer_of(path)} is in no layer"
        return
    for number, quote, name in includes(root, path):
        if reason := objection(root, path, quote, name):
            yield f"{path}:{number}: {name}: {reason}"


def statements(code):
    """The top-level statements without their bodies, each with whether it has one."""
    depth, text, has_body = 0, "", False
    for piece in re.split(r"([{};])", DIRECTIVE.sub("", code)):
        depth += (piece == "{") - (piece == "}")
        has_body |= piece == "{"
        if depth:
            continue
        if piece == ";" or (piece == "}" and text.rstrip().endswith(")")):
            yield text.strip(), has_body
            text, has_body = "", False
        elif piece != "}":
            text += piece


class Symbols:
    """The global names that a file defines, declares and uses."""

    def __init__(self, text):
        code = ATTRIBUTE.sub("", NOT_CODE.sub(" ", text))
        self.defined, self.declared, own = set(), set(), set()
        for statement, has_body in statements(code):
            name = DECLARATOR.search(statement)
            if not name or TYPE.fullmatch(statement):
                continue
            if re.match(r"(static|typedef)\b", statement):
                own.add(name[1])
            elif has_body or "=" in statement:
                self.defined.add(name[1])
            elif "(" in statement:
                self.declared.add(name[1])
            else:
                self.declared.update(re.findall(r"(\w+)\s*(?:[,\[]|$)", statement))
        self.used = set(NAME.findall(code)) - own - self.defined - self.declared


def dependencies(root, paths):
    """The module of each path, and for each module those that it needs, with a reason."""
    symbols = {path: Symbols((root / path).read_text()) for path in paths}
    definer = {name: path for path in paths if path.suffix == ".c"
               for name in symbols[path].defined - {"main"}}
    owners, modules, needs = {}, {}, defaultdict(dict)
    for path in paths:
        declared = symbols[path].declared if path.suffix == ".h" else set()
        owners[path] = {definer[name] for name in declared & definer.keys()}
        modules[path] = min(owners[path]) if len(owners[path]) == 1 else path
    for path in paths:
        found = [(definer[name], f"{path} uses {name}")
                 for name in sorted(symbols[path].used & definer.keys())]
        found += [(resolve(root, path, quote, name), f"{path} includes {name}")
                  for _, quote, name in includes(root, path)]
        for module in owners[path] | {modules[path]}:
            for other, reason in found:
                if other in modules and module not in owners[other] | {other}:
                    needs[module].setdefault(modules[other], reason)
    return modules, needs


def shortest_circle(needs, start):
    """The modules on the shortest way from start back to it; None if there is none."""
    ways, seen = deque([[start]]), {start}
    while ways:
        way = ways.popleft()
        for other in needs[way[-1]]:
            if other == start:
                return way
            if other not in seen:
                seen.add(other)
                ways.append(way + [other])
    return None


def circles(root, paths, chosen):
    modules, needs = dependencies(root, paths)
    starts = sorted({modules[path] for path in chosen if path in modules})
    shown = set()
    for way in sorted(filter(None, (shortest_circle(needs, start) for start in starts)), key=len):
        if way[0] in shown:
            continue
        shown.update(way)
        steps = zip(way, way[1:] + way[:1])
        yield f"{way[0]}: a circle: " + "; ".join(needs[one][other] for one, other in steps)


def main(root, *names):
    root = Path(root)
    paths = sorted(path.relative_to(root) for top in ("include", "src", "ui")
                   for path in (root / top).rglob("*.[ch]"))
    chosen = [path for path in map(Path, names or paths) if layer_of(path)]
    found = [line for path in chosen for line in upward_includes(root, path)]
    found += circles(root, paths, chosen)
    for line in found:
        print(line)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
