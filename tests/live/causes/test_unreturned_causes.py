"""Failures that no syscall returns: netlink's errors, lookups, abandoned waits and drops."""
import re
import textwrap

import pytest

from support import ttop
from support.causes import USER, python

WAITED = r"[\d.]+ m?s"
SERVER = "s = socket(); s.bind(('127.0.0.1', 7011)); s.listen(0)\n"
CONNECT = "c = socket(); c.settimeout(0.2); c.connect(('127.0.0.1', 7011))\n"
NAME_SERVER = "s = socket(type=SOCK_DGRAM); s.bind(('127.0.0.1', 53))\n"
ANSWER = NAME_SERVER + """
import _thread
def serve():
    while True:
        query, client = s.recvfrom(512)
        s.sendto(query[:2] + bytes([0x81, 0x80 | {}]) + query[4:], client)
_thread.start_new_thread(serve, ())
"""


def unreturned(trace):
    return [event for event in trace.events
            if event["type"] in ("netlink", "lookup", "abandoned", "drop")]


def run(scene, code, *prefix):
    code = "try:\n" + textwrap.indent(textwrap.dedent(code), " ") + "\nexcept OSError: pass"
    return unreturned(scene.trace(*prefix, *python(code)))


def assert_cause(scene, event, pattern):
    assert re.fullmatch(pattern, scene.without_unit(event["cause"]["text"]))


def test_netlink_has_the_request_and_the_kernels_text(scene):
    event, = unreturned(scene.trace("ip", "route", "add", "192.0.2.0/24", "via", "198.51.100.1"))
    assert event["args"]["request"] == "NEWROUTE 192.0.2.0/24 via 198.51.100.1"
    assert event["errno"] == "ENETUNREACH"
    assert event["cause"]["text"] == "the kernel says: Nexthop has invalid gateway"


def test_netlink_text_that_the_program_did_not_ask_for(scene):
    refused, unexplained = run(scene, """
        from _struct import pack
        s = socket(AF_NETLINK, SOCK_RAW)
        for kind, length in (24, 33), (999, 0):
            s.send(pack('IHHII8BI', 28, kind, 0x405, 0, 0, AF_INET, length, 0, 0, 254, 3, 0, 1, 0))
            s.recv(4096, MSG_PEEK), s.recv(4096)""")
    assert refused["cause"]["text"] == "the kernel says: Invalid prefix length"
    assert (unexplained["errno"], unexplained["cause"]) == ("EOPNOTSUPP", None)


def test_netlink_without_the_capability(scene):
    event = unreturned(scene.trace(*USER, "ip", "address", "add", "192.0.2.1/24", "dev", "lo"))[-1]
    assert event["args"]["request"] == "NEWADDR 192.0.2.1/24"
    assert event["cause"]["text"] == (
        "uid 4242 lacks CAP_NET_ADMIN, which changing the network needs")


@pytest.mark.parametrize("server, errno, words", [
    ("", "ECONNREFUSED", r"refused the packet; nobody listens on 127.0.0.1:53 \(UDP\)"),
    (NAME_SERVER, "ETIMEDOUT", f"gave no answer in {WAITED}"),
    (ANSWER.format(3), "NXDOMAIN", "says that there is no such name"),
    (ANSWER.format(2), "SERVFAIL", "could not get an answer itself"),
    (ANSWER.format(0), "NODATA", "has no A record for it"),
], ids=["closed", "silent", "NXDOMAIN", "SERVFAIL", "NODATA"])
def test_a_failed_lookup(scene, server, errno, words):
    scene.sh("printf 'nameserver 127.0.0.1\\nsearch .\\noptions timeout:1 attempts:1\\n' > conf; "
             "mount --bind conf /etc/resolv.conf")
    if server:
        scene.beside("named", server)
    events = unreturned(scene.trace("getent", "-s", "dns", "ahosts", "db.example.test"))
    assert events
    for event in events:
        assert (event["type"], event["errno"]) == ("lookup", errno)
        assert event["args"].items() >= {"name": "db.example.test",
                                         "server": "127.0.0.1:53"}.items()
        assert_cause(scene, event,
                     "db.example.test was not resolved: the name server 127.0.0.1:53 " + words)


