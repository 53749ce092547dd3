"""How soon the stacks of a hung process are there, and what watching it costs."""
import contextlib
import subprocess

from support import ttop, waiting
from support.bench import measure


@contextlib.contextmanager
def hung_process():
    with subprocess.Popen([waiting.LOCKS], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            ttop.wait_until(lambda: waiting.is_asleep(process.pid))
            yield process.pid
        finally:
            process.kill()


def bench_hung_process(bench):
    with hung_process() as pid:
        def watch(duration):
            return measure(ttop.TTOP, "time", "-p", pid, "--for", duration)

        medians = bench.compare("The stacks of 20 blocked threads", "s", {
            "gdb": lambda: measure("gdb", "-batch", "-p", pid, "-ex", "thread apply all bt").wall_s,
            "ttop": lambda: watch("1ms").wall_s,
        }, rounds=bench.scaled(5))
        bench.target("seconds until ttop has printed them", medians["ttop"], at_most=1)
        seconds = bench.scaled(20)
        used_s = watch(f"{seconds}s").cpu_s - watch("1ms").cpu_s
        bench.report("CPU time while it goes on watching", 100 * used_s / seconds, "% of a CPU")
