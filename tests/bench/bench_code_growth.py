"""Whether ten times the mappings, or the call sites in one function, cost ten times the work."""
import re

from support import ttop
from support.bench import Sample, count_in_file, measure
from support.symbols import tool

ALLOWED_GROWTH = 12.5


def compare(bench, title, size, cost):
    sizes = [bench.scaled(size), 10 * bench.scaled(size)]
    few, many = bench.compare(title, "ms of CPU", {
        f"{count:,}": lambda count=count: cost(count) for count in sizes}, rounds=3).values()
    bench.target(f"{title}: ten times as many", many / few, at_most=ALLOWED_GROWTH)


def traced(bench, options, command, mark, count):
    """The CPU time that tracing adds, and how many of the events arrived."""
    output = bench.directory / "trace"
    output.unlink(missing_ok=True)
    run = measure(ttop.TTOP, *options, "-o", output, *command)
    own_s = run.cpu_s - float(re.search(r"cpu (\S+)", run.stdout)[1])
    return Sample(own_s * 1e3, min(count_in_file(output, mark), count), count)


def bench_code_mappings(bench):
    compare(bench, "Code mappings", 5000, lambda count: traced(
        bench, ["trace", "--failure", "-g"], [ttop.workload("symbols/mapper"), "code", count],
        b"/absent/mapped", count))


def bench_data_mappings(bench):
    compare(bench, "Data mappings under faults", 5000, lambda count: traced(
        bench, ["faults"], [ttop.workload("symbols/mapper"), "data", count],
        b"touch_page", count))


def bench_inlined_call_sites(bench):
    def cost(count):
        program = bench.directory / f"inlined-{count}"
        if not program.exists():
            source = "\n".join([
                "#include <stdio.h>\n#include <time.h>\n#include <unistd.h>",
                "static inline __attribute__((always_inline)) void attempt(void)",
                '{ access("/absent/inlined", F_OK); }',
                "int main(void) {", *["attempt();"] * count,
                'printf("cpu %f\\n", clock() / 1e6); }'])
            tool("gcc", "-g", "-static", "-xc", "-", "-o", program, input=source.encode())
        return traced(bench, ["trace", "--failure", "-g"], [program], b"attempt", count)

    compare(bench, "Inlined call sites in one function", 3000, cost)
