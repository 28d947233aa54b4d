import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogg.substrates.llama.child.prompt import Prompter, Template
from cogg.substrates.llama.protocol import Failed

START, END, BOS = -1, -2, -3
TURNS = "{% for m in messages %}<start>{{ m.role }} {{ m.content | trim }}<end>\n{% endfor %}<start>"
CHAT = (("system", "S"), ("user", " U "))


def prompter(source=TURNS, first=None, swallows=False):
    controls = {"<start>": (START, False), "<end>": (END, swallows), "[BOS]": (BOS, False)}
    return Prompter(Template(source, "[BOS]", "<end>"), lambda text: list(map(ord, text)), controls, first)


def shown(tokens):
    return "".join({START: "⟨", END: "⟩", BOS: "^"}.get(token) or chr(token) for token in tokens)


@settings(derandomize=True, max_examples=100)
@given(st.lists(st.sampled_from(["<start>", "<end>", "[BOS]", "<", "<en", "d>", "{{ 1 }}", "é"])).map("".join))
def test_only_the_template_writes_control_tokens(text):
    assert shown(prompter().tokens((("system", text), ("user", text)))) == f"⟨system {text}⟩\n⟨user {text}⟩\n⟨"


@pytest.mark.parametrize(
    "source",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}" + TURNS,
        TURNS.replace("in messages", "in messages if m.role != 'system'"),
    ],
    ids=["refuses", "ignores"],
)
def test_a_template_without_a_system_role_gets_it_in_the_first_turn(source):
    assert shown(prompter(source).tokens(CHAT)) == "⟨user S\n\n U⟩\n⟨"


@pytest.mark.parametrize("source", [TURNS, "{{ bos_token }}" + TURNS])
def test_a_model_that_needs_a_first_token_gets_it_once(source):
    assert shown(prompter(source, first=BOS, swallows=True).tokens(CHAT)) == "^⟨system S⟩⟨user U⟩⟨"


@pytest.mark.parametrize("source", ["", "{% for %}", "{{ messages.__class__.__name__.upper() }}"])
def test_a_missing_invalid_or_prying_template_is_refused(source):
    with pytest.raises(Failed, match="chat template"):
        prompter(source).tokens(CHAT)
