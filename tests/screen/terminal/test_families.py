"""Descendants on the screen, and the terminal that the command leaves to them."""
import os
import re
import signal
from pathlib import Path

import pytest

from support import ttop
from support.family import FAMILY, Nginx, Orders, children_of, is_running, start_family
from support.syscalls import both_engines


def keepers_of(terminal):
    return [pid for pid in children_of(terminal.pid)
            if Path(f"/proc/{pid}/comm").read_text() == "ttop-terminal\n"]


def test_one_key_takes_the_descendants_in(terminal, spawn):
    master = start_family(spawn, "master")
    terminal.start("-p", master.pid).wait_for("and 1 more; C or --children")
    terminal.wait_for("minus children (C)")
    terminal.keys("C")
    terminal.wait_for(re.compile(r"and descendants .*/s"))
    assert "minus children" not in terminal.text()
    master.stdin.close()
    terminal.wait_for("/absent/worker")
    terminal.wait_for("/absent/helper")
    terminal.quit()


def test_an_nginx_workers_failing_open(terminal, tmp_path_factory):
    with Nginx(tmp_path_factory.mktemp("n")) as nginx:
        terminal.resize(120, 50)
        terminal.start("--children", "-p", nginx.master.pid, "--filter", "missing.html")
        assert nginx.status_of("/missing.html") == 404
        terminal.wait_for("1 match")
        terminal.keys("Enter")
        text = terminal.wait_for("ngx_open_cached_file")
        assert any(f"nginx/{pid}" in text for pid in nginx.workers) and "ENOENT" in text
        terminal.quit()


@pytest.mark.parametrize("kind", ["background", "daemon"])
def test_what_the_command_leaves_keeps_its_terminal(terminal, tmp_path, kind):
    with Orders(tmp_path) as orders:
        terminal.start("--", FAMILY, kind).wait_for("exited 3")
        daemon = int(orders.reply())
        orders.give("traced")
        terminal.wait_for("/absent/daemon")
        terminal.keys("o")
        terminal.wait_for("wrote traced")
        terminal.keys("C-]")
        terminal.wait_for("exited 3")
        [keeper] = keepers_of(terminal)
        terminal.quit()
        assert f"ttop-terminal (pid {keeper}) stays" in terminal.text()
        orders.give("after ttop")
        assert len(os.listdir(f"/proc/{keeper}/fd")) == 3
        assert os.readlink(f"/proc/{keeper}/cwd") == "/"
    ttop.wait_until(lambda: not is_running(daemon) and not is_running(keeper))


def test_a_process_that_let_go_of_the_terminal_gets_no_hangup(terminal, tmp_path):
    with Orders(tmp_path) as orders:
        terminal.start("--", "sh", "-c", f"{FAMILY} background </dev/null >/dev/null 2>&1")
        terminal.wait_for("exited 3")
        orders.reply()
        [keeper] = keepers_of(terminal)
        terminal.quit()
        assert not is_running(keeper) and "stays" not in terminal.text()
        orders.give("alive")


def test_running_again_spares_what_the_last_run_left(terminal, tmp_path):
    script = f"test -e ran && echo second run && exit 4; touch ran; {FAMILY} background"
    with Orders(tmp_path) as orders:
        terminal.start("--", "sh", "-c", script).wait_for("exited 3")
        orders.reply()
        terminal.keys("R")
        terminal.wait_for("exited 4")
        orders.give("alive")
        terminal.keys("o")
        assert "wrote alive" not in terminal.wait_for("second run")


def test_the_command_writes_on_while_ttop_is_suspended(terminal, tmp_path):
    with Orders(tmp_path) as orders:
        terminal.type(f"{ttop.TTOP} -- {FAMILY} obey")
        terminal.keys("Enter")
        orders.reply()
        terminal.wait_for("lost 0")
        terminal.keys("C-z")
        terminal.wait_for("Stopped")
        for _ in range(3):
            orders.give("meanwhile")
        orders.give("last")
        terminal.type("fg")
        terminal.keys("Enter")
        terminal.wait_for("/absent/daemon")
        terminal.keys("o")
        terminal.wait_for("wrote last")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_running_command_and_its_keeper_end_with_ttop(terminal, tmp_path, number):
    with Orders(tmp_path) as orders:
        terminal.start("--", FAMILY, "obey")
        command = int(orders.reply())
        [keeper] = ttop.wait_until(lambda: keepers_of(terminal))
        os.kill(terminal.pid, number)
        ttop.wait_until(lambda: not is_running(command) and not is_running(keeper))


@both_engines
def test_the_inspector_shows_a_rewritten_title(terminal, spawn, engine):
    process = start_family(lambda *args: spawn("./family", *args[1:], cwd=Path(FAMILY).parent),
                           "title")
    terminal.resize(100, 60)
    terminal.start("--engine", engine, "-p", process.pid)
    process.stdin.close()
    terminal.wait_for("/absent/titled")
    terminal.keys("Enter")
    terminal.wait_for(re.compile(r'command +"family: worker process of the pool"[^"\n]*$', re.M))
