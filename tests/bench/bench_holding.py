"""For how long ttop keeps a file system busy, and whether it finds a file in time."""
import sys

from support import ttop
from support.bench import count_in_file, measure
from support.symbols import build_library

TARGET = """import ctypes, _ctypes, shutil, subprocess, sys, time
subprocess.run("mount -t tmpfs none small && cp /bin/sleep plugin.so small", shell=True, check=True)
if sys.argv[1] == "exit":
    subprocess.run(["small/sleep", "0.3"])
else:
    plugin = ctypes.CDLL("small/plugin.so")
    plugin.run()
    time.sleep(0.3)
    _ctypes.dlclose(plugin._handle)
start = time.monotonic()
while ctypes.CDLL(None).umount(b"small") and time.monotonic() < start + 30:
    time.sleep(0.002)
print(time.monotonic() - start)"""


def bench_release(bench):
    (bench.directory / "small").mkdir(exist_ok=True)
    build_library(bench.directory / "plugin.so", 'int run(void) { return open("/absent", 0); }')

    def held_ms(how):
        run = measure("unshare", "-m", ttop.TTOP, "trace", "-g", "-o", "/dev/null", sys.executable,
                      "-c", TARGET, how, cwd=bench.directory)
        return float(run.stdout) * 1e3

    times = bench.compare("From the last mapping to the unmount", "ms", {
        how: lambda how=how: held_ms(how) for how in ("exit", "dlclose")})
    bench.target("milliseconds that a file is held after its last mapping", max(times.values()),
                 at_most=500)


def bench_deleted_programs(bench):
    count, output = bench.scaled(100), bench.directory / "trace"
    script = f'for i in $(seq {count}); do cp "$0" brief; ./brief open; rm brief; done'
    measure(ttop.TTOP, "trace", "--failure", "-g", "-o", output, "sh", "-c", script,
            ttop.workload("symbols/chain"), cwd=bench.directory)
    bench.target("of programs deleted a millisecond after their start, the share with names",
                 count_in_file(output, b" inner ") / count, at_least=0.8)
