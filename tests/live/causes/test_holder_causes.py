"""Who holds a port, an address, a lock, a program or a mount; and the network's refusals."""
import pytest

from support.causes import USER, last_cause

LISTEN = "s = socket({0}); s.bind({1}); s.listen(0)\n"
TCP = LISTEN.format("", ("127.0.0.1", 7011))
UNIX = LISTEN.format("AF_UNIX", "'app.sock'")
CONNECT = "c = socket(); c.connect(('127.0.0.1', 7011))\n"
CONNECT_UNIX = "c = socket(AF_UNIX); c.connect('app.sock')\n"
OPEN = "f = open('lock', 'a+')\n"
OFD = ("import struct; fcntl.fcntl(f, fcntl.F_OFD_SETLK, "
       "struct.pack('hhqqi4x', fcntl.F_WRLCK, 0, 0, 0, 0))")
POSIX = "fcntl.lockf(f, fcntl.LOCK_EX | fcntl.LOCK_NB, {}, {})"
MOUNT = "mkdir m; mount -t tmpfs x m"
UNMOUNT = "import ctypes; ctypes.CDLL(None).umount2(b'm', 0)"

# The shell's setup, what the holder does, what the traced program does, its errno and the cause.
CASES = {
    "port": ("", TCP, TCP, "EADDRINUSE", "HOLDER listens on 127.0.0.1:7011"),
    "port-of-both-families": ("", LISTEN.format("AF_INET6", ("::", 7011)), TCP, "EADDRINUSE",
                              "HOLDER listens on [::]:7011"),
    "udp-port": ("", TCP + "u = socket(type=SOCK_DGRAM); u.bind(('', 7011))",
                 "socket(type=SOCK_DGRAM).bind(('127.0.0.1', 7011))", "EADDRINUSE",
                 "HOLDER has bound 0.0.0.0:7011 (UDP)"),
    "time-wait": ("", TCP + CONNECT + "os.close(s._accept()[0]); c.close(); s.close()", TCP,
                  "EADDRINUSE", "no process has 127.0.0.1:7011, but 1 closed connection lingers on "
                                "it, as in TIME_WAIT; a server gets past that with SO_REUSEADDR"),
    "foreign-address": ("", "", "socket().bind(('192.0.2.1', 7011))", "EADDRNOTAVAIL",
                        "no interface in its network namespace has the address 192.0.2.1"),
    "unix-address": ("", UNIX, UNIX, "EADDRINUSE", "$D/app.sock: HOLDER listens on it"),
    "abstract-address": ("", LISTEN.format("AF_UNIX", r"'\0app'"),
                         LISTEN.format("AF_UNIX", r"'\0app'"), "EADDRINUSE",
                         "@app: HOLDER listens on it"),
    "stale-bind": ("", UNIX + "s.close()", UNIX, "EADDRINUSE",
                   "$D/app.sock is a stale socket file: no process in its network namespace "
                   "listens on it"),
    "stale-connect": ("", UNIX + "s.close()", CONNECT_UNIX, "ECONNREFUSED",
                      "$D/app.sock is a stale socket file: nobody listens on it"),
    "unix-not-listening": ("", "s = socket(AF_UNIX); s.bind('app.sock')", CONNECT_UNIX,
                           "ECONNREFUSED", "$D/app.sock: HOLDER has bound it, but does not listen"),
    "unix-queue": ("", UNIX + CONNECT_UNIX,
                   "c = socket(AF_UNIX); c.setblocking(False); c.connect('app.sock')", "EAGAIN",
                   "$D/app.sock: HOLDER listens on it, but its accept queue is full: "
                   "1 waiting, backlog 0"),
    "nobody-listens": ("", "", CONNECT, "ECONNREFUSED", "nobody listens on 127.0.0.1:7011"),
    "nobody-listens-deferred": ("", "", "c = socket(); c.settimeout(60); "
                                "c.connect(('127.0.0.1', 7011))", "ECONNREFUSED",
                                "nobody listens on 127.0.0.1:7011"),
    "nobody-receives": ("", "", "c = socket(type=SOCK_DGRAM); c.connect(('127.0.0.1', 53)); "
                        "c.send(b'x'); c.recv(1)", "ECONNREFUSED",
                        "nobody listens on 127.0.0.1:53 (UDP)"),
    "listens-elsewhere": ("", LISTEN.format("AF_INET6", ("::1", 7011)), CONNECT, "ECONNREFUSED",
                          "nobody listens on 127.0.0.1:7011, but HOLDER listens on [::1]:7011"),
    "no-route": ("", "", "socket().connect(('192.0.2.1', 80))", "ENETUNREACH",
                 "its network namespace has no route to 192.0.2.1"),
    "prohibited-route": ("ip route add prohibit 192.0.2.0/24", "",
                         "socket().connect(('192.0.2.1', 80))", "EACCES",
                         "the route to 192.0.2.1 is of type prohibit"),
    "reset": ("", "", TCP + CONNECT + "c.send(b'x'); a = s._accept()[0]; import select; "
              "select.select([a], [], []); os.close(a); c.recv(1)", "ECONNRESET",
              "the peer 127.0.0.1:7011 reset the connection"),
    "unix-peer-left": ("", "", UNIX + CONNECT_UNIX + "os.close(s._accept()[0]); c.send(b'x')",
                       "EPIPE", "the peer app.sock takes no more data: "
                                "the connection is closed or shut down"),
    "flock": ("", OPEN + "fcntl.flock(f, fcntl.LOCK_SH)",
              OPEN + "fcntl.flock(f, fcntl.LOCK_EX | fcntl.LOCK_NB)", "EAGAIN",
              "$D/lock is locked: HOLDER holds a shared flock"),
    "posix-range": ("", OPEN + POSIX.format(5, 0) + "\n" + POSIX.format(10, 100),
                    OPEN + POSIX.format(1, 105), "EAGAIN",
                    "$D/lock is locked: HOLDER holds an exclusive POSIX lock on bytes 100 to 109"),
    "ofd": ("", OPEN + OFD, OPEN + POSIX.format(0, 0), "EAGAIN",
            "$D/lock is locked: HOLDER holds an exclusive OFD lock"),
    "lease": ("touch lock", "import _signal; _signal.signal(_signal.SIGIO, _signal.SIG_IGN); "
              "f = open('lock'); fcntl.fcntl(f, fcntl.F_SETLEASE, fcntl.F_RDLCK)",
              "os.open('lock', os.O_WRONLY | os.O_NONBLOCK)", "EAGAIN",
              "$D/lock is locked: HOLDER holds a lease on it"),
    "written-program": ("cp /bin/true run", "f = open('run', 'ab')", "os.execv('run', ['run'])",
                        "ETXTBSY", "$D/run is busy: HOLDER has it open for writing"),
    "mount-with-file": (MOUNT, "f = open('m/log', 'w')", UNMOUNT, "EBUSY",
                        "$D/m is busy: HOLDER has log open"),
    "mount-as-directory": (MOUNT, "os.chdir('m')", UNMOUNT, "EBUSY",
                           "$D/m is busy: HOLDER has its working directory there"),
    "mount-mapped": (MOUNT + "; echo 'int f;' | cc -shared -xc - -o m/f.so",
                     "import ctypes; ctypes.CDLL('m/f.so')", UNMOUNT, "EBUSY",
                     "$D/m is busy: HOLDER maps a file there"),
    "mount-inside": (MOUNT + "; mkdir m/n; mount -t tmpfs x m/n", "", UNMOUNT, "EBUSY",
                     "$D/m is busy: $D/m/n is mounted inside it"),
    "mount-point": (MOUNT, "", "os.rmdir('m')", "EBUSY", "$D/m is a mount point (tmpfs)"),
}


