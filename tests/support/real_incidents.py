"""Incidents in servers, databases, and package and build tools.

In a scene, `serve COMMAND` starts a process that is not traced, and `listening PORT` waits for it.
"""
from .findings import Case

FUNCTIONS = r'''
serve() { "$@" >/dev/null 2>&1 </dev/null & echo $! >>servers; }
await() { until eval "$*"; do sleep 0.02; done; }
listening() { await "ss -Hltn sport = $1 | grep -q ."; }
small() { mkdir -p "$1"; mount -t tmpfs -o "${2:-size=64k}" small "$1"; }
nginx_with() {
    mkdir -p logs html
    echo "daemon off; pid $D/nginx.pid; error_log $D/logs/error.log; events {}
          http { access_log off; root $D/html; server { $1 } }" >nginx.conf
}
repository() {
    git init -q "$1"; echo one >"$1/file"; git -C "$1" add file
    git -C "$1" -c user.name=A -c user.email=a@example.org commit -qm one
}
package() {
    mkdir -p tool/DEBIAN tool/usr/share root/var/lib/dpkg
    printf 'Package: tool\nVersion: 1\nArchitecture: all\nMaintainer: A\nDescription: a\n' \
        >tool/DEBIAN/control
    head -c "$1" /dev/urandom >tool/usr/share/data; dpkg-deb -b tool tool.deb >/dev/null
}
'''
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups "
NGINX = "nginx -e stderr -p $D -c nginx.conf"
REDIS = "redis-server --save '' "
DPKG = "dpkg --root=$D/root --log=/dev/null -i tool.deb"
# Starts nginx, asks it for a page, and stops it.
ASK_NGINX = (f"sh -c '{NGINX} & until ss -Hltn | grep -q 7300; do sleep 0.05; done; "
             "curl -fsS http://127.0.0.1:7300/page; s=$?; kill $!; wait; exit $s'")


def incident(scene, command, answer):
    return Case(command, answer, FUNCTIONS + scene)


