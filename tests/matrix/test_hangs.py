"""The first finding on real programs that hang, spin, are slow or are merely idle."""
import pytest

from support import hangs
from support.causes import scene  # noqa: F401


@pytest.mark.parametrize("name", hangs.ENDLESS)
def test_endless(scene, name):  # noqa: F811
    hangs.check_endless(scene, hangs.ENDLESS[name])


@pytest.mark.parametrize("name", hangs.SLOW)
def test_slow(scene, name):  # noqa: F811
    hangs.check_slow(scene, hangs.SLOW[name])


@pytest.mark.parametrize("name", hangs.IDLE)
def test_idle(scene, name):  # noqa: F811
    hangs.check_idle(scene, hangs.IDLE[name])


@pytest.mark.parametrize("name", hangs.HEALTHY)
def test_healthy(scene, name):  # noqa: F811
    hangs.check_no_hang(scene, hangs.HEALTHY[name])
