"""Marks of a turn that states something, as against one that only asks or agrees. All but the first two are English."""

import re

ASKS = 1  # it holds a question
ENDS_ASKING = 2
DATED = 4  # it says when
PERSONAL = 8  # its speaker is in it
SPECIFIC = 16  # it holds a name or a number
EVERY = range(32)

_TIMES = "yesterday today tonight tomorrow ago last next recently week weekend month year"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_DATED = frozenset(word + ending for word in f"{_TIMES} {_WEEKDAYS}".split() for ending in ("", "s"))
_PERSONAL = frozenset(("i", "me", "my", "we", "our"))
_WORD = re.compile("[a-z]+")
# A capital in mid-sentence. After a comma or a greeting it is more often the person who is spoken to.
_SPECIFIC = re.compile(r'[0-9]| (?<=[a-z]{2} )(?<![Hh]ey )(?<![Tt]hanks )"?[A-Z][A-Za-z]')
_WHEN = re.compile(r"\W*(?:when|how long|(?:what|which) (?:time|day|date|month|year))\b", re.IGNORECASE)


def of(text: str) -> int:
    said = _WORD.findall(text.lower())
    return (
        ASKS * ("?" in text or "？" in text)
        | ENDS_ASKING * text.rstrip().endswith(("?", "？"))
        | DATED * (not _DATED.isdisjoint(said))
        | PERSONAL * (not _PERSONAL.isdisjoint(said))
        | SPECIFIC * bool(_SPECIFIC.search(text))
    )


def asks_when(question: str) -> bool:
    return bool(_WHEN.match(question))
