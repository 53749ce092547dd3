"""The first finding on many incidents, and none on many healthy commands."""
import pytest

from support import findings, healthy, incidents, real_incidents
from support.causes import scene  # noqa: F401


@pytest.mark.parametrize("name", incidents.SMALL)
def test_small_incident(scene, name):  # noqa: F811
    findings.check_incident(scene, incidents.SMALL[name])


@pytest.mark.parametrize("name", incidents.REAL)
def test_real_incident(scene, name):  # noqa: F811
    findings.check_incident(scene, incidents.REAL[name])


@pytest.mark.parametrize("name", real_incidents.INCIDENTS)
def test_incident_beside_servers(scene, name):  # noqa: F811
    findings.check_incident(scene, real_incidents.INCIDENTS[name])


@pytest.mark.parametrize("name", {**healthy.QUICK, **healthy.OTHERS})
def test_healthy_command(scene, name):  # noqa: F811
    findings.check_healthy(scene, {**healthy.QUICK, **healthy.OTHERS}[name])
