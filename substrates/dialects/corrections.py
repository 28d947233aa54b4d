"""The new texts that a correction can give a note, made of the note's words and the message's."""

import re

from cogg.substrates.dialects import spans

_CLAUSE = r"(?:[^,;:.!?\n]|[,:.](?=\w))+?"
_END = r"\s*(?:[,;:.!?](?!\w)|$)"
_CONTRASTS = (
    re.compile(rf"\bnot (?P<wrong>{_CLAUSE})(?P<sign>,? but|[,;]) (?P<right>{_CLAUSE}){_END}", re.IGNORECASE),
    re.compile(rf"(?P<right>{_CLAUSE})(?P<sign>,? (?:not|instead of|rather than)) (?P<wrong>{_CLAUSE}){_END}", re.I),
)
_MEANT = re.compile(r".*\bI meant?(?: to say)?(?: that)?,? ", re.IGNORECASE | re.DOTALL)
_IS = re.compile(r".*(?:\b(?:is|am|are|was)|['’](?:s|m|re)) ", re.IGNORECASE)
_NAME_OR_NUMBER = re.compile(r"(?:(?<!\S)(?!I\b)[^\Wa-z]\S* ?)+$")


def substituted(old: str, said: str) -> list[str]:
    """The old text with one thing put for another, if the message sets them side by side: "Bath, not Bristol"."""
    found = []
    for contrast in (match for pattern in _CONTRASTS for match in pattern.finditer(said[: spans.MAX_SPAN])):
        wrong = contrast["wrong"].strip()
        places = list(re.finditer(rf"(?<!\w){re.escape(wrong)}(?!\w)", old, re.IGNORECASE))
        if right := _counterpart(contrast["right"].strip(), wrong, negation=contrast["sign"].lower() == " not"):
            found += [f"{old[: place.start()]}{right}{old[place.end() :]}" for place in places]
    return [text for text in dict.fromkeys(found) if text != old]


def rewritten(old: str, said: str) -> list[str]:
    """The message itself, or the start of the old text with an ending of the message, for "no, she's called Tam"."""
    words = old.split()
    starts = [" ".join(words[:count]) for count in range(2, min(len(words), 13))]
    endings = spans.endings(said, most=3)
    fresh = [ending for ending in endings if not set(ending.lower().split()) <= set(old.lower().split())]
    # An ending such as "now" would drop the very thing that the message corrects.
    fresh = [ending for ending in fresh if spans.gist(ending) - spans.gist(old)] or fresh
    spliced = [f"{start} {ending}" for start in starts for ending in fresh if not _MEANT.match(f"{ending} ")]
    meant = _MEANT.sub("", said)
    whole = spans.trimmings(meant) if meant == said or len(meant.split()) > 2 else []  # "I meant Bath" is no fact
    return [fact for fact in (*whole, *spliced) if fact.lower() not in old.lower()]


def _counterpart(clause: str, wrong: str, *, negation: bool) -> str | None:
    """What the clause puts for the wrong words. With no comma, "not" may only deny: "I do not like tea"."""
    if not spans.gist(clause) - spans.gist("sorry oops actually wait"):
        return None
    if _NAME_OR_NUMBER.fullmatch(wrong) and (name := _NAME_OR_NUMBER.search(clause)):
        return None if negation and name[0] == clause and clause.isalpha() else name[0]  # "Surely not Tom"
    lead = _MEANT.match(clause) or (None if negation else _IS.match(clause))
    right = clause[lead.end() :] if lead else ""
    return right if len(right.split()) <= len(wrong.split()) + 1 else None
