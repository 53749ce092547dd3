"""Real commands that work, however many of their calls fail."""
from .findings import Case
from .incidents import AWAIT_PORT, COMMIT, FULL, MAIN, NGINX, NOBODY, PG, nginx, write


def line(command, setup="", needs=""):
    return Case(command, (), setup, (), needs)


QUICK = {
    "ls": line("ls -l /usr/lib /etc"),
    "python": line("$PY -c 'import json, ssl, asyncio, sqlite3, subprocess as s; s.run(\"id\")'"),
    "shell tests": line("grep -q x /dev/null || ls /nope 2>/dev/null || yes | head -1"),
    "move across mounts": line("mkdir -p small/a/b && mv main.c small/a", FULL + MAIN),
    "git": line(f"git init -q . && git add . && {COMMIT} && git status && git gc -q", MAIN),
    "make": line("make main", MAIN),
}

OTHERS = {
    "user ls": line("$USER_ ls -la /etc /proc/self/"),
    "user ps": line("$USER_ ps auxe"),
    "user ss": line("$USER_ ss -tulpn"),
    "user copy": line("$USER_ cp -a /etc/passwd /etc/skel ."),
    "user df": line("$USER_ df -h ."),
    "find": line("find /usr/include -name 'std*' -newer /etc/passwd"),
    "tar": line("tar czf a.tgz -C /usr/include linux && $USER_ tar xzf a.tgz"),
    "sort": line("seq 99999 | sort -S 100k -T . | uniq | tail -1"),
    "background killed": line("sleep 99 & kill $!; wait; true"),
    "own timeout": line("timeout 0.1 sleep 9 || true"),
    "bash login": line("bash -lic true"),
    "perl": line("perl -MPOSIX -MFile::Temp=tempfile -e 'tempfile; eval { require No }'"),
    "node": line("node -e \"require('child_process').execSync('id'); require('https')\""),
    "npm": line("HOME=$D npm init -y", needs="npm"),
    "java": line("java A.java",
                 write("A.java", "class A { public static void main(String[] a) {} }")),
    "go": line("GOCACHE=$D/cache go vet a.go", "echo 'package main; func main() {}' > a.go"),
    "rustc": line("rustc a.rs", "echo 'fn main() {}' > a.rs"),
    "c++": line("g++ a.cc && ./a.out", "printf '#include <string>\\nint main() {}' > a.cc"),
    "cmake": line("cmake -B out . && make -C out", MAIN + write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.10)
        project(a C)
        include(CheckIncludeFile)
        check_include_file(nope.h NOPE)
        add_executable(a main.c)"""), "cmake"),
    "configure": line("./configure", write("configure.ac", """AC_INIT(a, 1)
        AC_CHECK_HEADERS(nope.h)
        AC_CHECK_LIB(nope, f)
        AC_OUTPUT""") + "autoconf", "autoconf"),
    "venv": line("$PY -m venv --without-pip v && v/bin/python -m compileall -q ."),
    "dpkg": line("dpkg -l bash && dpkg -S /bin/sh"),
    "apt": line("$USER_ apt-cache policy bash"),
    "getent": line("getent hosts localhost && id nobody"),
    "ip": line("ip address && ip route"),
    "ssh-keygen": line("ssh-keygen -q -t ed25519 -N '' -f key"),
    "sqlite": line("sqlite3 db 'pragma journal_mode=wal; create table t(a); vacuum'",
                   needs="sqlite3"),
    "rsync": line("$USER_ rsync -a /usr/include/net copy", needs="rsync"),
    "gdb": line("gdb -batch -ex run /bin/true", needs="gdb"),
    "nginx": line(f"{NGINX} & {AWAIT_PORT}; curl -fv localhost:7011/main.c && kill $! && wait",
                  MAIN + nginx("root .; try_files $uri.gz $uri =404;")),
    "wget": line(f"{NGINX} & {AWAIT_PORT}; wget -O- localhost:7011/main.c && kill $! && wait",
                 MAIN + nginx("root .;"), "wget"),
    "redis": line(f"redis-server --port 7011 & {AWAIT_PORT}; redis-cli -p 7011 bgsave && "
                  "redis-cli -p 7011 shutdown && wait"),
    "waits for a server": line("(sleep 0.3; exec redis-server --port 7011) & "
                               "until redis-cli -p 7011 ping; do sleep 0.05; done; "
                               "redis-cli -p 7011 shutdown && wait"),
    "postgres": line(f"{NOBODY} {PG}/initdb -N -D db && {NOBODY} {PG}/pg_ctl -D db -o "
                     f"'-p 7011 -k '$D -w start && {NOBODY} {PG}/psql -h localhost -p 7011 -l && "
                     f"{NOBODY} {PG}/pg_ctl -D db stop", needs="psql"),
}
