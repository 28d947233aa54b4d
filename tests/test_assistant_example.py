"""The assistant of docs/tools.md, as the page has it: the starter model, a real MCP server, and an approval."""

import os
import re
import shlex
import sys
from pathlib import Path

import yaml

PAGE = (Path(__file__).parents[1] / "docs" / "tools.md").read_text()


def first(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M)[1]


def test_the_starter_model_asks_before_it_acts_and_uses_a_result(project, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    config = yaml.safe_load(first("yaml"))
    config["substrates"]["local_primary"]["threads"] = 1
    project.configure(**config)
    (project.folder / "pantry.py").write_text(first("python"))
    (shopping := project.folder / "shopping.txt").write_text("saffron\n")
    ask, review, approve, read = (shlex.split(line) for line in re.findall(r"^\$ cogg (.*)", first("console"), re.M))

    assert project.call(*ask, "--json").json["status"] == "waiting"
    (waiting,) = project.call(*review, "--json").json["approvals"]
    assert (waiting["tool"], waiting["args"]) == ("pantry.add_item", {"item": "lentils"})
    assert shopping.read_text() == "saffron\n"

    assert "lentils" in project.call(*approve).out
    assert shopping.read_text() == "saffron\nlentils\n"

    subject = project.open()
    assert "saffron" in subject.message(read[1]).speech.lower()  # which only the tool can have told it
    assert subject.message("Thank you, how kind.").speech
    assert [action.tool for action in subject.actions()] == ["pantry.show_list", "pantry.add_item"]
    assert subject.verify().ok
