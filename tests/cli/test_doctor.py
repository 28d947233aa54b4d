import socket

import pytest

from tests.schedules.support import free_port


@pytest.fixture
def ports():
    return {"api": {"port": free_port()}, "prefect": {"port": free_port()}}


def failures(ran):
    assert all(check["ok"] or check["fix"] for check in ran.json["checks"])
    return {check["name"]: f"{check['detail']} {check['fix']}" for check in ran.json["checks"] if not check["ok"]}


def test_a_sound_project_passes_and_nothing_is_created(project, ports):
    project.configure(runtime=ports, subject={"notify": ["json://127.0.0.1:1/"]})
    ran = project.call("doctor")
    assert (ran.code, ran.out.splitlines()[-1]) == (0, "Nothing needs fixing.")
    assert {path.name for path in project.folder.iterdir()} <= {"cogg.yaml", "mind.py", "__pycache__"}


def test_each_problem_is_named_with_its_fix(project):
    (project.folder / "file").touch()
    assert project.call("deploy").code == 0
    with socket.create_server(("127.0.0.1", 0)) as taken:
        project.configure(
            runtime={
                "data_dir": "file/data",
                "api": {"port": taken.getsockname()[1]},
                "prefect": {"api_url": f"http://127.0.0.1:{free_port()}/api", "prefix": "new-"},
            },
            substrates={"mind": {"kind": "python", "call": "absent:respond"}},
            subject={"notify": ["${COGG_TEST_UNSET}", "nonsense://hunter2"]},
        )
        ran = project.call("doctor", "--json")
    expected = {
        "data directory": "runtime.data_dir",
        "substrate mind": "absent:respond",
        "notify physalia 1": "COGG_TEST_UNSET",
        "notify physalia 2": "Apprise",
        "cogg up": "runtime.api.port",
        "Prefect": "Nothing answers",
        "prefect.yaml": "cogg deploy",
    }
    found = failures(ran)
    assert (ran.code, ran.json["ok"], found.keys()) == (1, False, expected.keys())
    assert all(words in found[name] for name, words in expected.items())
    assert "hunter2" not in ran.out


def test_a_broken_config_is_the_one_finding(project):
    ran = project.configure(runtime={"api": {"host": "http://localhost"}}).call("doctor", "--json")
    assert (ran.code, len(ran.json["checks"])) == (2, 1)
    assert "cogg.yaml:4: runtime.api.host" in failures(ran)["config"]
