"""Incidents in which nothing fails: programs that hang, spin or are slow, and idle ones."""
import contextlib
import os
import re
import signal
import subprocess

from . import findings, ttop
from .findings import Case
from .incidents import COMMIT, CONNECT, LISTEN, MAIN, NGINX, SOCKETS, nginx, python, write

LOCKER = "f = open('job.lock', 'w'); fcntl.flock(f, fcntl.LOCK_EX)"
ACCEPTER = LISTEN + "import _thread\n_thread.start_new_thread(lambda: held.append(s._accept()), ())"
REDIS = "redis-server --port 7011 --save '' --enable-debug-command yes"


def await_port(port):
    return f"until ss -Hltn | grep -q {port}; do sleep 0.05; done"


def daemon(command, port=7011):
    """A line of the setup that starts an untraced server, which ends with the scene."""
    return f"{command} >/dev/null 2>&1 & echo $! >> daemons; {await_port(port)}\n"


def threaded(code, *answer):
    head = "#include <pthread.h>\n#include <unistd.h>\n"
    return Case("./app", answer, write("app.c", head + code) + "gcc -O2 -g -w app.c -o app")


def java(members, *answer):
    return Case("java -Xshare:auto A", answer,
                write("A.java", f"class A {{ {members} }}") + "javac A.java")


# These never end by themselves. The first pattern is that of the finding's kind.
ENDLESS = {
    "deadlock": threaded("""pthread_mutex_t a, b; pthread_barrier_t both;
        void *credit(void *_) {
            pthread_mutex_lock(&b); pthread_barrier_wait(&both); pthread_mutex_lock(&a); return 0; }
        __attribute__((noinline)) int debit(void) {
            pthread_mutex_lock(&a); pthread_barrier_wait(&both); return !pthread_mutex_lock(&b); }
        int main(void) { pthread_t t; pthread_barrier_init(&both, 0, 2);
            pthread_create(&t, 0, credit, 0); return !debit(); }""",
                         "hang", "^deadlock", "debit", "credit", "mutex a", "mutex b"),
    "unread pipe": python("import subprocess as s\n"
                          "s.Popen(['head', '-c', '9999999', '/dev/zero'], stdout=s.PIPE).wait()",
                          "hang", "^deadlock", "pipe", r"\bhead\b"),
    "lock wait": Case("flock job.lock true", ("hang", "job.lock", "held by nightly"), "",
                      ("nightly", LOCKER)),
    "spinning": threaded("""__attribute__((noinline)) void skip_blanks(volatile char *p) {
            while (*p == ' '); }
        int main(void) { skip_blanks(" x"); return 0; }""", "busy", "skip_blanks", "CPU"),

    "redis stopped": Case("redis-cli -p 7011 ping", ("hang", "7011", "redis-server", "stopped"),
                          daemon(REDIS) + "kill -STOP $!"),
    "nginx backend": Case(f"{NGINX} & {await_port(7011)}; curl -s localhost:7011/ & wait",
                          ("hang", "nginx", "7012", "backend"),
                          nginx("location / { proxy_pass http://127.0.0.1:7012; }"),
                          ("backend", "held = []\n" + ACCEPTER.replace("7011", "7012"))),
    "curl unanswered": Case("curl -s http://127.0.0.1:7011/", ("hang", "curl", "7011", "gateway"),
                            "", ("gateway", "held = []\n" + ACCEPTER)),
    "ssh no greeting": Case("ssh -F /dev/null -p 7011 127.0.0.1",
                            ("hang", "ssh", "7011", "gateway"), "", ("gateway", LISTEN)),
    "git hook": Case(COMMIT, ("hang", "job.lock", "indexer"), "git init -q\n" + write(
        ".git/hooks/pre-commit", "#!/bin/sh\nflock job.lock true") +
        "chmod +x .git/hooks/pre-commit", ("indexer", LOCKER)),
    "bash daemon keeps pipe": Case("bash -c 'x=$(sleep 999 & echo started); echo $x'",
                                   ("hang", "bash", "pipe", "sleep")),
    "tar fifo": Case("tar cf backup.pipe main.c", ("hang", "tar", "backup.pipe", "for reading"),
                     MAIN + "mkfifo backup.pipe"),
    "python locks": python("""import threading as t
a, b, both = t.Lock(), t.Lock(), t.Barrier(2)
def credit():
    with b: both.wait(); a.acquire()
def debit():
    with a: both.wait(); b.acquire()
t.Thread(target=credit).start()
debit()""", "hang", "debit", "credit"),
    "java monitors": java("""static final Object a = new Object(), b = new Object();
        static final java.util.concurrent.Phaser p = new java.util.concurrent.Phaser(2);
        static void credit() { synchronized (b) { p.arriveAndAwaitAdvance(); synchronized (a) {} } }
        static void debit() { synchronized (a) { p.arriveAndAwaitAdvance(); synchronized (b) {} } }
        public static void main(String[] x) { new Thread(A::credit).start(); debit(); }""",
                          "hang", "debit", "credit"),
    "rust mutex twice": Case("./a", ("hang", "refresh"), write("a.rs", """use std::sync::Mutex;
        #[inline(never)] fn refresh(m: &Mutex<u32>) { *m.lock().unwrap() += 1; }
        fn main() { let m = Mutex::new(0); let held = m.lock(); refresh(&m); drop(held); }""") +
                             "rustc -g a.rs"),
    "node regex": Case("node -e \"/^(a+)+$/.test('a'.repeat(60) + '!')\"", ("busy", "node", "CPU")),
}

