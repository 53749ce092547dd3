"""Real programs whose good runs must not differ, and the reading of a diff."""
import contextlib
import http.server
import os
import shutil
import threading

from . import ttop

ALL_CALLS, EXPLAIN = ["trace", "-g", "--explain"], ["explain"]

# Each is a shell script that runs in an empty directory of its own. $URL is a server.
PROGRAMS = {
    "make": """printf 'app: a.o b.o\\n\\tcc -o $@ $^\\n' >Makefile
        echo 'int f(void){return 0;}' >a.c
        printf '#include <stdio.h>\\nint f(void); int main(void){return f();}' >b.c
        make -j2 && ./app""",
    "git": """git init -q r; cd r; echo $$ >a; git add a
        git -c user.name=a -c user.email=a@b commit -qm "$(date +%N)"; git status; git gc -q
        git clone -q . "$(mktemp -d -p ..)"; git log""",
    "python3": """/usr/bin/python3 -c 'import json, os, socket, subprocess, tempfile, threading
with tempfile.TemporaryDirectory() as d:
    os.path.exists(f"{d}/absent-{os.getpid()}"); tempfile.mkstemp(dir=d)
    server = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=lambda: server.accept()[0].send(b"x")).start()
    socket.create_connection(server.getsockname()).recv(1); subprocess.run(["ls", d])'""",
    "curl": "curl -so page $URL && curl -sI $URL",
    "tar": """tar -C /usr/include -czf a.tgz arpa net; d=$(mktemp -d); tar -C $d -xf a.tgz
        sed -i s/a/b/ $d/net/if.h; sort $d/net/* | head -1; rm -r $d""",
    "rsync": "rsync -a /usr/include/net copy; rsync -a --delete /usr/include/arpa/ copy",
    "sqlite3": "sqlite3 db 'create table t(a); insert into t values(random()); vacuum'",
    "perl": "perl -MFile::Temp -MPOSIX -e 'File::Temp->new; -e \"/tmp/x.$$\"; system \"true\"'",
    "node": """node -e 'const s = require("http").createServer((q, r) => r.end("x")).listen(0,
        "127.0.0.1", () => require("http").get({port: s.address().port, host: "127.0.0.1",
        agent: false}, r => r.resume().on("end", () => s.close())))'""",
    "java": "java -Xshare:auto -XX:TieredStopAtLevel=1 -version",
    "redis-server": """redis-server --port 0 --unixsocket s & until test -S s; do sleep 0.01; done
        redis-benchmark -s s -n 500 -c 4 -t set,get -q; redis-cli -s s save
        redis-cli -s s shutdown; wait""",
    "nginx": """echo "user root; daemon off; pid $PWD/pid; worker_processes 2; events {} http {
        access_log $PWD/log; $(for t in client_body proxy fastcgi uwsgi scgi; do
        echo "${t}_temp_path $PWD/t;"; done) server { listen unix:$PWD/s; root $PWD; } }" >conf
        nginx -e stderr -c $PWD/conf & until test -s pid; do sleep 0.01; done
        for p in conf absent conf; do curl -s --unix-socket s http://localhost/$p; done
        kill -QUIT $!; wait""",
}


@contextlib.contextmanager
def web_server():
    """Yields its address."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def record(path, script, how=ALL_CALLS, status=0, cwd=None, **variables):
    """Without a cwd, it runs in a new directory beside the recording."""
    if not cwd:
        (cwd := path.with_suffix("")).mkdir()
    ttop.run(*how, "-q", "-w", path, "--", "sh", "-ec", script, cwd=cwd, status=status,
             env={"PATH": "/usr/sbin:/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": str(cwd),
                  **{k: v for k, v in os.environ.items() if "SAN_OPTIONS" in k}, **variables},
             errors="replace")
    return path


def changes(good, bad, *options):
    return ttop.trace("diff", good, bad, *options).where(type="change")


def untimed(found):
    """How long things take, and how often a loop waits, depends on the machine's load."""
    return [change["text"] for change in found if change["about"] not in ("time", "count")]


def check_no_difference(directory, name, how):
    assert shutil.which(name, path="/usr/sbin:/usr/bin:/bin"), f"{name} is not installed"
    runs = [directory / "first.ttop", directory / "second.ttop"]
    with web_server() as address:
        for run in runs:
            # On a busy machine, a program with large frames would otherwise fill the ring.
            record(run, PROGRAMS[name], [*how, "--buffer", "128M"], URL=f"http://{address}/")
    found = changes(*runs)
    assert not found or not untimed(found[:1]), untimed(found)
