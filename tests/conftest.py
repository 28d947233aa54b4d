import os

import pytest
from hypothesis import HealthCheck, settings

from tests.project import OUTSIDE_DATA, Project

pytest_plugins = ["cogg.testing"]

os.environ["DO_NOT_TRACK"] = "1"
for name in ("COGG_CONFIG", "PREFECT_API_URL"):
    os.environ.pop(name, None)

settings.register_profile(
    "cogg", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("cogg")


@pytest.fixture
def project(tmp_path):
    """A folder with a cogg.yaml, for tests that run real commands or need settings of their own."""
    with Project(tmp_path / "project") as made:
        yield made


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []
    if os.environ.get("CI") and any(OUTSIDE_DATA not in str(report.longrepr) for report in skipped):
        reporter.write_line("In CI a skipped test is a failure.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
