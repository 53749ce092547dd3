"""make install and uninstall, from the build under test."""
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
