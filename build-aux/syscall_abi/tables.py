"""Makes the C tables of argument types; decode/types.h has the structures that they fill."""
import re

from constants import Constants

POINTER = re.compile(r"(\w+)\((.+?)(?:([\[{])([^\[\]{}]+)[\]}])?\)(\?)?")
ARRAY = re.compile(r"(\w+)\[(\d+)\]")
MEMBER = re.compile(r"([-?+>^]*)(\w+)(?:=([\w.\[\]]+)(\+)?)?(?:%(\w+))?(?::(.+))?")
SELECTOR = re.compile(r"(?:arg(\d)|(self|key0|key1))(?:>>(\d+))?(?:&(\w+))?")
MEMBER_FLAGS = {"-": "HIDDEN", "?": "UNLESS_ZERO", "+": "DETAIL", ">": "WRITTEN", "^": "KEY"}
SENDS_ENTRY = "inout", "consumed"
WORD_SIZES = 8, 4, 4, 8


def by_layout(numbers):
    """From the numbers of x86-64, i386, wide i386 and arm64."""
    x86, narrow, wide, arm = (number or 0 for number in numbers)
    return f"{{ {x86 if x86 == arm else f'ARCH({x86}, {arm})'}, {narrow}, {wide} }}"


def only_on(machine, text):
    return f"ONLY_{machine}({text})" if machine else text + ","


def wrap(head, entries):
    lines = [head]
    for entry in entries:
        if len(lines) == 1 or len(lines[-1]) + len(entry) > 91:
            lines.append("\t" + entry)
        else:
            lines[-1] += " " + entry
    return "\n".join(lines) + "\n\t{ 0 } };\n"


def identifier(name):
    marks = {"*": "at_", "{": "_sized_", "?": "_or_none"}
    return re.sub(r"\W+", "_", "".join(marks.get(c, c) for c in name)).strip("_")


