import re
from dataclasses import replace

import pytest
from hypothesis import given, settings

from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.proposal import Abstention, Proposal, WakeKind
from cogg.substrates.dialects.full import Full
from tests.substrates.dialects.presents import accepts, compact_json, event, message, present, written_proposals

HELLO = present(message("Hello"))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(written_proposals())
def test_an_answer_is_shown_again_as_it_was_written(written):
    assert accepts(Full().schema(HELLO), compact_json(written))
    stored = Proposal.model_validate_json(Full().expand(written, HELLO).model_dump_json())
    turns = Full().render(present(replace(HELLO.blocks[0], answer=stored), message("Again")))
    assert turns[-2].content == compact_json(written)


def test_each_example_in_the_instructions_is_a_valid_answer():
    dialect, pressure = Full(allow_abstention=True), present(event(OccasionKind.MEMORY_PRESSURE))
    prompt = "\n".join(turn.content for turn in dialect.render(pressure))
    examples = re.findall(r'\{"kind":.*\}', prompt)
    assert len(examples) == 4
    for example in examples:
        assert accepts(dialect.schema(pressure), example)
        dialect.expand(example, pressure)
    assert all(kind in prompt for kind in WakeKind)


@pytest.mark.parametrize(
    "text",
    [
        '{"kind":"tool_action"}',
        '{"kind":"wait","wakes":[{"kind":"after"}]}',
        '{"kind":"wait","wakes":[{"kind":"after","after":"soon"}]}',
        '{"kind":"wait","wakes":[{"kind":"immediate","cron":"* * * * *"}]}',
        '{"kind":"wait","cancel_wakes":["' + "k" * 201 + '"]}',
    ],
)
def test_the_grammar_keeps_out_what_the_kernel_would_refuse(text):
    assert not accepts(Full().schema(HELLO), text)


def test_abstaining_is_opt_in():
    written = {"kind": "abstain", "reason": "uncertain", "detail": "No data"}
    assert Full(allow_abstention=True).expand(written, HELLO) == Abstention(**written)
    assert not accepts(Full().schema(HELLO), compact_json(written))
    with pytest.raises(CoggError) as refusal:
        Full().expand(written, HELLO)
    assert refusal.value.failure_class is FailureClass.VALIDATION_FAILED