# These end, after too long.
SLOW = {
    "slow peer": python(
        SOCKETS + CONNECT.replace("c.settimeout(1); ", "") +
        "def fetch_price(): c.send(b'x'); c.recv(1)\nfor _ in range(6): fetch_price()",
        "slow", "127.0.0.1:7011", "fetch_price", "pricing",
        beside=("pricing", LISTEN + """import _thread, time
def serve():
    c = socket(fileno=s._accept()[0])
    while c.recv(1): time.sleep(0.3); c.send(b'y')
_thread.start_new_thread(serve, ())""")),
    "retry delays": python("import time\ndef back_off(): time.sleep(0.3)\n"
                           "for _ in range(5): back_off()", "slow", "asleep in back_off"),
    "one function": threaded("""#include <time.h>
        volatile int sum;
        __attribute__((noinline)) void mix(void) { for (int i = 0; i < 9999999; i++) sum += i; }
        int main(void) { while (clock() < CLOCKS_PER_SEC) mix(); }""", "slow", "CPU in mix"),
    "slow file": python("""import os
def append_entry(): os.write(journal, bytes(4096))
journal = os.open('slow/journal', os.O_WRONLY | os.O_CREAT)
for _ in range(12): append_entry()""", "slow", "waiting for .*slow/journal in append_entry",
                        setup="mkdir store slow; bindfs -f --write-rate=30k store slow >/dev/null "
                        "2>&1 & echo $! >> daemons; until mountpoint -q slow; do sleep 0.05; done",
                        needs="bindfs"),
    "redis slow command": Case("redis-cli -p 7011 -r 8 debug sleep 0.2",
                               ("slow", "7011", "redis-server"), daemon(REDIS)),
}

