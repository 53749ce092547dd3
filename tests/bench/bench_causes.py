"""What --explain adds to calls and io_uring operations that succeed."""
from support import ttop
from support.bench import measure

PING_PONG = """
import socket, sys
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
accepted = server.accept()[0]
for _ in range(int(sys.argv[1])):
    client.send(b"?"); accepted.recv(1); accepted.send(b"!"); client.recv(1)
"""


def compare(bench, title, count, *command):
    def under(*prefix):
        def run():
            idle, busy = (measure(*prefix, *command, rounds).cpu_s for rounds in (0, count))
            return (busy - idle) / count * 1e9
        return run

    trace = [ttop.TTOP, "trace", "--failure", "-go", bench.directory / "trace"]
    medians = bench.compare(title, "ns of CPU", {
        "untraced": under(), "ttop": under(*trace), "ttop --explain": under(*trace, "--explain")})
    bench.report("--explain, to untraced", medians["ttop --explain"] / medians["untraced"])


def bench_io_uring_operation(bench):
    compare(bench, "An empty io_uring operation", bench.scaled(1_000_000),
            ttop.workload("causes/uring"))


def bench_request_and_answer(bench):
    compare(bench, "A request and its answer on loopback", bench.scaled(100_000),
            "/usr/bin/python3", "-c", PING_PONG)
