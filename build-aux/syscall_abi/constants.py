"""Finds the names and values of a set of constants."""
import fnmatch
import re

from headers import ABIS, as_unsigned

# What a pattern never takes: names of limits and of parts of other constants.
HELPERS = re.compile(r"(^|_)(MAX|MASK|SHIFT|BITS?|LAST|FIRST|BASE)$|^(_|MAX_)")
REQUEST = re.compile(r"_IO(R|W|WR)?(_BAD)? *\(")


class Constants:
    def __init__(self, kernels, libc):
        self.kernels, self.libc = kernels, libc
        self.names = {}
        for headers in *kernels, libc:
            for name, origin in headers.names.items():
                self.names.setdefault(name, origin)

    def values(self, name):
        """One for each ABI, or None."""
        if name[0].isdigit():
            return [int(name, 0)] * len(ABIS)
        if any(name in headers.names for headers in self.kernels):
            values = [headers.value(name) for headers in self.kernels]
        else:
            values = [self.libc.value(name)] * len(ABIS)
        return [value and as_unsigned(value) for value in values]

    def prefix_of(self, prefixes, name):
        return next((prefix for prefix in prefixes if prefix + name in self.names), None)

    def matches(self, prefixes, item):
        """PATTERN, PATTERN@HEADER, PATTERN@ENUM, or requests@HEADER for its ioctls."""
        pattern, _, scope = item.partition("@")
        prefixes, ending = tuple(prefixes), "/" + scope
        for full, (header, tag, definition) in self.names.items():
            if not full.startswith(prefixes) or (scope not in ("", tag) and
                                                 not header.endswith(ending)):
                continue
            prefix = next(prefix for prefix in prefixes if full.startswith(prefix))
            name = full[len(prefix):]
            if (REQUEST.search(definition) if pattern == "requests" else
                    fnmatch.fnmatchcase(name, pattern) and not HELPERS.search(name)):
                yield prefix, name

    def candidates(self, prefixes, items, complain):
        """Yields the prefix, name, values and mask of each, and whether a pattern found it."""
        excluded = [item[1:] for item in items if item[0] == "!"]
        for item in items:
            if item[0] == "!":
                continue
            if re.search(r"[*@[]", item):
                found = list(self.matches(prefixes, item))
                if not found:
                    complain(f"nothing matches {item}")
                for prefix, name in found:
                    if not any(fnmatch.fnmatchcase(name, pattern) for pattern in excluded):
                        yield prefix, name, self.values(prefix + name), 0, True
                continue
            name, value, mask = re.fullmatch(r"(\w+)(?:=(\w+))?(?:/(\w+))?", item).groups()
            prefix = "" if value else self.prefix_of(prefixes, name)
            if prefix is None:
                complain(f"no header has {name}")
                continue
            yield (None if value else prefix, name, self.values(value or prefix + name),
                   self.values(mask)[0] if mask else 0, False)

    def list(self, prefixes, items, choice_mask, complain):
        """Yields prefix, name, value, mask and the architecture that alone has it, or None."""
        taken = set()
        for prefix, name, values, mask, found in self.candidates(prefixes, items, complain):
            places = {}
            for abi, value in zip(ABIS, values):
                machine = "ARM64" if abi == "aarch64" else "X86"
                if value is None or (machine, value, mask) in taken:
                    continue
                is_choice = choice_mask and not value & ~choice_mask
                if not found or is_choice or bin(value).count("1") == 1:
                    taken.add((machine, value, mask))
                    places.setdefault(value, []).append(machine)
            for value, machines in places.items():
                yield prefix, name, value, mask, machines[0] if len(machines) == 1 else None
