import json

import pytest

ROW = {"id": "a1", "at": "2024-03-01T09:30:00Z", "speaker": "Ada", "text": "The cat is called \x1b[31mMiso."}


@pytest.fixture
def turns(project):
    project.configure(runtime={"semantic": False})
    path = project.folder / "turns.jsonl"
    path.write_text(f"{json.dumps(ROW)}\n{json.dumps(ROW | {'id': 'a2', 'text': 'A fine cat.'})}\n")
    return str(path)


def test_what_is_imported_is_recalled(project, turns):
    assert project.call("import", turns, "--json").json["imported"] == 2
    assert "Already here, and skipped: 2." in project.call("import", turns).out
    (item,) = project.call("recall", "What is the cat called?", "--limit", "1", "--json").json["items"]
    assert (item["id"], item["source_id"], item["text"]) == ("m1", "a1", ROW["text"])
    assert "\\x1b[31mMiso" in project.call("recall", "cat").out
    assert project.call("recall", "submarine").out == "Nothing matches.\n"


def test_a_pipe_can_be_imported(project):
    assert project.run("import", "/dev/stdin", "--json", stdin=json.dumps(ROW)).json["imported"] == 1


@pytest.mark.parametrize(("name", "problem"), [("gone", "Cannot read"), (".", "Cannot read"), ("cogg.yaml", "line 1")])
def test_a_file_that_cannot_be_imported_is_a_usage_error(project, name, problem):
    ran = project.call("import", str(project.folder / name))
    assert ran.code == 2
    assert problem in ran.err
