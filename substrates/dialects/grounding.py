"""A small model invents an answer sooner than admit to having none, so its answer is checked against its sources."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cogg.kernel.seam.present import Item, ItemKind
from cogg.kernel.seam.proposal import NoteType
from cogg.substrates.dialects import spans
from cogg.substrates.dialects.spans import gist

DO_NOT_KNOW = "I don't know."
QUOTING = "I have this:"

_KIND_ASKED = re.compile(r"\b(?:(?:what|which) (?:(?:kind|sort|type) of )?|how )\w+", re.IGNORECASE)
_THING = re.compile(r"\b(?:my|our|the) (?=((?:[\w'’-]+ ?){1,3}))", re.IGNORECASE)
_NAME = re.compile(r"(?<=\w )[A-Z]\w+\b(?![,!])")  # but not of the one who is addressed
_POSSESSED = re.compile(r"(\w+)['’]s (\w+)")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b")


@dataclass(frozen=True, slots=True)
class Source:
    text: str
    topic: str = ""  # a note's key, which keeps the words of its first version, or who said it
    note: bool = False


def sources(items: Iterable[Item]) -> list[Source]:
    """The model's own replies and summaries are no evidence for it, and nor is a question."""
    return [
        Source(item.text, item.key or item.speaker or "", note=item.kind is ItemKind.NOTE)
        for item in items
        if not (item.kind is ItemKind.REPLY or item.type is NoteType.SUMMARY or item.closed or item.text.endswith("?"))
    ]


def is_grounded(reply: str, question: str, known: Sequence[Source]) -> bool:
    """Whether the reply says something new, and all of that is in sources on the question's subject."""
    added = gist(reply) - gist(question)
    held = set().union(*(gist(source.text) for source in _on_subject(question, known)))
    return bool(added) and added <= held


def settle(reply: str, question: str, recalled: Sequence[Source], others: Sequence[Source]) -> str:
    """The reply if it is grounded. If not, the source in its own words, or that there is none."""
    asked, added = gist(question), gist(reply) - gist(question)
    # The same question, put before without its question mark, is no answer.
    recalled = [source for source in recalled if source.note or gist(source.text) - asked]
    known = [*recalled, *(source for source in others if source.note or gist(source.text) - asked)]
    if is_grounded(reply, question, known) and not _FIRST_PERSON.search(reply):
        return reply
    for source in _on_subject(question, known):
        if asked <= gist(f"{source.topic} {source.text}") or (added and added <= gist(source.text)):
            return f"{QUOTING} “{_passage(source, asked | added)}”."
    pointed = [source for source in known if added and added <= gist(source.text)]
    if near := sorted(pointed or recalled[:2], key=lambda source: not source.note):
        return f"{DO_NOT_KNOW} The closest that I have is “{_passage(near[0], asked | added)}”."
    return DO_NOT_KNOW


def _on_subject(question: str, known: Sequence[Source]) -> list[Source]:
    """Sources that name each thing and person that the question does or, if it names none, hold half of its words.

    Notes shut out turns, since a turn may hold what a note has since corrected.
    """
    every = gist(question)
    asked = gist(_KIND_ASKED.sub("", question)) or every
    named = gist(" ".join(_NAME.findall(question)))
    for phrase in _THING.findall(question):
        for word in phrase.split():
            if not gist(word):
                break
            named |= gist(word)

    def fits(source: Source) -> bool:
        about = gist(f"{source.topic} {source.text}")
        if not asked:  # "What is my name?" has only words that are in any sentence
            return " ".join(spans.words(question)[-2:]) in " ".join(spans.words(source.text))
        # "My brother's team" is not "my team".
        others = any(gist(thing) & every and gist(owner) - every for owner, thing in _POSSESSED.findall(source.text))
        matches = named <= about if named else 2 * len(asked & about) >= len(asked)
        return matches and not (others and len(source.text) <= spans.MAX_SPAN)

    fitting = list(filter(fits, known))
    whole = [source for source in fitting if asked <= gist(f"{source.topic} {source.text}")] or fitting
    return [source for source in whole if source.note] or whole


def _passage(source: Source, wanted: set[str]) -> str:
    parts = [source.text] if len(source.text) <= spans.MAX_SPAN else spans.sentences(source.text) or [""]
    return max(parts, key=lambda part: len(wanted & gist(part)))[: spans.MAX_SPAN].rstrip(".")
