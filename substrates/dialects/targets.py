"""The notes and reminders that a message can be about. A small model's mistake must not cost an unrelated one."""

import re

from cogg.kernel.seam.present import ComingWake, Present
from cogg.kernel.seam.proposal import NoteType
from cogg.substrates.dialects import spans, times
from cogg.substrates.dialects.spans import gist

_MOST_CHOICES = 16
_OWNED = re.compile(r"\b(?:my|our) (?:(?:favou?rite|new) )*(\w+)", re.IGNORECASE)
_ABOUT_ME = re.compile(r"\b(?:I|we)\b(?! (?:meant?|said|was|got|made|should)\b)", re.IGNORECASE)
_APOLOGIES = gist("bad mistake fault mind apologies")
_ANY_REMINDER = gist("last latest first second previous earlier pending upcoming daily nightly weekly morning evening")
_MOVING = gist("make change move push postpone delay bring reschedule switch set put back forward later earlier")
_MOVING |= gist("instead rather mean sorry wait oops timer alarm time")
_CANCELLING = gist("""
    cancel delete remove drop scrap scratch clear erase forget kill stop quit end undo unset disable dismiss discard
    ditch skip ignore disregard nix abort axe wipe rid turn shut silence never nevermind nvm nah nope bother worry want
    longer anymore already finish sort handle think fine good great right well ahead away like let kindly pls plz thx
    cheers dont u ur ping nag nudge alert notification schedule ask request thing every everything single whole list
    necessary require
""")
_UNTOPICAL = _CANCELLING | _MOVING | _ANY_REMINDER | _APOLOGIES
_ERRANDS = gist("buy take call ring phone check pick pay send book email text")  # "buy milk" is not "buy stamps"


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


def named(present: Present, said: str) -> list[ComingWake]:
    """The reminders that share most with the message: its words, or a time that it names.

    A message that names nothing, such as "cancel that", can be about any. One that names something else is about none.
    """
    whens = times.find(said, present.blocks[-1].at)
    rest = spans.without(said, sorted({span for when in whens for span in when.spans}))
    words, topic = gist(said), gist(rest) - _UNTOPICAL - gist(present.subject)
    telling = topic - _ERRANDS or topic

    def shared(wake: ComingWake) -> int:
        about, timely = gist(wake.reason), any(_is_due(wake, when) for when in whens)
        return len(words & about) + timely if timely or telling & about or not topic else 0

    counts = {wake: shared(wake) for wake in pending(present)}
    most = max(counts.values(), default=0)
    if not most and (topic or any(when.at for when in whens)):
        return []
    return [wake for wake, count in counts.items() if count == most]


def reminders(present: Present, said: str) -> dict[str, ComingWake]:
    """By reason, the reminders to choose from."""
    return {wake.reason[: spans.MAX_SPAN]: wake for wake in reversed(named(present, said)[:_MOST_CHOICES])}


def movable(present: Present, said: str, when: times.When) -> dict[str, ComingWake]:
    """A message that names some other task asks for a new reminder."""
    rest = spans.without(said, when.spans)
    return {task: wake for task, wake in reminders(present, rest).items() if gist(rest) - _MOVING <= gist(task)}


def _is_due(wake: ComingWake, when: times.When) -> bool:
    if not (wake.due_at and when.at):
        return False
    return wake.due_at.time() in when.clocks if when.clocks else wake.due_at.date() == when.at.date()


def _may_replace(said: str, old: str) -> bool:
    """False if the two are plainly about different things, as "my brother's team" and "my team" are."""
    if mine := gist(" ".join(_OWNED.findall(said))) - _APOLOGIES:
        return bool(mine & gist(old))
    return not _ABOUT_ME.search(said) or bool({"i", "we", "me"} & set(spans.words(old)) or gist(old) & gist(said))
