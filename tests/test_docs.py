"""The manual's examples run, its links lead somewhere, and its generated parts are current."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import cogg
from cogg.kernel.seam.proposal import parse_outcome
from scripts import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEED_A_TERMINAL_OR_A_SERVER = ("chat", "up")


def examples(language, pages=PAGES):
    return [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in pages
        for number, text in enumerate(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M), 1)
    ]


@pytest.mark.parametrize("text", examples("yaml"))
def test_a_yaml_example_is_a_valid_config(project, text):
    example = yaml.safe_load(text)
    first = next(iter(example.get("substrates", ["mind"])))
    project.configure(**({"subjects": {"physalia": {"substrates": [first]}}} | example))
    with cogg.open(project.config) as runtime:
        assert runtime.subjects


@pytest.mark.parametrize("text", examples("python"))
def test_a_python_example_runs(project, text):
    (project.folder / "example.py").write_text(text)
    command = ["-m", "pytest", "-q"] if "def test_" in text else []
    done = subprocess.run([sys.executable, *command, "example.py"], cwd=project.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    if "def respond" in text:
        assert project.mind(text).open().message("Hello.").status == "committed"


@pytest.mark.parametrize("text", [example for example in examples("sh") if re.match("cogg ", example.values[0])])
def test_a_list_of_commands_runs(project, text, monkeypatch):
    monkeypatch.chdir(project.folder)
    Path("conversations.json").write_text("[]")
    commands = [shlex.split(line, comments=True) for line in text.splitlines() if line.startswith("cogg ")]
    for _, *arguments in commands:
        if arguments[0] not in NEED_A_TERMINAL_OR_A_SERVER:
            ran = project.call(*arguments)
            assert ran.code == 0, (arguments, ran.err)


@pytest.mark.parametrize("text", examples("json", [ROOT / "docs" / name for name in ("concepts.md", "failures.md")]))
def test_a_proposal_example_is_valid(text):
    assert parse_outcome(text).kind in text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings], anchor


def test_the_generated_parts_are_current():
    stale = [path.name for path, text in reference.generated().items() if path.read_text() != text]
    assert not stale, "run: python scripts/reference.py"
