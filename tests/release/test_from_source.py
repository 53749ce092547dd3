"""A stranger's way from the sources to an installed ttop. Each test is a whole build."""
import os
import shutil
import subprocess

from support import install, ttop


def shell(script, directory):
    subprocess.run(["sh", "-ec", script], cwd=directory, check=True)


def install_and_forget(sources, prefix):
    shell(f"./configure --quiet --prefix={prefix}; make -s -j{os.cpu_count()}; make -s install",
          sources)
    shutil.rmtree(sources)
    assert install.files_under(prefix) == install.FILES
    install.check_main_job(prefix / "bin/ttop")


def test_the_tarball(tmp_path):
    name = ttop.run("--version").stdout.strip().replace(" ", "-")
    shell(f"tar xf {ttop.BUILD}/{name}.tar.gz", tmp_path)
    install_and_forget(tmp_path / name, tmp_path / "prefix")


def test_a_clone(tmp_path):
    shell(f"git clone -q file://{ttop.SOURCE} clone; cd clone; autoreconf --install", tmp_path)
    install_and_forget(tmp_path / "clone", tmp_path / "prefix")
