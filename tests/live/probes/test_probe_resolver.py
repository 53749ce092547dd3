"""Places and variables from DWARF, held against perf probe."""
import re
import shutil
import subprocess

import pytest

from support import ttop
from support.probes import CALLS, CALLS_SOURCE, args_of, compile_c, line_of

COUNTED, NOTED = line_of("counted"), line_of("noted")


def sites(text):
    """{(offset, fetches)} of uprobe lines, without the spellings in which the two tools differ."""
    found = set()
    for line in text.splitlines():
        _, place, *fetches = line.split()
        fetches = [re.sub(r":x(\d+)$", r":u\1", fetch.split("=")[-1]) for fetch in fetches]
        found.add((int(place.rsplit(":", 1)[1], 16), tuple(fetches)))
    return found


def by_perf(program, definition):
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    # perf mounts tracefs if it finds none, so it gets mounts of its own.
    command = ["unshare", "--mount", "perf", "probe", "-x", program, "-D", definition]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return sites(result.stdout)


def by_ttop(program, definition):
    return sites(ttop.run("probe", "-x", program, "--dry-run", "-e", definition).stdout)


# perf misplaces bit fields, so only their values are checked, further down.
@pytest.mark.parametrize("definition", [
    "handle request->id request->name:string request->next->id index tag:string",
    "handle request->point.y request->values[2] index:x32",
    "out=handle%return $retval:s32",
    "handle:4 doubled",
    f"calls.c:{COUNTED - 1} doubled request->id",
    "note amount",
    "many a b f",
    "handle+5",
])
def test_optimised_code_agrees_with_perf(definition):
    assert by_ttop(CALLS, definition) == by_perf(CALLS, definition) != set()


@pytest.mark.parametrize("flags", ["-O0 -gdwarf-4", "-O0 -gdwarf-5 -no-pie"])
def test_frame_variables_agree_with_perf(tmp_path, flags):
    program = compile_c(tmp_path, {"calls.c": CALLS_SOURCE.read_text()}, "-pthread", *flags.split())
    definition = "handle:6 doubled index request->name:string"
    assert by_ttop(program, definition) == by_perf(program, definition) != set()


@pytest.mark.parametrize("compiler,flags", [("cc", "-O0"), ("clang", "-O2"), ("clang", "-O0")])
def test_values_are_right_however_it_was_built(tmp_path, compiler, flags):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    program = compile_c(tmp_path, {"calls.c": CALLS_SOURCE.read_text()}, "-g", "-pthread", flags,
                        compiler=compiler)
    trace = ttop.trace("probe", "-x", program, "-e", "handle index request->level tag:string",
                       "-e", f"line=calls.c:{COUNTED} doubled handled", "-e", "many b h",
                       "-e", f"inlined=calls.c:{NOTED} amount",
                       program, "handle", 2, "many", 9, "note", 5)
    assert args_of(trace, "probe/handle") == [{"index": i, "level": 17, "tag": "tag"}
                                              for i in (0, 1)]
    assert args_of(trace, "probe/line") == [{"doubled": 0, "handled": 0},
                                            {"doubled": 2, "handled": 7}]
    assert args_of(trace, "probe/many") == [{"b": 2, "h": 9}]
    assert args_of(trace, "probe/inlined") == [{"amount": 5}, {"amount": 6}]


@pytest.mark.parametrize("definition,message", [
    ("handel", "Did you mean 'handle'?"),
    ("handle idx", "no variable 'idx' here, only request, index, tag"),
    ("handle request->nmae", "struct request has no member 'nmae'. Did you mean 'name'?"),
    ("handle request.id", "is a pointer: use '->'"),
    ("handle request->next->point.x->y", "is no pointer"),
    ("handle index:string", "int is no string"),
    ("handle doubled", "doubled is optimised away here"),
    ("handle:3", "line 3 of handle has no code"),
    ("handle+4000", "handle has only"),
    ("handle%return index", "index is gone when the function returns"),
    ("note%return", "inlined everywhere"),
    ("%tock", "no marker 'tock'"),
    ("handle\np:x/y /bin/true:0", "one line"),
])
def test_mistakes_are_explained(definition, message):
    result = ttop.run("probe", "-x", CALLS, "--dry-run", "-e", definition, status=None)
    assert result.returncode in (1, 2) and message in result.stderr and not result.stdout


