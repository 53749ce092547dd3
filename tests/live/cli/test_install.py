"""make install and uninstall, from the build under test."""
import os
import subprocess

import pytest

from support import install, ttop


@pytest.mark.slow
def test_prefix_and_destdir_are_honoured(tmp_path):
    make = ["make", "-s", "-C", ttop.BUILD, f"DESTDIR={tmp_path}", "prefix=/opt/tracer"]
    subprocess.run([*make, "install"], check=True)
    assert install.files_under(tmp_path) == {f"opt/tracer/{name}" for name in install.FILES}
    install.check_main_job(tmp_path / "opt/tracer/bin/ttop")
    subprocess.run([*make, "uninstall"], check=True)
    assert not install.files_under(tmp_path)


def test_bootstrap_names_each_build_package_for_each_system():
    def listed(system):
        return subprocess.check_output([ttop.SOURCE / "bootstrap", "list", "build"], text=True,
                                       env={**os.environ, "TTOP_SYSTEM": system}).split()

    debian = listed("debian")
    table = (ttop.SOURCE / "build-aux/package-names").read_text()
    assert set(debian) <= {line.split()[0] for line in table.splitlines()}
    assert set(listed("ubuntu")) ^ set(debian) == {"bpftool", "linux-tools-generic"}
    assert {"glibc-devel", "kernel-headers", "elfutils-devel", "gcc"} <= set(listed("dnf"))
    assert {"musl-dev", "elfutils-dev"} <= set(listed("apk")) and "-" not in listed("apk")