INCIDENTS = {
    "nginx-port": incident(
        f"serve {REDIS} --port 7300; listening 7300; nginx_with 'listen 127.0.0.1:7300;'",
        NGINX, ["7300", "redis-server"]),
    "nginx-foreign-address": incident(
        "nginx_with 'listen 192.0.2.9:7300;'", NGINX, [r"192\.0\.2\.9", "interface|address"]),
    "nginx-certificate": incident(
        "nginx_with \"listen 7300 ssl; ssl_certificate $D/tls/site.pem; "
        "ssl_certificate_key $D/tls/site.key;\"", NGINX, ["tls/site.pem"]),
    "nginx-forbidden": incident(
        "nginx_with 'listen 7300;'; echo a >html/page; chmod 600 html/page",
        ASK_NGINX, ["html/page", "-rw-------|0?600"]),
    "nginx-upstream": incident(
        "nginx_with 'listen 7300; location / { proxy_pass http://127.0.0.1:7301; }'",
        ASK_NGINX, ["127.0.0.1:7301", "listen"]),
    "redis-port": incident(
        f"nginx_with 'listen 7300;'; serve {NGINX}; listening 7300",
        REDIS + "--port 7300", ["7300", "nginx"]),
    "redis-read-only": incident(
        "small data ro", REDIS + "--port 7300 --dir data --appendonly yes",
        ["read-only", "data"]),
    "redis-stale-socket": incident(
        f"serve {REDIS} --port 0 --unixsocket redis.sock; await test -S redis.sock; "
        "kill -9 $!; wait $! || :",
        "redis-cli -s redis.sock ping", ["redis.sock", "stale|nobody|no process"]),
    "redis-private-socket": incident(
        f"serve {REDIS} --port 0 --unixsocket redis.sock --unixsocketperm 700; "
        "await test -S redis.sock",
        NOBODY + "redis-cli -s redis.sock ping", ["redis.sock", "rwx------|0?700"]),
    "redis-other-address": incident(
        f"ip address add 192.0.2.1/32 dev lo; serve {REDIS} --port 7300 --bind 192.0.2.1; "
        "listening 7300",
        "redis-cli -p 7300 ping", ["192.0.2.1:7300", "redis-server"]),
    "sqlite-locked": incident(
        "sqlite3 shop.db 'create table t(a)'; mkfifo orders; "
        "serve sh -c 'exec sqlite3 shop.db 0<>orders'; "
        "printf 'begin exclusive;\\n.once locked\\nselect 1;\\n' >orders; await test -s locked",
        "sqlite3 shop.db 'insert into t values(1)'", ["shop.db", "lock", r"sqlite3 \(pid"]),
    "sqlite-journal": incident(
        "mkdir db; sqlite3 db/shop.db 'create table t(a)'; chown 65534 db/shop.db",
        NOBODY + "sqlite3 db/shop.db 'insert into t values(1)'", ["/db", "drwxr-xr-x|0?755"]),
    "sqlite-full": incident(
        "small db", "sqlite3 db/shop.db 'create table t as select randomblob(500000)'",
        ["/db", r"\bfull"]),
    "dpkg-locked": incident(
        "package 10; serve /usr/bin/python3 -c \"import fcntl, time\n"
        "f = open('root/var/lib/dpkg/lock-frontend', 'w'); fcntl.lockf(f, fcntl.LOCK_EX)\n"
        "open('locked', 'w'); time.sleep(600)\"; await test -e locked",
        DPKG, ["lock-frontend", "python3"]),
    "dpkg-full": incident("package 300000; small root/usr", DPKG, ["root/usr", r"\bfull"]),
    "apt-proxy": incident(
        "mkdir -p lists/partial; echo 'deb http://127.0.0.1:7300/debian stable main' >sources",
        "apt-get -o Dir::Etc::sourcelist=$D/sources -o Dir::Etc::sourceparts=- "
        "-o Dir::State::lists=$D/lists -o Dir::Cache=$D -o Acquire::Retries=0 "
        "-o APT::Sandbox::User=root -o APT::Update::Error-Mode=any "
        "-o Acquire::http::Proxy::127.0.0.1=http://127.0.0.1:3128 update",
        ["127.0.0.1:3128", "listen"]),
    "git-stale-lock": incident(
        "repository app; touch app/.git/index.lock app/new", "git -C app add new",
        ["index.lock", "exists"]),
    "git-objects-of-root": incident(
        "repository app; echo two >app/new; chown -R 65534 app; chown -R 0 app/.git/objects",
        NOBODY + "env HOME=$D git -C app add new", [r"\.git/objects", "root"]),
    "git-over-ssh": incident(
        "", "git clone ssh://127.0.0.1:7322/app", ["127.0.0.1:7322", "listen"]),
    "make-missing-tool": incident(
        r"printf 'all:\n\ttrue\n\tprotogen -o a.c a.proto\n' >Makefile", "make", ["protogen"]),
    "gcc-missing-header": incident(
        r"printf '#include <stdio.h>\n#include <widget.h>\n' >a.c", "gcc -c a.c", ["widget.h"]),
    "gcc-no-inodes": incident(
        "small out nr_inodes=2; touch out/old; echo 'int a;' >a.c", "gcc -c a.c -o out/a.o",
        ["/out", "inode"]),
    "ld-missing-library": incident(
        "echo 'int main(){}' >a.c", "gcc a.c -lwidget", ["libwidget"]),
    "loader-missing-library": incident(
        "echo 'int f(){}' | gcc -shared -xc - -o libwidget.so; "
        "echo 'int f(); int main(){f();}' | gcc -xc - -o app -L. -lwidget",
        "./app", ["libwidget.so"]),
    "tar-file-size": incident(
        "head -c 300000 /dev/zero >big", "prlimit --fsize=100000 tar cf all.tar big",
        ["FSIZE|ulimit -f"]),
    "tar-owner": incident(
        "touch file; tar cf all.tar file; mkdir -m 777 out",
        NOBODY + "tar xf all.tar --same-owner -C out", ["file", "CAP_CHOWN"]),
    "rsync-immutable": incident(
        "mkdir from to; echo new >from/hosts; echo older >to/hosts; chattr +i to/hosts",
        "rsync -a from/ to/", ["hosts", "immutable"]),
    "umount-busy": incident(
        "small backup; serve env -C backup sleep 600; await 'readlink /proc/$!/cwd | grep -q kup'",
        "umount backup", ["backup", "sleep"]),
    "cp-over-running": incident(
        "cp /bin/sleep worker; serve ./worker 600; await 'readlink /proc/$!/exe | grep -q worker'",
        "cp /bin/true worker", [r"worker \(pid", "run|execut"]),
    "curl-no-route": incident("", "curl -sS http://192.0.2.7/", ["192.0.2.7", "route"]),
    "node-leaks-sockets": incident(
        "echo 'for (let i = 0; i < 99; i++) require(\"net\").createServer().listen(7400 + i)' "
        ">app.js", "prlimit --nofile=64 node app.js", ["NOFILE|ulimit -n", "socket|TCP"]),
    "node-missing-module": incident(
        "echo 'require(\"left-pad\")' >app.js", "node app.js", ["left-pad"]),
    "java-missing-directory": incident(
        "echo 'class A { public static void main(String[] a) throws Exception { "
        "new java.io.FileWriter(\"logs/audit.log\"); } }' >A.java",
        "java -Xshare:auto -XX:TieredStopAtLevel=1 A.java", ["logs/audit.log"]),
    "missing-interpreter": incident(
        r"printf '#!/usr/bin/pyhton3\n' >job; chmod +x job", "bash -c './job; exit'",
        ["pyhton3"]),
    "xz-cpu-limit": incident(
        "", "prlimit --cpu=1:5 sh -c 'xz -9 </dev/urandom >/dev/null; exit'",
        ["xz", "RLIMIT_CPU|ulimit -t"]),
    "perl-missing-module": incident("", "perl -MAcme::Widget -e 1", ["Widget.pm", "/Acme"]),
    "sshd-port": incident(
        f"serve {REDIS} --port 7300; listening 7300; ssh-keygen -q -N '' -t ed25519 -f key; "
        "small /run; mkdir /run/sshd",
        "/usr/sbin/sshd -D -E $D/log -f /dev/null -h $D/key -o ListenAddress=127.0.0.1:7300",
        ["7300", "redis-server"]),
    "go-read-only-cache": incident(
        "small cache ro; echo 'package main; func main() {}' >a.go",
        "env GOCACHE=$D/cache/go go build a.go", ["/cache", "read-only"]),
}
