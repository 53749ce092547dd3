"""The subject of a call that sends or receives is the address at the other end."""
import json
import sys

from support import ttop
from support.syscalls import needs_bpf

PROGRAM = """
import contextlib, json, socket
def pair(family, kind, address):
    server, client = socket.socket(family, kind), socket.socket(family, kind)
    server.bind(address)
    if kind == socket.SOCK_STREAM:
        server.listen()
    client.connect(server.getsockname())
    return server, client
sockets = [pair(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
           pair(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
           pair(socket.AF_UNIX, socket.SOCK_STREAM, "stream"),
           pair(socket.AF_UNIX, socket.SOCK_DGRAM, "datagrams")]
for server, client in sockets:
    client.setblocking(False)
    client.send(b"x")
    client.sendmsg([b"x"])
    for receive in client.recv, client.recvfrom, client.recvmsg:
        with contextlib.suppress(BlockingIOError):
            receive(1)
stranger = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
stranger.sendto(b"x", "datagrams")
stranger.sendmsg([b"x"], [], 0, "datagrams")
with contextlib.suppress(OSError):
    stranger.send(b"x")
json.dump([server.getsockname() for server, _ in sockets], open("names", "w"))
"""


@needs_bpf
def test_a_message_without_an_address_has_the_peer_as_its_subject(tmp_path):
    recording = tmp_path / "recording"
    ttop.run("trace", "-e", "send*,recv*", "-w", recording, sys.executable, "-c", PROGRAM,
             cwd=tmp_path)

    def calls(subject):
        trace = ttop.trace("trace", "-r", recording, "--filter", f'subject="{subject}"')
        return [event["name"] for event in trace.events]

    tcp, udp, stream, datagrams = json.loads((tmp_path / "names").read_text())
    connected = ["sendto", "sendmsg", "recvfrom", "recvfrom", "recvmsg"]
    assert calls("%s:%d" % tuple(tcp)) == calls("%s:%d" % tuple(udp)) == connected
    assert calls(stream) == connected
    assert calls(datagrams) == connected + ["sendto", "sendmsg"]
    assert calls("0x0") == []
