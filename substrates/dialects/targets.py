"""The notes and reminders that a message can be about. A small model's mistake must not cost an unrelated one."""

import re

from cogg.kernel.seam.present import ComingWake, Present
from cogg.kernel.seam.proposal import NoteType
from cogg.substrates.dialects import spans, times
from cogg.substrates.dialects.spans import gist

_MOST_CHOICES = 16
_OWNED = re.compile(r"\b(?:my|our) (?:(?:favou?rite|new) )*(\w+)", re.IGNORECASE)
_ABOUT_ME = re.compile(r"\b(?:I|we)\b(?! (?:meant?|said|was|got|made|should)\b)", re.IGNORECASE)
_REMINDER = re.compile(r"remind|timer|alarm", re.IGNORECASE)
_NAMED_REMINDER = re.compile(r"\b(?:the|my) ([a-z]+) reminder|reminder about ([a-z ]+)", re.IGNORECASE)
_NAMED_THING = re.compile(r"\b(?:the|my) ([a-z]+)", re.IGNORECASE)
_APOLOGIES = gist("bad mistake fault mind apologies")
_ANY_REMINDER = gist("last latest first second previous earlier pending upcoming daily nightly weekly morning evening")
_MOVING = gist("make change move push postpone delay bring reschedule switch set put back forward later earlier")
_MOVING |= gist("instead rather mean sorry wait oops timer alarm time")


def notes(present: Present, said: str) -> dict[str, tuple[str, NoteType]]:
    """By text, the key and type of each note that the message calls to mind or, with none, that was just written."""
    recalled = [(item.text, item.key, item.type) for item in present.memory if item.key and not item.closed][:3]
    answers = [block.answer for block in reversed(present.blocks[-3:-1]) if block.answer]
    written = [(note.text, note.key, note.type) for answer in answers for note in answer.notes[:1] if not note.closed]
    found: dict[str, tuple[str, NoteType]] = {}
    for text, key, kind in recalled or written:
        if len(text) <= spans.MAX_SPAN and kind is not NoteType.SUMMARY and _may_replace(said, text):
            found.setdefault(text, (key, kind or NoteType.FACT))
    return found


def pending(present: Present) -> list[ComingWake]:
    return [wake for wake in present.wakes if wake.reminder]


def reminders(present: Present, said: str) -> dict[str, ComingWake]:
    """By reason, the reminders that share most with the message: its words, or a time of day that it names."""
    words = gist(said)
    clocks = {when.at.time() for when in times.find(said, present.blocks[-1].at) if when.at}
    shared = {
        wake: len(words & gist(wake.reason)) + bool(wake.due_at and wake.due_at.time() in clocks)
        for wake in pending(present)
    }
    most = max(shared.values(), default=0)
    named = (_NAMED_REMINDER if _REMINDER.search(said) else _NAMED_THING).findall(said)
    if not most and gist(" ".join(map("".join, named))) - _ANY_REMINDER - _APOLOGIES:
        return {}  # it names something that is not there, as in "forget my address"
    best = [wake for wake, count in shared.items() if count == most][:_MOST_CHOICES]
    return {wake.reason[: spans.MAX_SPAN]: wake for wake in reversed(best)}


def movable(present: Present, said: str, when: times.When) -> list[str]:
    """A message that names some other task asks for a new reminder."""
    named = gist(spans.without(said, when.spans)) - _MOVING
    return [task for task in reminders(present, said) if named <= gist(task)]


def _may_replace(said: str, old: str) -> bool:
    """False if the two are plainly about different things, as "my brother's team" and "my team" are."""
    if mine := gist(" ".join(_OWNED.findall(said))) - _APOLOGIES:
        return bool(mine & gist(old))
    return not _ABOUT_ME.search(said) or bool({"i", "we", "me"} & set(spans.words(old)) or gist(old) & gist(said))
