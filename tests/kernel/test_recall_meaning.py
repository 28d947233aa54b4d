"""Recall with the `semantic` extra, on the real model."""

import os
import subprocess
import sys

import pytest

from cogg.api import recall
from cogg.testing import Script, null

TEXTS = [
    "Our puppy chewed through the sofa again.",
    "The mortgage payment is due on the first.",
    "I have started violin lessons.",
    "Мой брат живёт в Казани.",
]
ROWS = [{"id": day, "at": f"2024-03-0{day}", "speaker": "Ada", "text": text} for day, text in enumerate(TEXTS, 1)]
QUESTION = "Did the dog damage any furniture?"


def test_a_paraphrase_is_recalled_and_an_unrelated_question_is_not(subject):
    subject.import_turns(ROWS)
    found = subject.recall(QUESTION)
    assert found.semantic
    assert [item.text for item in found.items] == TEXTS[:1]
    for unrelated in ("Who won the chess tournament?", "zzyzx", "What is it?", "Какая сегодня погода на Марсе?"):
        assert subject.recall(unrelated).items == ()
    assert subject.verify(rebuild=True).ok
    assert subject.embed() == 0
    assert subject.recall(QUESTION) == found


@pytest.mark.parametrize(("semantic", "in_recall", "in_ticks"), [(False, 0, 0), ("auto", 1, 0), (True, 1, 1)])
def test_the_setting_decides_where_embeddings_are_used(project, semantic, in_recall, in_ticks):
    script = Script()
    script.always(null())
    subject = project.configure(runtime={"semantic": semantic}).open(mind=script)
    subject.import_turns(ROWS)
    assert len(subject.recall(QUESTION).items) == in_recall
    subject.message(QUESTION)
    assert len(script.presents[-1].memory) == in_ticks


def test_a_large_backlog_is_left_to_embed(subject, monkeypatch):
    monkeypatch.setattr(recall, "BACKLOG", 3)
    subject.import_turns(ROWS)
    found = subject.recall("violin")
    assert found.items and not found.semantic and "--embed" in found.warning
    assert subject.embed(stop=lambda: True) == 0
    assert subject.embed() == 4
    assert subject.recall(QUESTION).items


def test_a_recall_that_must_not_wait_embeds_nothing_and_goes_by_words(subject):
    subject.import_turns(ROWS)
    assert subject.recall("violin", embed=False).items
    assert subject.embed() == 4


def test_an_outdated_note_loses_its_vectors(subject):
    subject.add_note("news", TEXTS[0])
    assert subject.recall(QUESTION).items
    subject.correct_note("news", TEXTS[1])
    assert subject.recall(QUESTION).items == ()


def test_recall_goes_by_words_when_the_model_cannot_be_had(project, tmp_path):
    project.open().import_turns(ROWS)
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    found = project.run("recall", "violin", "--json", env=offline).json
    assert [item["text"] for item in found["items"]] == [TEXTS[2]]
    assert "could not be loaded" in found["warning"]


def test_ticks_and_imports_load_no_numerical_library(project):
    program = f"""if True:
        import sys, cogg
        with cogg.open("cogg.yaml") as runtime:
            runtime.subject().import_turns({ROWS!r})
            runtime.subject().message("violin")
        assert not {{"numpy", "onnxruntime"}} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program], cwd=project.folder, check=True)
