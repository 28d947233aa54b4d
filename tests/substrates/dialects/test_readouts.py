"""The fitted readouts, and the data behind them and the behaviour benchmark."""

import json

from benchmarks.behaviour import gate
from benchmarks.behaviour.cases import load
from benchmarks.behaviour.fit import lessons, prompt_digest
from benchmarks.behaviour.toolkits import entries
from cogg.substrates.dialects.compact import EXAMPLES, Compact
from cogg.substrates.dialects.spans import words
from cogg.substrates.llama.settings import CONVERTIBLE


def test_each_starter_model_has_a_readout_fitted_to_the_present_prompt():
    for repository in CONVERTIBLE:
        readout = json.loads((Compact.readouts / f"{repository.partition('/')[2]}.json").read_text())
        assert readout["prompt"] == prompt_digest(), f"run python -m benchmarks.behaviour.fit hf://{repository}"
        assert len(set(readout["outputs"])) == len(readout["weights"])


def test_each_starter_model_has_a_gate_fitted_to_the_present_prompt():
    for repository in CONVERTIBLE:
        fitted = json.loads((gate.FOLDER / f"{repository.partition('/')[2]}.json").read_text())
        assert fitted["prompt"] == gate.prompt_digest(), f"run python -m benchmarks.behaviour.gate hf://{repository}"


def test_no_tool_or_message_of_the_benchmark_is_in_the_gates_lessons():
    cases, taught = entries("tool_cases"), entries("tool_lessons")
    said = [call[0] for entry in cases for call in entry["calls"]]
    said += [text for entry in cases for text in (entry["name"], *entry["others"])]
    known = [text for entry in taught for text in (entry["name"], *entry["calls"], *entry["others"])]
    assert not {tuple(words(text)) for text in said} & {tuple(words(text)) for text in known}


def test_no_benchmark_case_is_a_lesson_or_an_example():
    cases = [*load("development"), *load("held_aside")]
    said = {tuple(words(text)) for case in cases for text in (case.say, case.then, *case.given) if text}
    taught = {tuple(words(lesson.text)) for lesson in lessons()}
    taught |= {tuple(words(shown.rpartition("User: ")[2])) for shown, _ in EXAMPLES}
    assert len(said) > 150
    assert not said & taught