def test_a_query_that_cannot_be_sent(scene):
    event, = run(scene, r"""socket(type=SOCK_DGRAM).sendto(
        b'id\0\0\0\1' + bytes(6) + b'\2db\0\0\1\0\1', ('192.0.2.1', 53))""")
    assert event["cause"]["text"] == ("db was not resolved: the name server 192.0.2.1:53 cannot be "
                                      "reached; its network namespace has no route to 192.0.2.1")


def test_a_flood_of_netlink_errors_is_counted(scene):
    trace = scene.trace(*python("""
        from _struct import pack
        s = socket(AF_NETLINK, SOCK_RAW)
        for kind in range(1000, 21000):
            s.send(pack('IHHIIQ', 24, kind, 5, 0, 0, 0)); s.recv(99)"""))
    assert 0 < len(unreturned(trace)) <= 20000 <= len(unreturned(trace)) + trace.summary["lost"]


def test_a_filter_knows_a_name_servers_answer(scene):
    scene.beside("named", ANSWER.format(3))
    text = scene.ttop("trace", "--failure", "--explain", "--filter", "errno=nxdomain",
                      "--", *python(r"""
        c = socket(type=SOCK_DGRAM); c.connect(('127.0.0.1', 53))
        c.send(b'id\0\0\0\1' + bytes(6) + b'\3d\33b\0\0\1\0\1'); c.recv(512)"""))
    assert ' lookup(name: "d\\x1bb", type: A, server: 127.0.0.1:53) = NXDOMAIN\n' in text
    assert "\33" not in text and "ENOENT" not in text


def test_answers_and_malformed_messages_are_no_failures(scene):
    assert not run(scene, NAME_SERVER + textwrap.dedent(r"""
        import time
        c = socket(type=SOCK_DGRAM)
        for head, rest in [(b'\x80\0\0\1\0\1', b'\1a\0\0\1\0\1'),
                           (b'\x80\0\0\1\0\0', b'\1a\0\0\34\0\1'),
                           (b'\x80\3\0\1\0\0', b'\77a'), (b'\x80\3\0\1\0\0', b'\1a' * 200)]:
            c.sendto(b'id\0\0\0\1' + bytes(6) + rest, ('127.0.0.1', 53))
            s.sendto(b'id' + head + bytes(4) + rest, s.recvfrom(512)[1])
            c.recvfrom(512)
        time.sleep(0.1); c.close()"""))


def test_a_connect_that_the_program_gives_up(scene):
    server = scene.beside("server", SERVER + CONNECT)
    event, = run(scene, CONNECT)
    assert (event["type"], event["name"], event["errno"]) == ("abandoned", "connect", "ETIMEDOUT")
    assert event["args"] == {"peer": "127.0.0.1:7011"} and event["duration_ns"] >= 200e6
    assert_cause(scene, event, rf"it gave up connecting to 127.0.0.1:7011 after {WAITED}; server "
                 rf"\(pid {server}\) listens on 127.0.0.1:7011, but its accept queue is full: .*")


def test_a_connect_that_ends_with_its_process(scene):
    scene.beside("server", SERVER + CONNECT)
    code = "import _signal; _signal.setitimer(0, 0.6); socket().connect(('127.0.0.1', 7011))"
    event = ttop.Trace(scene.ttop("trace", "--failure", "--explain", "--json", "-g", "--",
                                  *python(code))).one(type="abandoned")
    assert (event["name"], event["args"]["peer"]) == ("connect", "127.0.0.1:7011")
    assert not event["stack"]


def test_a_refusal_that_the_program_never_fetches(scene):
    event, = run(scene, "c = socket(); c.setblocking(False); c.connect_ex(('127.0.0.1', 7011))\n"
                        "import select; select.select([], [c], []); c.close()")
    assert event["errno"] == "ECONNREFUSED"
    assert event["cause"]["text"] == "nobody listens on 127.0.0.1:7011"


@pytest.mark.parametrize("wait", [
    "try: c.recv(1)\nexcept OSError: c.send(b'farewell')",
    "import select; e = select.epoll(); e.register(c, 1); e.poll(0.2)",
], ids=["poll", "epoll"])
def test_a_request_without_an_answer(scene, wait):
    server = scene.beside("server", SERVER)
    event, = run(scene, f"{CONNECT}c.send(b'ping')\n{wait}\nc.close()")
    assert_cause(scene, event, rf"it sent 4 bytes to 127.0.0.1:7011, got no answer in {WAITED}, "
                 rf"and closed the connection; server \(pid {server}\) listens on 127.0.0.1:7011, "
                 "and has not accepted 1 connection")


