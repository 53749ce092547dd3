import pytest

from support.probes import build_strings


@pytest.fixture(scope="session")
def cxx_program(tmp_path_factory):
    return build_strings(tmp_path_factory.mktemp("strings"), "g++", "-O0")