# The answer is a line for the shell that succeeds once the server is up.
IDLE = {
    "pool": threaded("""pthread_mutex_t m; pthread_cond_t work;
        void *serve(void *_) { pthread_mutex_lock(&m); pthread_cond_wait(&work, &m); return 0; }
        int main(void) { pthread_t t; for (int i = 0; i < 4; i++) pthread_create(&t, 0, serve, 0);
            creat("up", 0600); return pthread_join(t, 0); }""", "test -e up"),
    "redis": Case(f"{REDIS} & {await_port(7011)}; redis-cli -p 7011 subscribe news > up",
                  ("test -s up",)),
    "nginx": Case(NGINX, ("curl -s localhost:7011",), nginx("")),
    "python": python("""import concurrent.futures as f, http.server as h, queue, threading as t
f.ThreadPoolExecutor(2).submit(int)
t.Thread(target=queue.Queue().get).start()
h.ThreadingHTTPServer(('127.0.0.1', 7011), h.SimpleHTTPRequestHandler).serve_forever()""",
                     "curl -s localhost:7011"),
    "python workers": python("import multiprocessing as m, time\np = m.Pool(2); p.map(abs, [1])\n"
                             "open('up', 'w'); time.sleep(999)", "test -e up"),
    "node": Case("node -e \"require('http').createServer((q, r) => r.end()).listen(7011)\"",
                 ("curl -s localhost:7011",)),
    "java": java("""public static void main(String[] x) throws Exception {
        java.util.concurrent.Executors.newFixedThreadPool(2).submit(() -> 1);
        new java.net.ServerSocket(7011).accept(); }""", "ss -Hltn | grep 7011"),
    "sshd": Case("/usr/sbin/sshd -D -f /dev/null -h $D/key -p 7011", ("ss -Hltn | grep 7011",),
                 "ssh-keygen -q -t ed25519 -N '' -f key; mount -t tmpfs run /run; mkdir /run/sshd"),
    "follower": Case("touch up; tail -f up | grep error", ("test -e up",)),
}

# These end well, and without delay that anyone would want explained.
HEALTHY = {
    "sleep": Case("sleep 2"),
    "pipeline": Case("sleep 2 | cat"),
    "build": Case("make -j3 CFLAGS=-pipe a b c d e f", (),
                  MAIN + "for name in a b c d e f; do cp main.c $name.c; done"),
}


@contextlib.contextmanager
def staged(scene, case):
    try:
        findings.stage(scene, case)
        yield
    finally:
        scene.sh("test ! -e daemons || kill -KILL $(cat daemons)")


@contextlib.contextmanager
def running(scene, case):
    """The pid of the command, which has started before ttop."""
    with staged(scene, case):
        line = case.command if re.search(r"[;&|]\s", case.command.split("'")[0].split('"')[0]) \
            else "exec " + case.command
        process = scene.spawn(*scene.enter, "sh", "-c", line, stdout=subprocess.DEVNULL,
                              start_new_session=True)
        try:
            yield process.pid
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def attach(scene, pid, duration="1s"):
    return ttop.Trace(scene.ttop("explain", "--json", "-p", pid, "--for", duration)).where(
        type="finding")


def told(found):
    return [(finding["kind"], finding["text"], finding["evidence"]) for finding in found]


def is_right(found, case):
    kind, *patterns = case.answer
    return found and found[0]["kind"] == kind and all(re.search(pattern, found[0]["text"])
                                                      for pattern in patterns)


def check_endless(scene, case):
    """Looks until the program has got to where it hangs. Returns the first finding."""
    seen = []
    with running(scene, case) as pid:
        ttop.wait_until(lambda: seen.append(attach(scene, pid)) or is_right(seen[-1], case),
                        lambda: f"{case.answer} in {told(seen[-1])}")
    print(told(seen[-1]))
    return seen[-1][0]


def check_slow(scene, case):
    with staged(scene, case):
        found = findings.explain(scene, case.command)
    print(told(found))
    assert is_right(found, case), told(found)


def check_idle(scene, case):
    with running(scene, case) as pid:
        scene.sh(f"timeout {ttop.PATIENCE} sh -c 'until {case.answer[0]}; do sleep 0.05; done'")
        found = attach(scene, pid, "2s")
    assert {finding["kind"] for finding in found} <= {"note"}, told(found)


def check_no_hang(scene, case):
    with staged(scene, case):
        found = findings.explain(scene, case.command)
    assert not {finding["kind"] for finding in found} & {"hang", "busy"}, told(found)
