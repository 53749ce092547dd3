"""A lasting client of a tmux server. In a guest, starting one for each command takes too long."""
import functools
import subprocess


@functools.cache
def client_flags():
    """tmux has them from 3.2."""
    version = subprocess.check_output(["tmux", "-V"], text=True)
    return [] if version.startswith("tmux 3.1") else ["-f", "ignore-size,no-output"]


class ControlClient:
    def __init__(self, tmux, environment):
        # Notifications of output, which tmux 3.1 always sends, can end inside a character.
        self.process = subprocess.Popen([*tmux, "-C", "attach", *client_flags()],
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        encoding="utf-8", errors="surrogateescape", env=environment)
        self._read_reply()

    def run(self, *words):
        """Returns what the command prints."""
        quoted = ('"' + "".join(f"\\{byte:03o}" for byte in word.encode()) + '"' for word in words)
        print(*quoted, file=self.process.stdin, flush=True)
        return self._read_reply()

    def _read_line(self):
        line = self.process.stdout.readline()
        assert line, "tmux has ended"
        return line

    def _read_reply(self):
        while not (line := self._read_line()).startswith("%begin "):
            pass  # a notification
        tag, reply = line.removeprefix("%begin "), ""
        while (line := self._read_line()) != f"%end {tag}":
            assert line != f"%error {tag}", reply
            reply += line
        return reply

    def close(self):
        self.process.kill()
        self.process.communicate()
