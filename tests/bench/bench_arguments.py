"""What tracing every call with its arguments costs the program, beside strace."""
from support import ttop
from support.bench import Sample, count_in_file, measure, require

MIXED = ttop.workload("syscalls/mixed")


def bench_all_calls(bench):
    require("strace")
    output = bench.directory / "trace"
    # ttop names descriptors' files too, which strace would only with -y.
    prefixes = {"untraced": [], "ttop": [ttop.TTOP, "trace", "-o", output],
                "strace": ["strace", "-f", "-o", output]}
    rounds = {"untraced": 20_000, "ttop": 2_000, "strace": 1_000}

    def under(tool):
        def run():
            count = bench.scaled(rounds[tool])
            call_ns = float(measure(*prefixes[tool], MIXED, count).stdout.split()[-1])
            if tool == "untraced":
                return call_ns
            written = count_in_file(output, b"recvmsg(")
            shares.append(written / count)
            return Sample(call_ns, written, count)
        return run

    shares = []
    medians = bench.compare("A call in a mix of ten with structures, vectors and messages", "ns",
                            {tool: under(tool) for tool in prefixes}, 7)
    added = {tool: medians[tool] - medians["untraced"] for tool in ("ttop", "strace")}
    bench.report("ttop adds", added["ttop"], "ns")
    bench.target("share of the calls that were written", min(shares), at_least=1)
    bench.target("strace's added time, to ttop's", added["strace"] / added["ttop"], at_least=20)
