"""The fitted readouts, and the data behind them and the behaviour benchmark."""

import json

from benchmarks.behaviour.cases import load
from benchmarks.behaviour.fit import lessons, prompt_digest
from cogg.substrates.dialects.compact import EXAMPLES, Compact
from cogg.substrates.dialects.spans import words
from cogg.substrates.llama.settings import CONVERTIBLE


def test_each_starter_model_has_a_readout_fitted_to_the_present_prompt():
    for repository in CONVERTIBLE:
        readout = json.loads((Compact.readouts / f"{repository.partition('/')[2]}.json").read_text())
        assert readout["prompt"] == prompt_digest(), f"run python -m benchmarks.behaviour.fit hf://{repository}"
        assert len(set(readout["outputs"])) == len(readout["weights"])


def test_no_benchmark_case_is_a_lesson_or_an_example():
    cases = [*load("development"), *load("held_aside")]
    said = {tuple(words(text)) for case in cases for text in (case.say, case.then, *case.given) if text}
    taught = {tuple(words(lesson.text)) for lesson in lessons()}
    taught |= {tuple(words(shown.rpartition("User: ")[2])) for shown, _ in EXAMPLES}
    assert len(said) > 150
    assert not said & taught
