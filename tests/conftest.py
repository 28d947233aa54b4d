import os
from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings

from tests import postgres
from tests.project import OUTSIDE_DATA, Project

pytest_plugins = ["cogg.testing"]

os.environ["DO_NOT_TRACK"] = "1"
for name in ("COGG_CONFIG", "PREFECT_API_URL"):
    os.environ.pop(name, None)

settings.register_profile(
    "cogg", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("cogg")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite: looks at SQLite's own files, so it does not also run on PostgreSQL")
    config.addinivalue_line("markers", "postgres: runs on PostgreSQL alone")


@pytest.fixture(scope="session")
def cluster():
    if not postgres.programs():
        pytest.skip(postgres.MISSING)
    with closing(postgres.Cluster()) as started:
        yield started


@pytest.fixture
def new_database(request):
    """Makes values for `runtime.database`: None on SQLite, and the URL of an empty database on PostgreSQL."""
    if getattr(request, "param", None) != "postgres" and not request.node.get_closest_marker("postgres"):
        yield lambda: None
        return
    cluster = request.getfixturevalue("cluster")
    with ExitStack() as made:

        def make():
            made.callback(cluster.drop, url := cluster.create())
            return url

        yield make


@pytest.fixture
def project(tmp_path, new_database):
    """A folder with a cogg.yaml, for tests that run real commands or need settings of their own."""
    with Project(tmp_path / "project", new_database()) as made:
        yield made


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", []) if reporter else []
    if os.environ.get("CI") and any(OUTSIDE_DATA not in str(report.longrepr) for report in skipped):
        reporter.write_line("In CI a skipped test is a failure.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
