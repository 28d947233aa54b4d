"""Presents to render, made by hand and by hypothesis."""

import json
from datetime import UTC, datetime, timedelta

from hypothesis import strategies as st
from llguidance import LLMatcher, LLTokenizer

from cogg.kernel.seam.evidence import packet
from cogg.kernel.seam.present import Block, Channel, ComingWake, Item, ItemKind, Occasion, OccasionKind, Present
from cogg.kernel.seam.proposal import NoteType, Proposal, Transition

NOW = datetime(2027, 3, 9, 10, 15, tzinfo=UTC)  # a Tuesday
BYTES = LLTokenizer("byte")


def message(text, **shown):
    return Block(NOW, Occasion("o", OccasionKind.EXTERNAL_MESSAGE, NOW, text=text, handle="m9"), **shown)


def event(kind, **fields):
    return Block(NOW, Occasion("o", kind, NOW, **fields))


def note(text, key="key", **fields):
    return Item("n1", ItemKind.NOTE, text, NOW, key=key, type=NoteType.FACT, **fields)


def reminder(reason, key, hour=12):
    return ComingWake(key, reason, NOW.replace(hour=hour, minute=0), reminder=True)


def present(*blocks, repair=None):
    last = blocks[-1]
    shown = {name: getattr(last, name) for name in ("pinned", "recent", "memory", "wakes", "notices", "inputs")}
    return Present("s", "c", 0, NOW, "You are Physalia.", last.occasion, blocks=blocks, repair=repair, **shown)


def compact_json(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def accepts(schema, text):
    grammar = LLMatcher.grammar_from_json_schema(schema, overrides={"whitespace_flexible": False})
    matcher = LLMatcher(BYTES, grammar, log_level=0)
    assert not matcher.is_error(), matcher.get_error()
    return matcher.consume_tokens(BYTES.tokenize_str(text)) and matcher.is_accepting()


FRAGMENTS = [
    *("remind me", "in 10 minutes", "at 5pm", "every day", "tomorrow", "to feed the cat", "my code is 417", "all"),
    *("please", ",", ".", "?", '"', "\\", "\n", "“x”", "é", "猫", "-", "User:", "\u2028", "on 31 February", "0"),
]
texts = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=7).map(" ".join).filter(str.strip)
items = st.builds(
    Item,
    id=st.just("n3"),
    kind=st.sampled_from(ItemKind),
    text=texts,
    at=st.sampled_from([NOW, NOW - timedelta(days=400)]),
    speaker=st.none() | texts,
    key=st.sampled_from(["a", "b"]),
    type=st.sampled_from(NoteType),
    inferred=st.booleans(),
)
notes = st.builds(
    lambda key, kind, text, more: {"key": key, "type": kind, "text": text} | more,
    texts,
    st.sampled_from(["fact", "rule", "summary"]),
    texts,
    st.sampled_from([{}, {"sources": ["m9"]}, {"closed": True}]),
)
wakes = st.builds(
    lambda when, why: when | why,
    st.sampled_from(
        [
            {"kind": "after", "after": "1h30m"},
            {"kind": "at", "at": "2027-04-01T09:00"},
            {"kind": "whichever_first", "at": "2027-04-01T09:00:30+02:00"},
            {"kind": "cron", "cron": "0 9 * * *"},
            {"kind": "on_external_event"},
        ]
    ),
    st.sampled_from([{}, {"key": "k", "reason": "Tea", "reminder": True}, {"reason": "Look", "urgency": 0.5}]),
) | st.sampled_from(
    [
        {"kind": "on_external_event", "when": {"tool": "queue", "args": {"name": "a"}, "every": "10m"}, "repeat": True},
        {"kind": "on_recognition", "when": {"note": "cat.name", "ops": ["changed"]}},
        {"kind": "cron", "cron": "0 6 * * *", "reason": "No backup", "unless": {"event": "backup ok"}},
    ]
)


@st.composite
def written_proposals(draw):
    kind = draw(st.sampled_from([Transition.SPEECH, Transition.REFLECTION, Transition.WAIT, Transition.NULL]))
    written = {"kind": kind.value} | ({"text": draw(texts)} if kind in ("speech", "reflection") else {})
    for name, values in {"notes": notes, "wakes": wakes, "cancel_wakes": texts}.items():
        if draw(st.booleans()):
            written[name] = [draw(values)]
    return written


few = st.lists(items, max_size=2).map(tuple)
blocks = st.builds(
    Block,
    at=st.just(NOW),
    occasion=st.builds(message, texts).map(lambda block: block.occasion)
    | st.builds(
        Occasion,
        id=st.just("o"),
        kind=st.sampled_from([kind for kind in OccasionKind if kind is not OccasionKind.EXTERNAL_MESSAGE]),
        at=st.just(NOW),
        reason=st.none() | texts,
        reminder=st.booleans(),
    ),
    pinned=few,
    recent=few,
    memory=few,
    again=few,
    wakes=st.lists(st.builds(reminder, texts, st.uuids().map(str)), max_size=2).map(tuple),
    notices=st.lists(texts, max_size=1).map(tuple),
    inputs=st.lists(st.builds(packet, st.just("camera"), texts), max_size=1).map(tuple),
    truncated=st.sampled_from([(), (Channel.EVIDENCE,)]),
    answer=written_proposals().map(Proposal.model_validate),
)
