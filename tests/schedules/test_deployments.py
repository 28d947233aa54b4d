from pathlib import Path

import pytest
import yaml

from cogg.flows import deploying
from cogg.flows.config.load import load

THEIRS = """\
# My own flows.
name: mine
deployments:
  - name: "nightly"  # at two
    entrypoint: flows/etl.py:run
"""


def names(project):
    return [entry["name"] for entry in yaml.safe_load((project.folder / "prefect.yaml").read_text())["deployments"]]


@pytest.mark.parametrize("saved", [THEIRS.encode(), b"\xef\xbb\xbf" + THEIRS.replace("\n", "\r\n").encode()])
def test_the_file_follows_the_config_and_keeps_what_is_the_users(project, saved):
    (path := project.folder / "prefect.yaml").write_bytes(saved)
    assert [project.call("deploy", "--json").json["changed"] for _ in range(2)] == [True, False]
    assert names(project) == ["nightly", "physalia", "housekeeping"]
    project.configure(subjects={"ada": {}, "bo": {}}, runtime={"prefect": {"prefix": "home-"}}).call("deploy")
    assert names(project) == ["nightly", "home-ada", "home-bo", "home-housekeeping"]
    assert path.read_text().startswith(THEIRS)
    assert not project.data_dir.exists()


def test_a_name_that_yaml_could_take_for_something_else_stays_text(project):
    subjects = ["no", "007", "on", "1e3", "2027-01-01", "null"]
    project.config.write_text(
        project.config.read_text().split("subjects:")[0] + f"subjects: {dict.fromkeys(subjects)}".replace("None", "{}")
    )
    assert project.call("deploy").code == 0
    assert names(project)[:-1] == subjects


@pytest.mark.parametrize("text", [b"deployments: [", b"- a list", b"deployments: 3", b"\xff\xfe"])
def test_a_file_that_cannot_be_read_is_left_alone(project, text):
    (path := project.folder / "prefect.yaml").write_bytes(text)
    assert project.call("deploy", "--json").json["error"]["code"] == "INVALID_PREFECT_FILE"
    assert path.read_bytes() == text


def test_the_shipped_file_is_current():
    assert deploying.revised_prefect_file(load(Path(__file__).parents[2] / "cogg.yaml")) is None