@pytest.mark.parametrize("name", CASES)
def test_cause(scene, name):
    setup, holding, code, errno, expected = CASES[name]
    scene.sh(setup)
    holder = holding and scene.beside("holder", holding)
    cause = scene.cause(code, errno)
    assert scene.without_unit(cause["text"]) == expected.replace("HOLDER", f"holder (pid {holder})")
    assert cause["holders"] == [{"pid": holder, "comm": "holder"}] * ("HOLDER" in expected)


def test_only_the_lock_that_conflicts_is_named(scene):
    scene.beside("reader", OPEN + "fcntl.flock(f, fcntl.LOCK_EX)\n" + POSIX.format(5, 0))
    writer = scene.beside("writer", OPEN + POSIX.format(5, 10))
    cause = scene.cause(OPEN + POSIX.format(1, 12), "EAGAIN")
    assert cause["holders"] == [{"pid": writer, "comm": "writer"}]


def test_a_running_program(scene, spawn):
    scene.sh("cp /bin/cat run")
    runner = spawn(*scene.enter, "./run")
    runner.stdin.write(b"\n")
    assert runner.stdout.readline() == b"\n"
    text = scene.without_unit(scene.text("open('run', 'w')", "ETXTBSY"))
    assert text == f"$D/run is busy: run (pid {runner.pid}) runs it"


