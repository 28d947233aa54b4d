import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogg.substrates.servers.extraction import final_object

ANSWER = '{"kind": "speech", "text": "Yes."}'
DECOY = '{"kind": "speech", "text": "Decoy."}'

tricky = st.lists(
    st.sampled_from(["{", "}", '"', "\\", "\n", "```", "<think>", "</think>", DECOY, " a ", "é", "[", "'"]), max_size=6
).map("".join)
values = st.recursive(
    st.none() | st.integers() | tricky,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(tricky, inner, max_size=2),
    max_leaves=5,
)
objects = st.dictionaries(tricky, values, min_size=1, max_size=3)
thoughts = tricky.map(lambda text: text.replace("</think>", ""))
quick = settings(max_examples=150)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff  {ANSWER}\r\n",
        f"<think>Perhaps {DECOY}?</think>\n```json\n{ANSWER}\n```",
        f"Perhaps {DECOY}?</think>{ANSWER}",
        f'Perhaps {{"kind": "spe</think>\n{ANSWER}',
        f'Perhaps {{"kind": "spe</think>{ANSWER}',
        f"[THINK]{DECOY}[/THINK]{ANSWER}",
        f"First {DECOY}, but better:\n{ANSWER}\nI hope that {{helps}}.",
        f'The form is {{"kind": …\n```\n{ANSWER}\n```',
        f"{ANSWER}<think>{DECOY}</think>",
    ],
)
def test_the_final_object_is_used(text):
    assert final_object(text) == json.loads(ANSWER)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Hello there!",
        f"<think>{DECOY}",
        f"<think>{DECOY}</think>Hello there!",
        f"{DECOY}</think>",
        f'{DECOY} or rather {{"kind": "speech", "te',
        f'{{"kind": "speech", "notes": [{DECOY}',
        f"{{'notes': [{DECOY}]}}",
        f"[{DECOY}, {ANSWER}]",
        '{"kind": "null", "kind": "speech"}',
        '{"urgency": NaN}',
        '{"a":' * 5000 + "1" + "}" * 5000,
        DECOY * 1000,
    ],
    ids=lambda text: text[:40],
)
def test_a_draft_a_fragment_or_ambiguous_json_is_no_answer(text):
    with pytest.raises(ValueError):
        final_object(text)


def test_an_unescaped_line_break_in_a_string_is_a_line_break():
    assert final_object('{\n"text": "One\n\n```\n\ttwo {\\n"\n}') == {"text": "One\n\n```\n\ttwo {\n"}


def test_an_object_in_the_middle_of_reasoning_is_no_answer():
    assert final_object(f"So:\n```json\n{ANSWER}\n```\n", last_words=True) == json.loads(ANSWER)
    with pytest.raises(ValueError):
        final_object(f"I could say {DECOY} but first", last_words=True)


@quick
@given(
    objects,
    st.none() | thoughts,
    st.sampled_from(["%s", "```json\n%s\n```", "Here it is: %s\nAnything else?"]),
    st.sampled_from([None, 2]),
)
def test_any_object_is_found_whole_after_any_thinking(answer, thought, wrapping, indent):
    thinking = "" if thought is None else f"<think>{thought}</think>"
    assert final_object(thinking + wrapping % json.dumps(answer, indent=indent, ensure_ascii=False)) == answer


@quick
@given(objects, st.data())
def test_no_part_of_a_cut_answer_passes_for_the_answer(answer, data):
    text = json.dumps(answer)
    with pytest.raises(ValueError):
        final_object(f"<think>{DECOY}</think>" + text[: data.draw(st.integers(0, len(text) - 1))])


@quick
@given(st.lists(tricky, max_size=4).map("".join))
def test_any_text_gives_an_object_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        assert isinstance(final_object(text), dict)
