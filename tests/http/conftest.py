import itertools
from contextlib import contextmanager

import pytest

from tests.http.support import configure
from tests.project import Project, wait_for
from tests.schedules.support import Up, calls

_numbers = itertools.count()


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("http")) as project:
        yield configure(project)


@pytest.fixture(scope="package")
def up(home):
    return Up(home)


@pytest.fixture
def name(home, up):
    """A new subject with physalia's tools, whose chain is verified after the test."""
    made = {"name": f"s{next(_numbers)}", "substrates": ["mind"], "tools": {"append": "ask", "fail": "allow"}}
    up.http.post("/v1/subjects", json=made).raise_for_status()
    yield made["name"]
    assert up.http.get(f"/v1/subjects/{made['name']}/verify").json()["problems"] == []


@pytest.fixture
def at(name):
    return f"/v1/subjects/{name}"


@pytest.fixture
def hanging(home):
    """A block in which the message "hang" is not answered. It gives a function that waits for the mind's next call."""

    @contextmanager
    def block():
        before = len(calls(home))
        (home.folder / "hang").touch()
        try:
            yield lambda: wait_for(lambda: len(calls(home)) > before)
        finally:
            (home.folder / "hang").unlink()

    return block
