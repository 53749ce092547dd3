"""Incidents with a known cause, and what the first finding must say of each."""
from .family import nginx_log
from .findings import Case

LISTEN = "s = socket(); s.bind(('127.0.0.1', 7011)); s.listen(0)\n"
CONNECT = "c = socket(); c.settimeout(1); c.connect(('127.0.0.1', 7011))\n"
FULL = "mkdir small; mount -t tmpfs -o size=16k,mode=1777 small small\n"
READ_ONLY = "mkdir fixed; mount -t tmpfs -o ro fixed fixed\n"
MAIN = "echo 'int main(void) { return 0; }' > main.c\n"
COMMIT = "git -c user.name=a -c user.email=a@b commit -q --allow-empty -m x"
NOBODY = "setpriv --reuid=65534 --clear-groups"
PG = "/usr/lib/postgresql/*/bin"


def write(name, text):
    return f"cat > {name} <<'END'\n{text}\nEND\n"


def python(code, *answer, setup="", prefix="", **more):
    return Case(f"{prefix} $PY app.py", answer, setup + "\n" + write("app.py", code), **more)


def compiled(code, *answer, **more):
    return Case("./app", answer, write("app.c", code) +
                "gcc -O2 -g -w -fpermissive -D_GNU_SOURCE app.c -o app", **more)


def go(code, *answer):
    return Case("./a", answer, write("a.go", "package main\n" + code) +
                "GOCACHE=$D/cache go build a.go")


def nginx(server):
    return write("nginx.conf", f"""daemon off; pid nginx.pid; error_log error.log; events {{}}
        http {{ access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
                uwsgi_temp_path .; scgi_temp_path .; server {{ listen 7011; {server} }} }}""")


NGINX = f"nginx {nginx_log('error.log')} -p $D -c nginx.conf"
AWAIT_PORT = "until ss -Hltn | grep -q 7011; do sleep 0.05; done"
ASK_NGINX = f"{NGINX} & {AWAIT_PORT}; curl -s 127.0.0.1:7011; kill $!; wait"
SOCKETS = "from socket import *\n"