class Tables:
    def __init__(self, statements, kernels, libc):
        self.kernels, self.constants = kernels, Constants(kernels, libc)
        self.statements = {}
        self.problems, self.place = [], ""
        self.types, self.sets, self.lists = {}, [], []
        for statement in statements:
            name = statement.name.split("=")[0]
            if statement.kind not in ("include", "libc") and \
                    self.statements.setdefault(name, statement) is not statement:
                self.problems.append(f"{statement.place}: the name is taken")

    def complain(self, text):
        self.problems.append(f"{self.place}: {text}")

    def add(self, name):
        """Returns the fields of the type with this name or expression."""
        if name not in self.types:
            statement, outer = self.statements.get(name), self.place
            self.place = statement.place if statement else outer
            if statement:
                fields = getattr(self, "add_" + statement.kind)(name, statement)
                fields["flags"] = fields["flags"] | set(
                    filter(None, statement.options.get("flags", "").split(",")))
            else:
                fields = self.add_expression(name)
            self.types[name], self.place = fields, outer
        return self.types[name]

    def refer(self, name):
        self.add(name)
        return f"T({identifier(name)})"

    def add_expression(self, name, offsets=None, own=None):
        if pointer := POINTER.fullmatch(name):
            return self.add_pointer(name, *pointer.groups(), offsets, own)
        if array := ARRAY.fullmatch(name):
            return {"decoder": "DECODER_array", "flags": set(), "target": self.refer(array[1]),
                    "count": array[2]}
        self.complain(f"there is no type {name}")
        return {"flags": set()}

    def add_pointer(self, name, direction, target, bracket, count, optional, offsets, own):
        inner = self.statements.get(target)
        if inner and inner.kind == "choice":
            # What is copied depends on the case, so each gets a pointer of its own.
            return self.add_choice(identifier(name), inner, lambda case: (
                f"{direction}({case})" if not bracket else
                f"{direction}({case}{bracket}{count}{']' if bracket == '[' else '}'})"))
        flags = {"varies"} | (self.add(target)["flags"] & {"overwritten", "address"})
        flags |= {"overwritten"} if direction in SENDS_ENTRY else set()
        flags |= {"optional"} if optional else set()
        fields = {"decoder": "DECODER_pointer", "flags": flags, "capture": "CAPTURE_BY_RULE",
                  "direction": "DIRECTION_" + direction.upper(), "target": self.refer(target),
                  "size": by_layout(WORD_SIZES)}
        if not count:
            return fields
        *modes, source = count.replace("*", "pointed,").split(",")
        modes += ["in_bytes", "single"] if bracket == "{" else []
        if source.isdigit():
            fields["count"] = source
        elif match := re.fullmatch(r"arg(\d)", source):
            modes.append("argument")
            fields["count_at"] = by_layout([int(match[1])] * 4)
        elif source == "next":
            modes.append("next")
        elif offsets and source in offsets:
            modes.append("member")
            fields["count_at"] = by_layout((a or 0) - (b or 0)
                                           for a, b in zip(offsets[source][0], own))
            fields["count_size"] = by_layout(offsets[source][1])
        else:
            self.complain(f"nothing is called {source}")
        if modes:
            fields["count_flags"] = " | ".join("COUNT_" + mode.upper() for mode in modes)
        return fields

    def add_alias(self, name, statement):
        fields = dict(self.add(statement.items[0]))
        if "steady" in statement.words:
            fields["flags"] = fields["flags"] - {"varies"}
        return fields

    def add_number(self, name, statement):
        sizes = [int(size) for size in statement.words[1].split(",")] * 3
        fields = {"decoder": "DECODER_" + statement.words[0], "flags": set(),
                  "size": by_layout([*sizes[:3], sizes[0]])}
        if "set" in statement.options:
            fields["target"] = self.refer(statement.options["set"])
        if "capture" in statement.options:
            fields["capture"] = "CAPTURE_" + statement.options["capture"].upper()
        return fields

    def add_bytes(self, name, statement):
        fields = {"decoder": "DECODER_" + statement.words[0], "flags": {"bytes"},
                  "most": statement.options.get("most", 0)}
        if "header" in statement.options:
            fields["size"] = by_layout(WORD_SIZES)
        return fields

    def add_flags(self, name, statement, mask=0):
        prefixes = statement.words[0].replace("-", "").split(",")
        mask = int(statement.options.get("choice", str(mask)), 0)
        entries = []
        for prefix, short, value, field, machine in self.constants.list(
                prefixes, statement.items, mask, self.complain):
            words = [short, hex(value), *([hex(field)] if field else [])]
            entries.append(only_on(machine, f"GIVEN({', '.join(words)})" if prefix is None else
                                   f"NAMED({', '.join([prefix, *words])})"))
        self.sets.append(wrap(f"CONSTANTS({name}) = {{", entries))
        size = int(statement.options.get("size", 4))
        return {"decoder": "DECODER_constants", "flags": {"pure"}, "size": by_layout([size] * 4),
                "constants": f"{name}_constants", "mask": hex(mask)}

    def add_enum(self, name, statement):
        return self.add_flags(name, statement, 0xffffffff)

    def add_choice(self, name, statement, wrap_case=lambda case: case):
        argument, other, shift, mask = SELECTOR.fullmatch(statement.words[0]).groups()
        prefixes = statement.words[1].replace("-", "").split(",")
        fields = {"decoder": "DECODER_choice", "capture": "CAPTURE_BY_RULE", "flags": set(),
                  "selector": argument or "SELECT_" + other.upper(), "shift": shift or 0,
                  "mask": mask or "0xffffffff", "cases": f"{name}_cases",
                  "size": by_layout(WORD_SIZES)}
        entries = []
        for item in statement.items:
            keys, case = item.split("=")
            case = wrap_case(case)
            fields["flags"] |= self.add(case)["flags"] & {"varies", "optional"}
            if keys == "*":
                fields["target"] = self.refer(case)
                continue
            names = [f"N={key}" if key[0].isdigit() else key for key in keys.split(",")]
            entries += [only_on(machine, f"CASE({value:#x}, {identifier(case)})")
                        for _, _, value, _, machine
                        in self.constants.list(prefixes, names, 0xffffffff, self.complain)]
        if "target" not in fields:
            self.complain("a choice needs a case *")
        self.lists.append(wrap(f"CASES({name}) = {{", entries))
        return fields

    def measure(self, tags, pattern):
        """For x86-64, i386, wide i386 and arm64."""
        x86, i386, arm = self.kernels
        return [headers.value(pattern.replace("TAG", tag))
                for headers, tag in zip((x86, i386, i386, arm), tags)]

    def add_struct(self, name, statement):
        tag = statement.name.split("=")[-1]
        tags = [tag, tag, statement.options.get("wide", tag), tag]
        tags = [f"{statement.kind} {tag}" for tag in tags]
        prefix = statement.words[0].replace("-", "")
        members = []
        for item in statement.items:
            marks, member, path, follows, valid, kind = MEMBER.fullmatch(item).groups()
            path = path or prefix + member
            offsets = self.measure(tags, f"__builtin_offsetof(TAG, {path})")
            sizes = self.measure(tags, f"sizeof(((TAG *)0)->{path})")
            if follows:
                offsets = [offset and offset + size for offset, size in zip(offsets, sizes)]
            if not kind:
                signs = self.measure(tags, f"(__typeof__(((TAG *)0)->{path}))-1 < 0")
                kind = "int" if signs[0] else "uint"
            if sizes[0] is None:
                self.complain(f"{tags[0]} has no {path}")
            origin = "," if follows else f"{tags[0]}, {path}"
            members.append((marks, member, kind, offsets, sizes, valid, origin))
        return self.add_members(name, statement, members, self.measure(tags, "sizeof(TAG)"))

    add_union = add_struct

    def add_words(self, name, statement):
        """A structure of longs that no header declares."""
        members = []
        for index, item in enumerate(statement.items):
            marks, member, _, _, valid, kind = MEMBER.fullmatch(item).groups()
            members.append((marks, member, kind, [index * size for size in WORD_SIZES],
                            WORD_SIZES, valid, ","))
        return self.add_members(name, statement, members,
                                [len(members) * size for size in WORD_SIZES])

    def add_members(self, name, statement, members, total):
        offsets_of = {member[1]: member[3:5] for member in members}
        entries, flags = [], {"structure"}
        for marks, member, kind, offsets, sizes, valid, origin in members:
            if POINTER.fullmatch(kind):
                # Its count is found from its own place, so no other member can share it.
                expression, kind = kind, f"{name}.{member}"
                self.types[kind] = self.add_expression(expression, offsets_of, offsets)
            elif self.add(kind)["flags"] >= {"structure", "overwritten"}:
                flags.add("overwritten")
            words = [f'"{member}"', self.refer(kind), by_layout(offsets), by_layout(sizes),
                     " | ".join("MEMBER_" + MEMBER_FLAGS[mark] for mark in marks) or "0"]
            words += [hex(self.constants.values(valid)[0] or 0)] if valid else []
            entries.append(f"\tMEMBER({origin}, {', '.join(words)}),\n")
        self.lists.append(f"MEMBERS({name}) = {{\n{''.join(entries)}\t{{ 0 }} }};\n")
        return {"decoder": "DECODER_" + statement.options.get("decoder", "structure"),
                "flags": flags, "size": by_layout(total), "members": f"{name}_members",
                "most": statement.options.get("most", 0),
                "count": statement.options.get("sized", 0)}

    def type_rows(self):
        rows = []
        for name, fields in sorted(self.types.items()):
            fields = dict(fields, flags=" | ".join("TYPE_" + flag.upper()
                                                   for flag in sorted(fields["flags"])))
            given = [f".{key} = {value}" for key, value in fields.items()
                     if value not in (0, "", "0x0")]
            rows.append(f'TYPE({identifier(name)}, "{name}", {", ".join(given)})\n')
        return rows

    def decoder_rows(self):
        names = {fields["decoder"].removeprefix("DECODER_") for fields in self.types.values()}
        return [f"DECODER({name})\n" for name in sorted(names)]
