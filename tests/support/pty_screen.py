"""A program on a pseudo-terminal that the test itself reads, or stops reading."""
import fcntl
import os
import select
import struct
import subprocess
import termios

import pyte

from . import ttop


class Emulator(pyte.Screen):
    """Adds the sequences that xterm's description uses and pyte lacks."""

    def draw(self, data):
        self.last_drawn = data[-1:]
        super().draw(data)

    def repeat_last(self, count=1, **_):
        self.draw(self.last_drawn * count)

    def scroll(self, count, row, step):
        place = self.cursor.x, self.cursor.y
        self.cursor.y = row
        for _ in range(count or 1):
            step()
        self.cursor.x, self.cursor.y = place

    def scroll_up(self, count=1, **_):
        self.scroll(count, self.margins.bottom if self.margins else self.lines - 1, self.index)

    def scroll_down(self, count=1, **_):
        self.scroll(count, self.margins.top if self.margins else 0, self.reverse_index)


class Parser(pyte.ByteStream):
    csi = {**pyte.ByteStream.csi, "b": "repeat_last", "S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"repeat_last", "scroll_up", "scroll_down"}


class PtyScreen:
    def __init__(self, command, directory, width=80, height=24, env=None, controlling=True):
        self.master, self.slave = os.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))
        self.modes = termios.tcgetattr(self.slave)
        self.emulator = Emulator(width, height)
        self.parser = Parser(self.emulator)
        self.output = b""
        self.parsed = 0
        environment = {**os.environ, "TERM": "xterm-256color", "LANG": "C.UTF-8",
                       "XDG_STATE_HOME": f"{directory}/state", **(env or {})}
        prefix = ["setsid", "--ctty"] if controlling else []
        self.process = subprocess.Popen([*prefix, *ttop.words(command)], stdin=self.slave,
                                        stdout=self.slave, stderr=self.slave, cwd=directory,
                                        env=environment)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.wait_for_exit()
        finally:
            self.process.kill()
            self.hang_up()
            os.close(self.slave)

    def read(self, patience=0):
        """Returns what has come."""
        data = b""
        while self.master and select.select([self.master], [], [], 0 if data else patience)[0]:
            data += os.read(self.master, 65536)
        self.output += data
        return data

    def parse(self, limit=None):
        """Returns the screen after all that has come, or after `limit` more bytes."""
        data = self.output[self.parsed:][:limit]
        self.parser.feed(data)
        self.parsed += len(data)
        return "\n".join(self.emulator.display)

    def text(self):
        self.read()
        return self.parse()

    def count_bytes_until(self, wanted):
        """How much output lies between the screen that was last looked at and one with `wanted`."""
        start = self.parsed
        while wanted not in self.parse(64):
            ttop.wait_until(lambda: self.parsed < len(self.output) or self.read(), repr(wanted))
        return self.parsed - start

    def wait_for(self, wanted):
        ttop.wait_until(lambda: wanted in self.text(), lambda: f"{wanted!r} on:\n{self.text()}")
        self.read(0.03)  # the rest of the frame
        return self.text()

    def send(self, keys):
        os.write(self.master, keys.encode())

    def read_until_quiet(self):
        while self.read(0.5):
            pass

    def stop_output(self, keys=""):
        """As a stalled link does: the redraw after `keys` blocks. Returns what ends the stall."""
        termios.tcflow(self.slave, termios.TCOOFF)
        self.send(keys + "\x0c")
        return lambda: termios.tcflow(self.slave, termios.TCOON)

    def hang_up(self):
        if self.master:
            os.close(self.master)
        self.master = None

    def wait_for_exit(self):
        ttop.wait_until(lambda: not self.read() and self.process.poll() is not None, "the exit")
        self.read()
        return self.process.returncode

    def is_restored(self):
        """Whether the modes are as before, on the ordinary screen, with a cursor."""
        last = self.output.rfind
        return (termios.tcgetattr(self.slave) == self.modes
                and last(b"\x1b[?1049l") > last(b"\x1b[?1049h")
                and last(b"\x1b[?25h") > last(b"\x1b[?25l"))