# One for each kind of cause.
SMALL = {
    "missing file": python("def load():\n    return open('billing.conf')\n"
                           "import json, ssl, locale\nload()", r"\$D/billing.conf", "ENOENT"),
    "port taken": python(SOCKETS + LISTEN, "7011", "oldserver", beside=("oldserver", LISTEN)),
    "text busy": Case("env ./tool", ("uploader",), "cp /bin/true tool",
                      ("uploader", "f = open('tool', 'ab')")),
    "lock taken": Case("flock -n job.lock true", ("job.lock", "nightly"), "",
                       ("nightly", "f = open('job.lock', 'w'); fcntl.flock(f, fcntl.LOCK_EX)")),
    "leaked files": python("import os\nfor _ in range(61): os.open('/etc/passwd', 0)\nos.pipe()",
                           "make a pipe", "NOFILE.* 64", "/etc/passwd",
                           prefix="prlimit --nofile=64"),
    "noexec library": python("import ctypes; ctypes.CDLL('plugins/p.so')", "noexec", r"\$D/plugins",
                             setup="mkdir plugins; mount -t tmpfs -o noexec x plugins\n" + MAIN +
                             "gcc -shared -fPIC main.c -o plugins/p.so"),
    "disk full": Case("dd if=/dev/zero of=small/out bs=4k count=99", (r"\$D/small/out", "full"),
                      FULL),
    "two mounts": python("import os; open('part', 'w'); os.rename('part', 'small/whole')",
                         r"mount \$D/small", setup=FULL),
    "huge variable": python("import os; os.execve('/bin/true', ['true'], {'FLAGS': 'x' * 200000})",
                            "FLAGS", "131072"),
    "filtered call": compiled("""#include <linux/filter.h>
        #include <sys/syscall.h>
        int main(void) {
            struct sock_filter f[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mkdirat, 0, 1), BPF_STMT(BPF_RET, 0x50001),
                BPF_STMT(BPF_RET, 0x7fff0000) };
            struct sock_fprog program = { 4, f };
            syscall(SYS_seccomp, 1, 0, &program);
            return !!mkdirat(-100, "state", 0700);
        }""", "mkdir", "seccomp"),
    "low port": python(SOCKETS + LISTEN.replace("7011", "80"), "CAP_NET_BIND_SERVICE",
                       prefix="$USER_"),
    "crlf script": Case("env ./start", ("carriage return", "/bin/sh"),
                        r"printf '#!/bin/sh\r\ntrue\r\n' > start; chmod +x start"),
    "other address": python(SOCKETS + CONNECT, r"database .*::1\]:7011", beside=(
        "database", "s = socket(AF_INET6); s.bind(('::1', 7011)); s.listen()")),
    "reset by peer": python(
        SOCKETS + CONNECT + "c.settimeout(None); c.send(b'xy'); c.recv(1)", "ECONNRESET",
        "127.0.0.1:7011", beside=("gateway", LISTEN + "import _thread\n"
                                  "_thread.start_new_thread(lambda: socket(fileno=s._accept()[0])"
                                  ".recv(1), ())")),
    "full backlog": python(SOCKETS + CONNECT, "127.0.0.1:7011", "accept queue",
                           beside=("gateway", LISTEN + CONNECT)),
    "no resolver": Case("getent hosts db.example.test", (r"db\.example\.test", "127.0.0.1:53"),
                        "echo nameserver 127.0.0.1 > r; mount --bind r /etc/resolv.conf"),
    "netlink refusal": Case("ip route add 192.0.2.0/24 via 198.51.100.1 2>/dev/null",
                            ("NEWROUTE 192.0.2.0/24", "invalid gateway")),
    "ring open": compiled("""#include <linux/io_uring.h>
        #include <sys/mman.h>
        #include <sys/syscall.h>
        int main(void) {
            struct io_uring_params p = { 0 };
            int fd = syscall(SYS_io_uring_setup, 1, &p);
            char *ring = mmap(0, 4096, 3, MAP_SHARED, fd, IORING_OFF_SQ_RING);
            struct io_uring_sqe *e = mmap(0, sizeof(*e), 3, MAP_SHARED, fd, IORING_OFF_SQES);
            *e = (struct io_uring_sqe){ IORING_OP_OPENAT, .fd = -100, .addr = (long)"segment-7" };
            *(unsigned *)(ring + p.sq_off.tail) = 1;
            syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, 0, 0);
            return ((struct io_uring_cqe *)(ring + p.cq_off.cqes))->res < 0;
        }""", "ENOENT", "segment-7"),
    "killed": Case("echo $$ > pid; exec sleep 99", ("SIGKILL", "watchdog"), "mkfifo pid", (
        "watchdog", "import _thread\n"
        "_thread.start_new_thread(lambda: os.kill(int(open('pid').read()), 9), ())")),
    "crash": compiled("int main(int n, char **v) { return *(volatile char *)v[n]; }",
                      "SIGSEGV", "0x0"),
    "silent search": compiled("""int main(void) {
        return open("/etc/shop/shop.ini", 0) < 0 && open("conf/shop.ini", 0) < 0; }""", "shop.ini"),
    "vague words": compiled("""#include <stdio.h>
        int main(void) { if (fopen("/etc/a/billing.conf", "r") || fopen("/opt/billing.conf", "r"))
            return 0; fputs("cannot load settings\\n", stderr); return 1; }""",
                            'saying "cannot load settings", after it could not find billing.conf: '
                            "it is not in /etc/a, /opt"),
    "own words": python("import json; raise ValueError('the price is negative')",
                        "^python.* exited with 1: .*price is negative"),
    "tolerated before": Case("ls /opt/x 2>/dev/null; id; echo 'error: bad value' >&2; exit 3",
                             ("^sh exited with 3: .*bad value",)),
}

