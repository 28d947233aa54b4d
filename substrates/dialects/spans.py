"""The parts of a message that a slot may hold. A model that can only copy cannot invent."""

import re
from collections.abc import Iterable

from cogg.kernel.memory.words import terms

MAX_EXCERPT = 1_000
MAX_SPAN = 300

_CLAUSE_END = re.compile(r"[,;:.!?]+(?:\s|$)|\s[-–—]\s|\n")
_SENTENCE = re.compile(r"(?<=[.!?。！？])\s+|\n+")
_MOST_TRIMMED = 12
# A model may leave these off the ends of a fact or a task, and no others: left free, it keeps "Ingrid" of
# "my sister's name is Ingrid". They have no say in what the message means.
_WRAPPING = """a about actually add alarm alert also an and at be bear btw buzz by can correction could create d down
for future fyi give hang heads hey hi i important in it jot just keep know let letting like log make me memorise
memorize message mind need note notes notify nudge of oh ok okay on oops ping please pls poke prompt ps re record
reference remember remind reminded reminder save schedule set should shout so sorry store sure take tell thank thanks
that the then this timer to too u up update wait want way well when will would write you your"""
# Elsewhere a negation must stay.
_WRAPPING_PHRASE = re.compile(r"\b(?:don['’]?t|do not) (?:let me )?forget\b|^no(?:,| wait\b)", re.IGNORECASE)
_WRAPPING_WORDS = frozenset(_WRAPPING.split())
# Words of asking and answering, which say nothing of what was asked about.
_FILLER = """actually called current currently get give go goes got know mine name need new next one recall remember
remind reminder sure whats whos year"""
_FILLER_TERMS = frozenset(terms(_FILLER))


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def gist(text: str) -> set[str]:
    """The terms that say what a text is about."""
    return {re.sub(r"(?<=...)our", "or", term) for term in terms(text)} - _FILLER_TERMS


def excerpt(text: str) -> str:
    """As much of a message as slots are drawn from. In a long one, the request is at the start or the end."""
    half = MAX_EXCERPT // 2
    return text if len(text) <= MAX_EXCERPT else f"{text[:half]}\n{text[-half:]}"


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.split(text) if sentence.strip()]


def trimmings(text: str) -> list[str]:
    """The text with more or less of its wrapping. Of a long text, each sentence."""
    if len(text) > MAX_SPAN:
        return _distinct(sentence[:MAX_SPAN] for sentence in sentences(text))[:16]
    found = list(re.finditer(r"\S+", text))
    masked = _WRAPPING_PHRASE.sub(lambda phrase: " " * len(phrase[0]), text)
    kept = [at for at, word in enumerate(found) if set(words(masked[word.start() : word.end()])) - _WRAPPING_WORDS]
    if not kept:
        return _distinct([text])
    starts, ends = found[: kept[0] + 1][-_MOST_TRIMMED:], found[kept[-1] :][:_MOST_TRIMMED]
    return _distinct(text[start.start() : end.end()] for start in starts for end in ends)


def without(text: str, holes: Iterable[tuple[int, int]]) -> str:
    edges = [0, *(edge for hole in holes for edge in hole), len(text)]
    left = "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return re.sub(r" +(?=[ ,;:.!?])", "", left)


def endings(text: str, *, most: int) -> list[str]:
    """The last few words of each of the first clauses."""
    clauses = [clause.split() for clause in _CLAUSE_END.split(text[:MAX_SPAN])[:4]]
    return _distinct(" ".join(clause[-count:]) for clause in clauses for count in range(1, most + 1))


def _distinct(spans: Iterable[str]) -> list[str]:
    trimmed = (re.sub(r"^(?:[\s,;:!?–—]|[.-]\s)+", "", span).rstrip(" \t\r\n,;:.?-–—") for span in spans)
    return [span for span in dict.fromkeys(trimmed) if span.strip()]