def test_a_connect_that_waits_at_a_full_queue(scene):
    server = scene.beside("server", TCP + CONNECT)
    code = "c = socket(); c.setblocking(False); c.connect(('127.0.0.1', 7011))"
    cause = last_cause(scene.trace_alive(code, "EINPROGRESS", engine="bpf"), "EINPROGRESS")
    assert scene.without_unit(cause["text"]) == (
        f"server (pid {server}) listens on 127.0.0.1:7011, but its accept queue is full: "
        "1 waiting, backlog 0")


def test_a_connect_that_fills_the_queue_has_no_cause(scene):
    scene.beside("server", TCP)
    code = "c = socket(); c.setblocking(False); c.connect(('127.0.0.1', 7011))"
    assert last_cause(scene.trace_alive(code, "EINPROGRESS", engine="bpf"), "EINPROGRESS") is None


def test_a_privileged_port(scene):
    assert scene.text("socket().bind(('', 80))", "EACCES", *USER) == (
        "uid 4242 lacks CAP_NET_BIND_SERVICE, which port 80 needs "
        "(net.ipv4.ip_unprivileged_port_start is 1024)")


def test_the_callers_own_network_is_asked(scene):
    scene.beside("outside", TCP)
    trace = scene.trace_alive("os.system('ip link set lo up')\n" + TCP + "t = s\n" + TCP,
                              "EADDRINUSE", "unshare", "--net", engine="bpf")
    cause = last_cause(trace, "EADDRINUSE")
    assert "the caller itself) listens on 127.0.0.1:7011" in cause["text"]


def test_a_lock_without_bpf(scene):
    holder = scene.beside("holder", OPEN + "fcntl.flock(f, fcntl.LOCK_EX)")
    trace = scene.trace_alive(OPEN + "fcntl.flock(f, fcntl.LOCK_EX | fcntl.LOCK_NB)", "EAGAIN")
    assert last_cause(trace, "EAGAIN")["holders"] == [{"pid": holder, "comm": "holder"}]


def test_a_port_without_bpf(scene):
    holder = scene.beside("holder", TCP)
    # The address must outlive the call, since ttop reads it afterwards.
    trace = scene.trace_alive("""
        import ctypes
        s, address = socket(), bytes([2, 0, 27, 99, 127, 0, 0, 1] + [0] * 8)
        if ctypes.CDLL(None).bind(s.fileno(), address, 16): raise OSError""", "EADDRINUSE")
    assert last_cause(trace, "EADDRINUSE")["holders"] == [{"pid": holder, "comm": "holder"}]