REAL = {
    "nginx port": Case(NGINX, ("nginx cannot listen", "oldserver"), nginx(""),
                       ("oldserver", LISTEN)),
    "nginx certificate": Case(NGINX, ("site.pem", "ENOENT"), nginx(
        "listen 7012 ssl; ssl_certificate site.pem; ssl_certificate_key site.key;")),
    "nginx syntax": Case(NGINX, ("unknown directive",), nginx("lisen 1;")),
    "redis port": Case("redis-server --port 7011", ("7011", "oldserver"), "",
                       ("oldserver", LISTEN)),
    "redis log": Case("$USER_ redis-server --logfile logs/redis.log", ("logs", "uid 4242"),
                      "mkdir logs"),
    "redis directory": Case("redis-server --dir data", (r"\$D/data", "ENOENT")),
    "redis client": Case("redis-cli -p 7011 ping", ("7011", "nobody listens")),
    "redis stale socket": Case("redis-cli -s r.sock ping", ("r.sock", "ECONNREFUSED"),
                               "$PY -c \"import socket as s; s.socket(1).bind('r.sock')\""),
    "psql no server": Case("psql -h /run/nowhere", (r"\.s\.PGSQL\.5432",), needs="psql"),
    "initdb full": Case(f"{NOBODY} {PG}/initdb -D small/db", ("small/db", "ENOSPC"), FULL,
                        needs="psql"),
    "sqlite locked": Case("sqlite3 db 'insert into t values(1)'", ("db", "backup"),
                          "sqlite3 db 'create table t(a)'",
                          ("backup", "f = open('db', 'r+'); fcntl.lockf(f, fcntl.LOCK_EX)"),
                          "sqlite3"),
    "sqlite read-only": Case("$USER_ sqlite3 db 'insert into t values(1)'", ("db", "uid 4242"),
                             "sqlite3 db 'create table t(a)'", needs="sqlite3"),
    "git lock": Case("git add .", ("index.lock", "EEXIST"), "git init -q; touch a .git/index.lock"),
    "git no repository": Case("git status", ("not a git repository",)),
    "git hook": Case(COMMIT, ("pre-commit", "/usr/bin/ruby9"), "git init -q\n" + write(
        ".git/hooks/pre-commit", "#!/usr/bin/ruby9") + "chmod +x .git/hooks/pre-commit"),
    "git clone refused": Case("git clone http://127.0.0.1:7011/x.git", ("7011", "nobody listens")),
    "git objects": Case("$USER_ git -c safe.directory='*' add a", (r"\.git/objects", "uid 4242"),
                        "git init -q; echo 1 > a; chown 4242 . .git"),
    "make header": Case("make", ("cc1 cannot", r"zmq9\.h"),
                        "echo '#include <zmq9.h>' > a.c; echo 'all: a.o' > Makefile"),
    "make compiler": Case("make CC=gcc-99", ("gcc-99",), MAIN + "echo 'all: main' > Makefile"),
    "make parallel": Case("make -j3", (r"\$D/fixed/out", "read-only"), READ_ONLY + write(
        "Makefile", "all: a b c\na:; @! grep -q x /dev/null\nb:; cp Makefile fixed/out\n"
                    "c:; sleep 0.2; ls")),
    "parallel compile error": Case("make -j2 a.o b", ("cc1 exited with 1", "undeclared"),
                                   "echo 'int f(void) { return x; }' > a.c; "
                                   "echo 'b:; sleep 0.5' > Makefile"),
    "compile error": Case("make a.o", ("cc1 exited with 1", "undeclared"),
                          "printf '#include <stdio.h>\\nint f(void) { return x; }' > a.c"),
    "link library": Case("gcc main.c -lzmq9", (r"libzmq9\.so",), MAIN),
    "compiler temporary": Case("TMPDIR=$D/small gcc -g3 -c big.c", ("small", "ENOSPC"),
                               FULL + "echo '#include <stdlib.h>' > big.c"),
    "shared library": Case("./main", (r"libgone\.so", "never found"), MAIN +
                           "gcc -shared main.c -o libgone.so; "
                           "gcc main.c -o main -Wl,--no-as-needed -L. -lgone; rm libgone.so"),
    "unreadable library": Case("$USER_ ./main", (r"libown\.so", "uid 4242"), MAIN +
                               "gcc -shared main.c -o libown.so; gcc main.c -o main "
                               "-Wl,--no-as-needed,-rpath,$D -L. -lown; chmod 600 libown.so"),
    "cmake source": Case("cmake -S . -B out", ("CMakeLists.txt",), needs="cmake"),
    "go cache": Case("GOCACHE=$D/fixed/cache go build a.go", ("fixed", "read-only"),
                     READ_ONLY + "echo 'package main; func main() {}' > a.go"),
    "rustc output": Case("$USER_ rustc --emit=metadata a.rs -o out/a", ("out", "uid 4242"),
                         "mkdir out; echo 'fn main() {}' > a.rs"),
    "dpkg lock": Case("dpkg --admindir=db --log=log --configure -a", ("lock", "upgrader"),
                      "mkdir -p db/updates; touch db/status",
                      ("upgrader",
                       "f = open('db/lock-frontend', 'w'); fcntl.lockf(f, fcntl.LOCK_EX)")),
    "apt as user": Case("$USER_ apt-get -o Dir::State::status=$D/db/status install nothing",
                        ("lock-frontend", "uid 4242"), "mkdir db; touch db/status"),
    "tar full": Case("tar -C small -xf a.tar", ("small", "full"),
                     FULL + "head -c 99999 /dev/zero > big; tar cf a.tar big"),
    "tar compressor": Case("tar -I lz9 -cf a.tlz a", ("lz9",), "touch a"),
    "rsync denied": Case("$USER_ rsync -a from/ to/", ("secret", "uid 4242"),
                         "mkdir from; touch from/a from/secret from/z; chmod 600 from/secret",
                         needs="rsync"),
    "curl refused": Case("curl -s http://localhost:7011/", ("7011", "nobody listens")),
    "curl certificate": Case("curl --cacert ca.pem https://127.0.0.1:7011/", ("ca.pem",), "",
                             ("server", LISTEN)),
    "curl no answer": Case("curl -sm1 http://127.0.0.1:7011/", ("7011", "answer"), "",
                           ("gateway", LISTEN)),
    "curl no route": Case("curl http://192.0.2.1/", ("192.0.2.1", "route")),
    "ssh refused": Case("ssh -p 7011 127.0.0.1", ("7011", "nobody listens")),
    "sshd host key": Case("/usr/sbin/sshd -D -e -f /dev/null -h key", ("key",)),
    "node module": Case("node -e \"require('left-pad9')\"", ("left-pad9",)),
    "node port": Case("node -e \"require('net').createServer().listen(7011)\"",
                      ("7011", "oldserver"),
                      "", ("oldserver", LISTEN)),
    "node file": Case("node -e \"require('fs').promises.readFile('data/users.json')\"",
                      ("users.json",)),
    "node spawn": Case("node -e \"require('child_process').spawn('ffmpeg9')\"", ("ffmpeg9",)),
    "java file": Case("java A.java", ("keys.p12",), write("A.java", """class A {
        static void down(int n) throws Exception {
            if (n > 0) down(n - 1); else new java.io.FileInputStream("keys.p12"); }
        public static void main(String[] a) throws Exception { down(30); } }""")),
    "java jar": Case("java -jar shop.jar", ("shop.jar",)),
    "java memory": Case("prlimit --as=300000000 java -Xmx1g -version", ("RLIMIT_AS",)),
    "perl module": Case("perl -MShop::Cart -e1", ("Cart.pm",)),
    "python module": python("import yaml9", "yaml9"),
    "python child": python("import subprocess; subprocess.run(['pg_dump9'])", "pg_dump9"),
    "python checked child": python(
        "import subprocess as s; s.run(['cp', 'app.py', 'fixed'], check=True, capture_output=True)",
        "cp cannot", "read-only", setup=READ_ONLY),
    "python wraps": python("import sys\ntry: open('/etc/shadow')\nexcept OSError: "
                           "sys.exit('startup failed')", "/etc/shadow", "uid 4242",
                           prefix="$USER_"),
    "python threads": python("import threading as t, time\nfor _ in range(20): "
                             "t.Thread(target=time.sleep, args=[9], daemon=True).start()",
                             "RLIMIT_NPROC", prefix="prlimit --nproc=5 $USER_"),
    "python goes on": python("import logging\nlogging.basicConfig(filename='log')\ntry: "
                             "open('fixed/state', 'w')\nexcept OSError: logging.exception('lost')",
                             "fixed/state", "read-only", setup=READ_ONLY),
    "file size limit": Case("prlimit --fsize=1000 cp /bin/sh copy", ("RLIMIT_FSIZE",)),
    "busy mount": Case("umount small", ("small", "indexer"), FULL,
                       ("indexer", "os.chdir('small')")),
    "pipeline": Case("bash -o pipefail -c 'yes | sort -o fixed/out -m'", ("fixed/out", "read-only"),
                     READ_ONLY),
    "script cleans up": Case("bash -ec \"trap 'rm -f a; rm -f b' EXIT; test -e x || date; "
                             "install /bin/sh fixed/sh\"", ("fixed/sh", "read-only"), READ_ONLY),
    "not executable": Case("bash -c ./deploy", ("deploy", "EACCES"), "echo true > deploy"),
    "dangling link": Case("cat current/app.ini", ("dangling", "release-7"),
                          "ln -s release-7 current"),
    "retries until killed": Case("timeout 1 sh -c 'until redis-cli -p 7011 ping 2>/dev/null; "
                                 "do sleep 0.1; done'", ("7011", "nobody listens")),
    "assertion": compiled("#include <assert.h>\nint main(int n) { assert(n == 5); }",
                          "SIGABRT", "n == 5"),
    "nginx forbidden": Case(ASK_NGINX, (r"index\.html", "uid 65534"),
                            nginx("root .;") + "touch index.html; chmod 600 index.html"),
    "nginx closed directory": Case(ASK_NGINX, ("site", "may not search"), nginx("root site;") +
                                   "mkdir -m 700 site; touch site/index.html"),
    "nginx socket": Case(ASK_NGINX, (r"fpm\.sock", "uid 65534"),
                         nginx("location / { fastcgi_pass unix:fpm.sock; }"),
                         ("fpm", "s = socket(AF_UNIX); s.bind('fpm.sock'); s.listen()")),
    "nginx no upstream": Case(ASK_NGINX, ("nginx cannot connect to 127.0.0.1:7012",),
                              nginx("location / { proxy_pass http://127.0.0.1:7012; }")),
    "nginx slow upstream": Case(ASK_NGINX, ("127.0.0.1:7012",), nginx(
        "location / { proxy_pass http://127.0.0.1:7012; proxy_read_timeout 1; }"),
        ("shop", LISTEN.replace("7011", "7012"))),
    "redis cannot save": Case(
        f"redis-server --port 7011 --dir fixed & {AWAIT_PORT}; redis-cli -p 7011 save; "
        "redis-cli -p 7011 shutdown nosave; wait", ("fixed", "read-only"), READ_ONLY),
    "postgres port": Case(
        f"{NOBODY} {PG}/pg_ctl -D db -l log -o '-h 127.0.0.1 -p 7011 -k '$D start",
        ("7011", "oldserver"), f"{NOBODY} {PG}/initdb -N -D db", ("oldserver", LISTEN), "psql"),
    "daemon dies later": Case("(sleep 0.2; exec cat keys.pem) 2>log & exit 0", (r"keys\.pem",)),
    "child crashes": Case("./app; true", ("SIGSEGV",),
                          "echo 'int main() { *(int *)8 = 1; }' | gcc -w -xc - -o app"),
    "xargs": Case("ls -d /etc/passwd /etc/shadow /etc/group | $USER_ xargs -n1 cat >/dev/null",
                  ("/etc/shadow",)),
    "go reads": go("""import ("log"; "os")
        func main() { if _, e := os.ReadFile("shop.yaml"); e != nil { log.Fatal("no way") } }""",
                   r"shop\.yaml"),
    "go panics": go('func main() { panic("no price") }', "panic: no price"),
    "rust unwraps": Case("./a", (r"shop\.toml",), write(
        "a.rs", 'fn main() { std::fs::read("shop.toml").unwrap(); }') + "rustc a.rs"),
    "c++ throws": Case("./a.out", ("fixed/x", "read-only"), READ_ONLY + write(
        "a.cc", "#include <filesystem>\n"
        'int main() { std::filesystem::create_directory("fixed/x"); }') + "g++ a.cc"),
    "crash after fopen": compiled('#include <stdio.h>\nint main() { fgetc(fopen("a.ini", "r")); }',
                                  "SIGSEGV", r"a\.ini"),
    "java port": Case("java A.java", ("7011", "oldserver"), write(
        "A.java", "class A { public static void main(String[] a) throws Exception {"
        "new java.net.ServerSocket(7011); } }"), ("oldserver", LISTEN)),
    "java class": Case("java -cp lib shop.Main", (r"shop\.Main|Main\.class",), "mkdir lib"),
    "java logic": Case("java A.java", ("ArithmeticException",), write(
        "A.java", "class A { public static void main(String[] a) { int b = 1 / a.length; } }")),
    "node logic": Case("node -e 'null.price'", ("TypeError",)),
    "python unknown host": python(
        "import urllib.request as u; u.urlopen('http://shop.example.test')", r"shop\.example\.test",
        setup="echo nameserver 127.0.0.1 >r; mount --bind r /etc/resolv.conf"),
    "python sqlite directory": python(
        "import sqlite3; sqlite3.connect('data/db').execute('create table t(a)')", r"\$D/data"),
    "python unreadable package": python("import shop", "shop", "uid 4242", prefix="$USER_",
                                        setup="touch shop.py; chmod 600 shop.py"),
    "python reads nothing": python(
        "import configparser; c = configparser.ConfigParser(); c.read('shop.ini'); c['db']",
        "KeyError", r"shop\.ini"),
    "command not found": Case("bash -ec 'jq9 . a; echo ok'", ("jq9",)),
    "python memory": python("x = bytearray(1 << 30)", "RLIMIT_AS", prefix="prlimit --as=200000000"),
    "python logic as user": python("import json, ssl\n{}['price']", "exited with 1: .KeyError",
                                   prefix="$USER_"),
    "unexecutable in path": Case("PATH=$D:$PATH env deploy", ("deploy", "EACCES"), "touch deploy"),
    "inodes": Case("cp -r /usr/include/net small", ("inodes",),
                   "mkdir small; mount -t tmpfs -o nr_inodes=4 small small"),
    "link loop": Case("tar chf a.tar a", ("loop",), "ln -s a b; ln -s b a"),
    # The loader is named only if the look comes before the process, and so its root, is gone.
    "chroot loader": Case("chroot . /true", ("cannot run /true", "ENOENT"), "cp /bin/true ."),
    "signal refused": Case("$USER_ kill -0 1", ("kill", "EPERM")),
    "mount refused": Case("$USER_ unshare -m true", ("CAP_SYS_ADMIN",)),
    "http 404": Case(
        f"{NGINX} & {AWAIT_PORT}; curl -fsS localhost:7011/a.js; s=$?; kill $!; exit $s",
        (r"a\.js", "ENOENT"), nginx("root .;")),
    "server is stopped after a reset": Case(
        f"$PY app.py & {AWAIT_PORT}; $PY client.py; s=$?; sleep 0.2; kill $!; exit $s",
        ("certificate is not trusted",), write("app.py", SOCKETS + LISTEN + """import time
c, _ = s.accept(); c.send(b"hello")
try: c.recv(1)
except OSError: time.sleep(100)""") + write("client.py", SOCKETS + """
c = create_connection(("127.0.0.1", 7011)); c.recv(1); c.close()
raise SystemExit("error: the certificate is not trusted")""")),
    "deleted directory": Case("mkdir a; cd a; rmdir ../a; exec git status",
                              ("git cannot", "working directory has been deleted")),
    "labelled line": Case("git -C a status", ("fatal: detected dubious ownership",),
                          "git init -q a; chown -R 4242 a"),
    "constructor before": Case("ssh-keygen -y -f id", (r'255: "Load key .* bad permissions"$',),
                               "ssh-keygen -qN '' -t ed25519 -f id; chmod 644 id"),
    "dot file before": Case("HOME=/home/absent exec curl -s nope://", ("the reason is unknown",)),
    "no terminal before": Case("setsid -w bash -uc 'echo $PRICE'", ('PRICE: unbound variable"$',)),
    "another name": compiled("""#include <stdio.h>
        int main(void) { access("/tmp/ticket9", 0);
            fputs("fatal: role \\"shop\\" does not exist\\n", stderr); return 2; }""",
                             r'app exited with 2: "fatal: role "shop" does not exist"$'),
    "ignored write": compiled("""int main(void) { static char b[99999];
        write(creat("/dev/full", 0), b, sizeof(b)); return 0; }""", "/dev/full", "ENOSPC"),
}
