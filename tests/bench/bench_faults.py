"""A burst of page faults with registers and callchains, against perf."""
from support import ttop
from support.bench import Sample, count_in_file, measure
from support.faults import TOUCH


def bench_fault_burst(bench):
    count = bench.scaled(100_000)
    workload = [TOUCH, f"pages={count}"]
    text, data = bench.directory / "faults.txt", bench.directory / "perf.data"
    ttop_deliveries = []

    def per_fault(cpu_s):
        """Both print text. The workload's own time, measured beside them, is left out."""
        delivered = count_in_file(text, b" poke_pages")
        text.unlink()
        cpu_s -= measure(*workload).cpu_s
        return Sample(cpu_s * 1e6 / max(delivered, 1), delivered, count)

    def run_ttop():
        sample = per_fault(measure(ttop.TTOP, "faults", "-g", "-o", text, *workload).cpu_s)
        ttop_deliveries.append(sample.delivered)
        return sample

    def run_perf():
        record = measure("perf", "record", "-N", "-e", "page-faults", "-c", "1", "-d",
                         "--call-graph", "dwarf", "-o", data, *workload)
        with open(text, "w") as out:
            script = measure("perf", "script", "-i", data, "-F", "+uregs", stdout=out)
        data.unlink()
        return per_fault(record.cpu_s + script.cpu_s)

    medians = bench.compare(f"CPU for each delivered fault of a burst of {count:,}", "us",
                            {"ttop": run_ttop, "perf record + script": run_perf}, rounds=7)
    bench.target("share of the burst that ttop delivered", min(ttop_deliveries) / count,
                 at_least=1)
    if len(medians) == 2:
        bench.target("ttop's CPU for each fault, to perf's",
                     medians["ttop"] / medians["perf record + script"], at_most=0.2)
