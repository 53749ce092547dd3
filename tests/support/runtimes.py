"""Debian's container runtimes, run in a guest from where tests/fetch-runtimes has unpacked them."""
import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from . import ttop
from .recording import encode, take_bytes

UNPACKED = Path(os.environ.get("TTOP_RUNTIMES") or "/absent")
SOCKET = "/run/containerd/containerd.sock"
IMAGE = "localhost/busybox:1"


def failing(name):
    """A command that fails to open /absent/NAME twice a second."""
    return ["/bin/sh", "-c", f"while sleep 0.5; do read line 2>/dev/null </absent/{name}; done"]


def message(*fields):
    """A protocol buffer from pairs of a field's number and a number, text or message."""
    return b"".join(encode(number << 3 | 2 * (not isinstance(value, int)),
                           value.encode() if isinstance(value, str) else value)
                    for number, value in fields)


class Runtimes:
    def __init__(self, directory):
        self.directory, self.rootfs, self.started = directory, directory / "rootfs", []
        libraries = next(UNPACKED.glob("usr/lib/*-linux-gnu"))
        self.environment = {
            **os.environ, "PATH": f"{UNPACKED}/usr/bin:{UNPACKED}/usr/sbin:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{libraries}:{libraries}/systemd",
            "CONTAINERS_CONF": str(directory / "containers.conf")}
        for name in "bin", "usr", "etc", "proc", "sys", "dev":
            (self.rootfs / name).mkdir(parents=True)
        shutil.copy("/bin/busybox", self.rootfs / "bin/sh")
        (self.rootfs / "bin/sleep").symlink_to("sh")
        (self.rootfs / "etc/os-release").write_text("ID=busybox\n")
        self.archive = self.make_image()

    def run(self, *args, **options):
        result = subprocess.run(ttop.words(args), env=self.environment, capture_output=True,
                                **options)
        assert not result.returncode, (args, result.stderr, self.logs())
        return result.stdout

    def start(self, *args):
        with open(self.directory / f"{len(self.started)}.log", "w") as log:
            self.started.append(subprocess.Popen(ttop.words(args), env=self.environment, stdout=log,
                                                 stderr=log, stdin=subprocess.DEVNULL))

    def logs(self):
        return "\n".join(log.read_text()[-1200:] for log in self.directory.glob("*.log"))

    def write(self, name, text):
        (self.directory / name).write_text(text)
        return self.directory / name

    def await_socket(self, path):
        ttop.wait_until(lambda: os.path.exists(path) or self.started[-1].poll() is not None, path)

    def make_image(self):
        layer = io.BytesIO()
        with tarfile.open(fileobj=layer, mode="w") as files:
            files.add(self.rootfs, ".")
        digest = hashlib.sha256(layer.getvalue()).hexdigest()
        parts = {"layer.tar": layer.getvalue(), "config.json": json.dumps({
            "os": "linux", "architecture": "arm64" if ttop.ON_ARM64 else "amd64",
            "config": {"Cmd": ["/bin/sleep", "9999"]},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]}}).encode(),
            "manifest.json": json.dumps([{"Config": "config.json", "RepoTags": [IMAGE],
                                          "Layers": ["layer.tar"]}]).encode()}
        with tarfile.open(self.directory / "image.tar", "w") as archive:
            for name, data in parts.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
        return self.directory / "image.tar"

    def start_containerd(self):
        self.start("containerd", "-c", self.write("containerd.toml", f"""version = 2
            disabled_plugins = ["io.containerd.internal.v1.opt"]
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{IMAGE}"
            disable_apparmor = true
            containerd.snapshotter = "native"
            cni.conf_dir = "{self.directory}/cni"
            """))
        self.await_socket(SOCKET)

    def containerd(self, name):
        self.run("ctr", "run", "-d", "--null-io", "--rootfs", self.rootfs, name, *failing(name))

    def ask_cri(self, method, request):
        """As the kubelet does. Returns the first field of the answer."""
        answer = self.run("curl", "-sS", "--http2-prior-knowledge", "--unix-socket", SOCKET, "-H",
                          "content-type: application/grpc", "--data-binary", "@-", "-D",
                          self.directory / "cri.log", f"http://localhost/runtime.v1.{method}",
                          input=b"\0" + len(request).to_bytes(4, "big") + request)
        assert answer, self.logs()
        return take_bytes(answer, 6)[0] if answer[5:] else None

    def pod(self, namespace, pod, uid, name):
        self.run("ctr", "-n", "k8s.io", "image", "import", "--snapshotter", "native", self.archive)
        image = message((1, IMAGE))
        ttop.wait_until(lambda: self.ask_cri("ImageService/ImageStatus", message((1, image))))
        on_the_nodes_network = message((1, message((1, 2))))
        sandbox = message((1, message((1, pod), (2, uid), (3, namespace))),
                          (8, message((1, f"/kubepods/besteffort/pod{uid}"),
                                      (2, on_the_nodes_network))))
        sandbox_id = self.ask_cri("RuntimeService/RunPodSandbox", message((1, sandbox)))
        container = message((1, message((1, name))), (2, image),
                            *((3, word) for word in failing(name)),
                            (15, message((2, message((3, message((1, 2))))))))
        container_id = self.ask_cri("RuntimeService/CreateContainer",
                                    message((1, sandbox_id), (2, container), (3, sandbox)))
        self.ask_cri("RuntimeService/StartContainer", message((1, container_id)))

    def docker(self, name):
        self.start("dockerd", "--config-file", self.write("daemon.json", json.dumps({
            "containerd": SOCKET, "data-root": f"{self.directory}/docker", "storage-driver": "vfs",
            "bridge": "none", "iptables": False, "ip-forward": False, "group": "root",
            "deprecated-key-path": f"{self.directory}/key.json"})))
        self.await_socket("/run/docker.sock")
        self.run("docker", "load", "-i", self.archive)
        self.run("docker", "run", "-d", "--network", "host", "--name", name,
                 "--security-opt", "apparmor=unconfined", IMAGE, *failing(name))

    def podman(self, name, pod):
        self.write("containers.conf", f"""
            [engine]
            cgroup_manager = "cgroupfs"
            events_logger = "none"
            runtime = "runc"
            conmon_path = ["{UNPACKED}/usr/bin/conmon"]
            runtimes.runc = ["{UNPACKED}/usr/sbin/runc"]
            [network]
            network_config_dir = "{self.directory}/podman-networks"
            """)
        podman = "podman", "--storage-driver", "vfs"
        self.run(*podman, "pod", "create", "--infra=false", "--name", pod)
        self.run(*podman, "run", "-d", "--network", "host", "--log-driver", "none", "--pod", pod,
                 "--ulimit", "host", "--name", name, "--rootfs", self.rootfs, *failing(name))

    def lxc(self, name):
        (self.directory / "lxc-root").mkdir()
        self.start("lxc-start", "-F", "-n", name, "-P", self.directory, "-f", self.write(
            "lxc.conf", f"lxc.rootfs.path = dir:{self.rootfs}\nlxc.net.0.type = none\n"
            f"lxc.rootfs.mount = {self.directory}/lxc-root\nlxc.apparmor.profile = unconfined\n"),
            "--", *failing(name))

    def nspawn(self, name, escaped):
        """No systemd runs here, so the cgroups of its unit are made by hand."""
        unit = f"machine.slice/systemd-nspawn@{escaped}.service"
        enter = ('for at in /sys/fs/cgroup /sys/fs/cgroup/unified /sys/fs/cgroup/systemd; do '
                 '[ -f $at/cgroup.procs ] && mkdir -p "$at/$0" && echo $$ >"$at/$0/cgroup.procs"; '
                 'done; exec "$@"')
        self.start("sh", "-c", enter, unit, "systemd-nspawn", "--register=no", "--keep-unit",
                   "--console=pipe", "--link-journal=no", "-M", name, "-D", self.rootfs,
                   *failing(name))

    def close(self, members):
        for pid in members:
            subprocess.run(["kill", "-9", str(pid)], capture_output=True)
        ttop.wait_until(lambda: not any(os.path.exists(f"/proc/{pid}/cwd") for pid in members))
        for process in reversed(self.started):
            process.terminate()
            process.wait()
