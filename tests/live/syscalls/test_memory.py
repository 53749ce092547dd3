"""How much of an argument's memory is shown, and what only the BPF engine can know of it."""
import re

from support import ttop
from support.probes import compile_c
from support.syscalls import both_engines, needs_bpf, needs_x86, trace_alive

BUFFERS = r"""
    #include <string.h>
    #include <sys/stat.h>
    #include <sys/uio.h>
    #include <unistd.h>
    static char text[40000];
    static struct iovec parts[] = { { text, 30000 }, { text, 30000 }, { text, 5 } };
    static struct stat status;
    int main(void) {
        memset(text, 'x', sizeof(text));
        stat("/dev/null", &status);
        pwrite(-1, text, sizeof(text), 0);
        writev(-1, parts, 3);
        return read(0, text, 1);
    }"""


@both_engines
def test_string_size_and_all_fields(tmp_path, engine):
    program = compile_c(tmp_path, {"a.c": BUFFERS})

    def shown(*options):
        text, _ = trace_alive(tmp_path, "--json", "--engine", engine, "-g", *options, "-e",
                              "pwrite64,writev,%%stat", program, last="writev")
        trace = ttop.Trace(text)
        assert "main" in ttop.symbols(trace.one(name="writev"))
        return (trace.one(name="pwrite64")["args"]["buf"], trace.one(name="writev")["args"]["vec"],
                [call for call in trace.where(type="syscall")
                 if call["name"].endswith(("stat", "statat"))][-1]["args"]["statbuf"])

    buffer, vector, status = shown("--string-size", 3)
    assert (buffer, vector) == ('"xxx"...', '["xxx"..., "xxx"..., "xxx"...]')
    assert status == "{mode: CHR|0666, size: 0}"
    buffer, vector, status = shown("--string-size", 32768, "--all-fields")
    assert buffer == f'"{"x" * 32768}"...' and vector.startswith(f'["{"x" * 30000}", "xxxx')
    assert "uid: 0, gid: 0, rdev: 1:3, " in status
    # The last buffer finds no room, and must not look empty.
    assert re.search(r'(, ""\.\.\.|len: 5}|"xxxxx")\]$', vector)


def test_string_size_has_a_limit():
    result = ttop.run("trace", "--string-size", 32769, "true", status=2)
    assert "--string-size" in result.stderr and "32768" in result.stderr.replace(",", "")


@needs_bpf
def test_what_calls_overwrite(tmp_path):
    program = compile_c(tmp_path, {"a.c": r"""
        #define _GNU_SOURCE
        #include <arpa/inet.h>
        #include <fcntl.h>
        #include <signal.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <sys/syscall.h>
        #include <sys/time.h>
        #include <unistd.h>
        static void wake(int number) {}
        int main(void) {
            struct sockaddr_in self = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } }, got;
            struct msghdr message = { &got, 2 };
            struct timespec sleep = { 100 }, rest;
            socklen_t size = sizeof(self), two = 2;
            int udp = socket(AF_INET, SOCK_DGRAM, 0);
            bind(udp, (void *)&self, size);
            getsockname(udp, (void *)&self, &size);
            memset(&got, 9, sizeof(got));
            getsockname(udp, (void *)&got, &two);
            sendto(udp, "a", 1, 0, (void *)&self, size);
            recvmsg(udp, &message, 0);
            signal(SIGALRM, wake);
            setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 10000 }, { 0, 10000 } }, NULL);
            syscall(SYS_nanosleep, &sleep, &rest);
            setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
            /* An empty path in a page that is not there yet. */
            syscall(SYS_execveat, open("/bin/true", O_PATH),
                    mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                    (char *[]){ "true", NULL }, NULL, AT_EMPTY_PATH);
            return 1;
        }"""})
    trace = ttop.trace("trace", "-e", "getsockname,recvmsg,nanosleep,execveat", program)
    whole, short = (event["args"] for event in trace.where(name="getsockname"))
    assert whole["usockaddr"].startswith("127.0.0.1:") and whole["usockaddr_len"] == "[16]"
    assert (short["usockaddr"], short["usockaddr_len"]) == ("{family: INET}", "[2] => [16]")
    assert trace.one(name="recvmsg")["args"]["msg"] == "{name: {family: INET}, flags: TRUNC}"
    slept = trace.one(name="nanosleep", errno="ERESTART_RESTARTBLOCK")["args"]
    assert slept["rqtp"] == "{sec: 100, nsec: 0}" and slept["rmtp"].startswith("{sec: ")
    assert trace.one(name="execveat")["path"] == ""


@needs_bpf
def test_netlink_messages_survive_a_recording(tmp_path):
    ttop.run("trace", "-w", tmp_path / "calls", "-e", "%net", "unshare", "-n", "ip", "route", "add",
             "192.0.2.0/24", "via", "198.51.100.1", status=None)
    trace = ttop.trace("trace", "-r", tmp_path / "calls")
    request, reply = (trace.where(name=name)[-1]["args"]["msg"] for name in ("sendmsg", "recvmsg"))
    assert "type: NEWROUTE, flags: REQUEST|ACK|EXCL|CREATE" in request
    assert "about: 192.0.2.0/24 via 198.51.100.1" in request
    assert "type: ERROR, flags: ACK_TLVS" in reply
    assert 'error: ENETUNREACH, reason: "Nexthop has invalid gateway"' in reply


@needs_x86
@both_engines
def test_i386_layouts(tmp_path, engine):
    text, _ = trace_alive(tmp_path, "--json", "--engine", engine, ttop.workload("syscalls/i386"),
                          last="writev")
    trace = ttop.Trace(text)

    def shown(name, argument):
        return trace.where(name=name)[-1]["args"][argument]

    assert shown("stat", "statbuf") == shown("stat64", "statbuf") == "{mode: CHR|0666, size: 0}"
    assert shown("clock_nanosleep_time64", "rqtp") == "{sec: 0, nsec: 77}"
    assert shown("fcntl64", "arg") == "{type: WRLCK, whence: SET, start: 4294967296, len: 2}"
    assert (shown("fchown", "user"), shown("fchown32", "user")) == (-1, 65535)
    assert shown("socketcall", "args") == (
        '{fd: -1, msg: {iov: ["a", "bc"], control: '
        '[{len: 16, level: SOCKET, type: RIGHTS, data: [7]}]}, flags: DONTWAIT}')
