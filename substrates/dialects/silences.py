"""A reminder that is wanted only if something stays silent: "tell me if the backup has not reported by six"."""

import re
from typing import NamedTuple

_WHO = r"(?:(?:the|my|our) )?(?!(?:I|we|you|he|she|it|they)\b)(?P<who>(?:[\w.-]+ ){0,3}?[\w.-]*\w)"
_NOT = r"(?:has|have|does|do|did)(?: not|n['’]?t)"
# Only verbs that any event bears out. "Has not finished" would be satisfied by "backup failed".
_REPORTS = r"(?:report(?:ed)?(?: in| back)?|check(?:ed)? in|respond(?:ed)?|repl(?:y|ied)|answer(?:ed)?|ping(?:ed)?)"
_NOTHING = rf"(?:(?:I|we|you) (?:{_NOT} heard?|hear nothing)|there(?: is|['’]s) no (?:word|news|report))"
_END = r"(?=(?: (?:yet|within|by|before))*\s*(?:[,.!?]|$))"
_TELL = re.compile(r"(?<!n['’]t )(?<!not )\b(?:(?:tell|alert|warn|remind|notify|ping|wake) me|let me know)\b", re.I)
_FORMS = tuple(
    re.compile(rf"\bif (?P<clause>{clause}){_END}", re.IGNORECASE)
    for clause in (rf"{_WHO} {_NOT} {_REPORTS}", rf"{_NOTHING} from {_WHO}")
)


class Silence(NamedTuple):
    clause: str  # in the message's own words
    who: str  # the words that an event must have


def find(text: str) -> Silence | None:
    """`text` is a message less its time."""
    found = next(filter(None, (form.search(text) for form in _FORMS)), None)
    return Silence(found["clause"], found["who"]) if found and _TELL.search(text) else None