def test_missing_debug_information_names_the_package():
    error = ttop.run("probe", "-x", "bash", "--dry-run", "-e", "main:3", status=1).stderr
    assert re.search(r"Install bash-dbgsym|its -dbgsym or -debuginfo package", error)


def test_lists_of_functions_variables_and_lines():
    def show(*args):
        return ttop.run("probe", "-x", CALLS, *args).stdout

    assert show("-F", "*_caller").split() == ["first_caller", "second_caller"]
    assert "%calls:tick" in show("-F", "%*")
    assert re.search(r"^request +struct request \*$", show("-V", "handle"), re.M)
    assert re.search(r"^request->next->id +int$", show("-V", "handle request->next"), re.M)
    assert re.search(r"^ +5 +handled \+= request->id;", show("-L", "handle"), re.M)


def test_clones_and_namesakes(tmp_path):
    twin = "static __attribute__((noipa)) int twin(int n) { return n; }\n"
    program = compile_c(tmp_path, {"a.c": twin + """
        #define AS(name) __attribute__((noipa)) int name(int n)
        int other(void);
        int part(int) __asm__("work.part.0"), copy(int) __asm__("work.constprop.0");
        AS(work) { return n; } AS(part) { return n; } AS(copy) { return n; }
        int main(void) { return twin(1) + other() + work(3) + part(4) + copy(5) - 15; }""",
                                   "b.c": twin + "int other(void) { return twin(2); }"},
                        "-g", "-O2")
    trace = ttop.trace("probe", "-x", program, "-e", "twin n", "-e", "one=twin@b.c n",
                       "-e", "work n", "-e", "all=work.* n", program)
    seen = {name: sorted(a["n"] for a in args_of(trace, f"probe/{name}"))
            for name in ("twin", "one", "work", "all")}
    assert seen == {"twin": [1, 2], "one": [2], "work": [3, 5], "all": [3, 4, 5]}
    assert "twin@a.c" in trace.stderr and "twin@b.c" in trace.stderr
    assert "straight to work.part.0" in trace.stderr


def test_demangled_names_and_members(tmp_path):
    if not shutil.which("c++") or not ttop.built_with("iberty"):
        pytest.skip("it needs a C++ compiler and libiberty")
    program = compile_c(tmp_path, {"a.cc": """
        namespace shop { struct base { long serial = 9; };
        struct cart : base { int items = 2; __attribute__((noipa)) int add(int more); };
        int cart::add(int more) { return items += more; } }
        int main() { shop::cart c; return c.add(3) - 5; }"""}, "-g", "-O2", compiler="c++")
    assert ttop.run("probe", "-x", program, "-F", "shop::*").stdout == "shop::cart::add\n"
    trace = ttop.trace("probe", "-x", program,
                       "-e", "shop::cart::add more this->items this->serial", program)
    assert args_of(trace, "probe/shop_cart_add") == [{"more": 3, "items": 2, "serial": 9}]


def test_an_ifunc_of_another_file_is_called_a_resolver(tmp_path):
    program = compile_c(tmp_path, {"a.c": """
        static int fast(void) { return 0; }
        static int (*choose(void))(void) { return fast; }
        int sum(void) __attribute__((ifunc("choose")));
        int main(void) { return sum(); }"""})
    result = ttop.run("probe", "-x", program, "--dry-run", "-e", "sum")
    assert "sum is an IFUNC: this probes the resolver" in result.stderr
    assert sites(result.stdout) == by_ttop(program, "choose")
