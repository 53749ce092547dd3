"""Compares a tracepoint's hit with the line that the kernel prints for the same record."""
import collections
import re

CONVERSION = re.compile(r"%[-#+ 0-9.*]*(?:hh|h|ll|l|L|z|Z|t)?(p[A-Za-z0-9]*|[a-zA-Z%])")
PATTERNS = {"d": r" *-?\d+ *", "i": r" *-?\d+ *", "u": r" *\d+ *", "o": r" *[0-7]+",
            "x": r" *(?:0x)?[0-9a-f]+ *", "X": r" *(?:0[xX])?[0-9A-F]+ *", "p": r" *\S+",
            "c": "."}
BASES = {"d": 10, "i": 10, "u": 10, "o": 8, "x": 16, "X": 16, "p": 16}


def printed_values(format_file, line):
    """(label, conversion, text) for each value of the line; None if it does not fit the format."""
    strings = re.search(r'print fmt: ((?:"(?:\\.|[^"\\])*" ?)+)', format_file)[1]
    text = "".join(re.findall(r'"((?:\\.|[^"\\])*)"', strings)).removesuffix("\\n").rstrip("\n")
    parts = CONVERSION.split(text.replace("\\t", "\t").replace('\\"', '"'))
    pattern, found = "", []
    for literal, conversion in zip(parts[::2], parts[1::2] + ["%"]):
        pattern += re.escape(literal)
        if conversion != "%":
            label = re.search(r"(\w+)(?: ?[=:] ?| )(?:0x)?$", literal)
            found.append((label and label[1], conversion))
            pattern += f"({PATTERNS.get(conversion, '.*?')})"
        else:
            pattern += "%?"
    match = re.fullmatch(pattern + " *", line)
    return match and [(*pair, value.strip()) for pair, value in zip(found, match.groups())]


def syscall_values(line):
    """The kernel prints these by code of its own: "sys_read(fd: 3)" and "sys_read -> 0x1"."""
    pairs = re.findall(r"(\w+): (\w+)", line) or [("ret", x) for x in re.findall(r"-> (\w+)", line)]
    return [(label, "x", value) for label, value in pairs]


def plain(text):
    """Without a symbol's size and module, which ttop leaves out."""
    return re.sub(r"\+0x0\b", "", re.sub(r"(\+0x\w+)/0x\w+| \[\w+\]$", r"\1", text))


def numbers_in(value):
    if isinstance(value, int):
        return [value]
    words = re.findall(r"-?0x[0-9a-f]+|-?\d+", value or "")
    return ([int(word, 16 if "x" in word else 10) for word in words]
            + [int(word, 8) for word in words if re.fullmatch("0[0-7]+", word)])


def is_shown(label, conversion, printed, hit):
    """A labelled value is looked for in the field of that name alone, if there is one."""
    groups = [hit.get("args", {}), hit.get("text", {})]
    values = ([group[label] for group in groups if label in group]
              or [value for group in groups for value in group.values()])
    if conversion in BASES:
        wanted = int(printed, BASES[conversion])
        return any(wanted == number or (min(wanted, number) < 0 and (wanted - number) % 2**32 == 0)
                   for value in values for number in numbers_in(value))
    if conversion[0] == "p" and re.fullmatch("0x[0-9a-f]+", printed):
        return printed in values
    if printed.startswith("{"):
        return any(numbers_in(printed) == numbers_in(value) for value in values)
    return printed in ("", "(null)") or any(plain(printed) in str(value) for value in values)


def is_printed(text, values):
    """Whether a run of the kernel's values, or a single one, reads as one of ttop's texts."""
    def bare(words):
        return re.sub(r"0x|[ ,.:/]|\b0+(?=\w)", "", re.sub(r"0x0*(?=\w)", "", words.lower()))

    printed = [plain(value) for _, _, value in values]
    return any(bare(text) == bare(joiner.join(printed[start:end])) for joiner in " |"
               for start in range(len(printed)) for end in range(start + 1, len(printed) + 1))


def compare(name, format_file, lines, hit):
    """The kernel's values that the hit lacks, and its texts that the kernel does not print."""
    hashed, real = (syscall_values(line) if name.startswith("syscalls/")
                    else printed_values(format_file, line) for line in lines)
    if hashed is None or real is None:
        return ["the whole line"], []
    values = [other if value[1] == "p" else value for value, other in zip(hashed, real)]
    return ([f"{label}={printed}" for label, conversion, printed in values
             if not is_shown(label, conversion, printed, hit)],
            [f"{field}={text}" for field, text in hit.get("text", {}).items()
             if not is_printed(text, values)])


def survey(formats, pairs):
    """Prints the differences. Returns the events that lack a value, and those with wrong texts.

    Records are paired by time, so one wrong text among many right ones is only printed.
    """
    lacking, wrong, times_wrong = {}, {}, collections.Counter()
    for name, samples in pairs.items():
        for lines, hits in samples:
            missed, unprinted = min((compare(name, formats[name], lines, hit) for hit in hits),
                                    key=lambda faults: len(faults[0]) + len(faults[1]))
            if missed:
                lacking[name] = f"{missed} of '{lines[0]}'"
            if unprinted:
                times_wrong[name] += 1
                wrong[name] = f"{unprinted} for '{lines[0]}'"
    for kind, examples in ("lacks", lacking), ("has the wrong", wrong):
        for name, example in sorted(examples.items()):
            print(name, kind, example)
    for kind, names in ("syscall", {n for n in pairs if n.startswith("syscalls/")}), ("all", pairs):
        agreeing = set(names) - set(lacking) - set(wrong)
        print(f"{kind}: {len(agreeing)} of {len(names)} tracepoints agree in every value, over "
              f"{sum(len(pairs[name]) for name in names)} records")
    return list(lacking), [name for name in wrong if times_wrong[name] > 1 or len(pairs[name]) < 5]
