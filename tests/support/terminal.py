"""A real terminal: a private tmux server with one shell in it."""
import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from .tmux_control import ControlClient
from .ttop import TTOP, wait_until, words


def holds(text, wanted):
    return wanted.search(text) if isinstance(wanted, re.Pattern) else wanted in text


class Terminal:
    def __init__(self, directory, width=80, height=24):
        self.directory = Path(directory)
        self.socket_directory = tempfile.TemporaryDirectory(prefix="ttop-")
        self.client = ["tmux", "-u", "-S", f"{self.socket_directory.name}/tmux"]
        self.environment = {k: v for k, v in os.environ.items() if k != "TMUX"}
        self.tmux("-f", "/dev/null", "start-server", ";", "set", "-g", "status", "off", ";",
                  "set", "-s", "escape-time", "0", ";", "set", "-s", "set-clipboard", "on", ";",
                  "new-session", "-d", "-x", width, "-y", height, "-c", directory,
                  f"env PS1='$ ' LANG=C.UTF-8 XDG_STATE_HOME='{directory}/state' sh")
        self.control = ControlClient(self.client, self.environment)
        self.wait_for("$")

    def tmux(self, *args):
        return subprocess.run([*self.client, *words(args)], check=True, capture_output=True,
                              encoding="utf-8", env=self.environment).stdout

    def start(self, *args, env=None, ready="lost "):
        """Runs ttop from the shell, which prints `status=N` after it."""
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        command = shlex.join(["env", *settings, TTOP, *words(args)])
        (self.directory / "start.sh").write_text(f"echo $$ >ttop.pid; exec {command}\n")
        self.type("sh start.sh; echo status=$?")
        self.keys("Enter")
        if ready:
            self.wait_for(ready)
        return self

    @property
    def pid(self):
        return int((self.directory / "ttop.pid").read_text())

    def keys(self, *names):
        """Sends keys by tmux's names: Enter, Escape, Space, Up, C-u, F1, q."""
        self.control.run("send-keys", *names)

    def type(self, text):
        self.control.run("send-keys", "-l", "--", text)

    def resize(self, width, height):
        self.control.run("resize-window", "-x", str(width), "-y", str(height))

    def text(self, colours=False):
        return self.control.run("capture-pane", "-p", *(["-e"] if colours else []))

    def _shows_whole(self, wanted):
        """tmux can be caught in the middle of a frame, so a match counts if it lasts a moment."""
        if not holds(self.text(), wanted):
            return None
        time.sleep(0.03)
        text = self.text()
        return text if holds(text, wanted) else None

    def wait_for(self, wanted):
        """Returns the screen once it holds a string or matches a compiled pattern."""
        return wait_until(lambda: self._shows_whole(wanted),
                          lambda: f"{wanted!r} on:\n{self.text()}")

    def wait_gone(self, unwanted):
        wait_until(lambda: not holds(self.text(), unwanted),
                   lambda: f"{unwanted!r} to leave:\n{self.text()}")

    def quit(self):
        self.keys("C-c")
        assert "status=0" in self.wait_for(re.compile(r"status=\d")), self.text()

    def close(self):
        subprocess.run([*self.client, "kill-server"], capture_output=True)
        self.control.close()
        self.socket_directory.cleanup()
