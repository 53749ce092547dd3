"""A private sshd on loopback, with keys of its own."""
import socket
import subprocess
from pathlib import Path

from . import ttop


def start_sshd(directory, spawn):
    """Returns the start of an ssh command line that logs in to it with a terminal."""
    for name in "host", "user":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / name],
                       check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = [f"ListenAddress 127.0.0.1:{port}", f"HostKey {directory}/host", "PidFile none",
                f"AuthorizedKeysFile {directory}/user.pub", "StrictModes no", "UsePAM no",
                "PasswordAuthentication no", "KexAlgorithms curve25519-sha256"]
    (directory / "sshd_config").write_text("\n".join(settings) + "\n")
    Path("/run/sshd").mkdir(exist_ok=True)
    log = directory / "sshd.log"
    spawn("/usr/sbin/sshd", "-D", "-f", directory / "sshd_config", "-E", log)
    ttop.wait_until(lambda: log.exists() and "listening" in log.read_text(), "sshd")
    return ["ssh", "-tt", "-F", "/dev/null", "-p", port, "-i", directory / "user",
            "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oLogLevel=ERROR",
            "-oBatchMode=yes", "root@127.0.0.1"]