@pytest.mark.parametrize("wait", [
    "c.settimeout(0.2)\ntry: c.recv(1)\nfinally: c.close()",
    "import _signal; _signal.setitimer(0, 0.6); c.recv(1)",
], ids=["closed", "killed"])
def test_a_request_on_a_unix_socket(scene, wait):
    scene.beside("server", "s = socket(AF_UNIX); s.bind('app.sock'); s.listen()")
    event, = run(scene, f"c = socket(AF_UNIX); c.connect('app.sock'); c.send(b'ping')\n{wait}")
    assert event["args"] == {"peer": "app.sock", "sent": 4}


def test_a_datagram_without_an_answer(scene):
    event, = run(scene, """
        import select
        metrics, c = socket(type=SOCK_DGRAM), socket(type=SOCK_DGRAM)
        metrics.sendto(bytes(99), ('127.0.0.1', 8125)); select.select([c], [], [], 0.1)
        c.settimeout(0.2); c.sendto(b'time?', ('127.0.0.1', 123))
        try: c.recv(1)
        finally: metrics.close(), c.close()""")
    assert_cause(scene, event, rf"it sent 5 bytes to 127.0.0.1:123, got no answer in {WAITED}, and "
                               r"closed the socket; nobody listens on 127.0.0.1:123 \(UDP\)")


def test_healthy_connections_are_not_abandoned(scene):
    assert not run(scene, SERVER + textwrap.dedent("""
        import select, time
        def pair():
            c = socket(); c.connect(('127.0.0.1', 7011))
            return c, socket(fileno=s._accept()[0])
        def idle(*sockets): select.select(sockets, [], [], 0.12)
        c, a = pair(); c.send(b'a log line'); time.sleep(0.1); c.close()
        c, a = pair(); c.send(b'?'); a.recv(1); a.send(b'!' * 99); c.recv(99); idle(a); a.close()
        c.close(); c, a = pair(); c.send(b'?'); idle(c); a.send(b'unread'); c.close()
        c, a = pair()
        for _ in range(3): c.send(b'a log line'); idle(c)
        c.close()"""))


def test_a_dropped_packet_has_its_reason(scene):
    # The kernel's filter of one instruction drops everything.
    scene.beside("server", SERVER + "import ctypes, struct; drop = (ctypes.c_uint64 * 1)(6)\n"
                 "s.setsockopt(SOL_SOCKET, 26, struct.pack('HP', 1, ctypes.addressof(drop)))")
    event, = run(scene, CONNECT)
    assert_cause(scene, event, rf"it gave up connecting to 127.0.0.1:7011 after {WAITED}; this "
                 r"machine dropped a packet to 127.0.0.1:7011: a filter .* \(SOCKET_FILTER\)")


def test_a_receive_buffer_that_overflows(scene):
    event, = run(scene, """
        s = socket(type=SOCK_DGRAM); s.setsockopt(SOL_SOCKET, SO_RCVBUF, 4096); s.bind(('', 7011))
        for _ in range(50): s.sendto(bytes(1000), ('127.0.0.1', 7011))
        s.setblocking(False)
        try:
            for taken in range(50): s.recv(1000)
        finally: open('taken', 'w').write(str(taken))""")
    scene.sh(f"test $(cat taken) = {50 - event['args']['count']}")
    assert_cause(scene, event, r"the kernel dropped \d+ datagrams for UDP:0.0.0.0:7011: its "
                 r"receive buffer of 8.0 KiB was full \(SO_RCVBUF, net.core.rmem_max\)")


def test_an_accept_queue_that_overflows(scene):
    events = run(scene, SERVER + CONNECT + "d = socket(); d.setblocking(False)\n"
                 "d.connect_ex(('127.0.0.1', 7011)); s._accept()")
    event, = [event for event in events if event["type"] == "drop"]
    assert_cause(scene, event, r"the accept queue of TCP:127.0.0.1:7011 is full \(backlog 0\), and "
                               r"the kernel has dropped \d+ packets? of new connections")
