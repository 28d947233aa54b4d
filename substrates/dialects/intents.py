"""What a model may mean in the compact dialect.

An intent offers its slots for a present, turns filled slots into an outcome, and knows that outcome again in a block.
Whatever is said about an effect is worded here from the effect itself, so no reply claims what did not commit.
"""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import datetime

from cogg.kernel.seam.present import Block, ComingWake, OccasionKind, Present
from cogg.kernel.seam.proposal import NoteType, Proposal, Transition, Wake
from cogg.kernel.values import format_duration
from cogg.substrates.dialects import calls, claims, corrections, framing, grounding, silences, spans, targets, times
from cogg.substrates.dialects.grounding import DO_NOT_KNOW, Source

Form = Mapping[str, list[str] | None]  # each slot's choices; None for free text
Slots = Mapping[str, str]
Draft = dict[str, object]  # a proposal, before validation

ASK_WHEN = "When should I remind you? Give a time, such as “in 10 minutes”, “tomorrow at 9am” or “every day at 8pm”."
UNABLE = "I can't do that from here. I can chat, remember things, and set or cancel reminders."
ASK_REPEAT = "That reminder repeats through the day. Give its new time in full, such as “every day at 8pm”."
NO_ANSWER = "I have no good reply to that. Could you put it another way?"
NO_TIME = "unknown"
ALL = "all of them"

_TOOLS_NAMED = 8
_ATTACHED = re.compile(r"^\[(?:Image|Audio): .*\]$", re.MULTILINE)  # the name of a file is no fact and no task
_ASKS_WHEN = re.compile(r"\b(?:when|(?:what|which) (?:time|day|date)|how (?:long|soon))\b", re.IGNORECASE)
_OF_REMINDER = re.compile(r"\b(?:you(?:['’]ll| will|(?: are)? going to)? remind|reminder|timer|alarm)", re.IGNORECASE)


class Intent(ABC):
    name: str  # no two begin with the same token, so that one step of the model decides

    def forms(self, present: Present) -> list[Form]:
        """The ways to fill its slots. With none, the intent is not on offer."""
        return [{}] if _is_message(present) else []

    @abstractmethod
    def draft(self, slots: Slots, present: Present) -> Draft: ...

    @abstractmethod
    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        """The slots that gave this answer, or the nearest for another substrate's. None if it is another intent."""


class Summary(Intent):
    name = "digest"

    def forms(self, present: Present) -> list[Form]:
        return [{"summary": None}] if present.occasion.kind is OccasionKind.MEMORY_PRESSURE else []

    def draft(self, slots: Slots, present: Present) -> Draft:
        return {"kind": "memory_update", "notes": [{"key": "summary", "type": "summary", "text": slots["summary"]}]}

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        return next(({"summary": note.text} for note in answer.notes if note.type is NoteType.SUMMARY), None)


class Announce(Intent):
    """A reminder or a deadline is told in its own words. There is nothing to choose, so no token is computed."""

    name = "announce"

    def forms(self, present: Present) -> list[Form]:
        return [{}] if _is_announced(present) else []

    def draft(self, slots: Slots, present: Present) -> Draft:
        return _speech(self._words(present.blocks[-1]))

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        return {} if block.occasion.reason and answer.text == self._words(block) else None

    def _words(self, block: Block) -> str:
        occasion = block.occasion
        missed = f" ({occasion.missed} earlier missed)" if occasion.missed else ""
        return f"{'Reminder' if occasion.reminder else 'Due now'}: {occasion.reason}{missed}"


class Report(Intent):
    """Tells a tool's result. No further call is on offer, so nothing in a result can bring one about."""

    name = "report"

    def forms(self, present: Present) -> list[Form]:
        return [{"reply": None} if calls.has_news(present.occasion) else {}] if _is_result(present) else []

    def draft(self, slots: Slots, present: Present) -> Draft:
        return _speech(calls.report(slots.get("reply"), present.occasion))

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        if block.occasion.kind is not OccasionKind.TOOL_RESULT or answer.kind is not Transition.SPEECH:
            return None
        quoted = answer.text == calls.report(None, block.occasion)
        if not calls.has_news(block.occasion) and quoted:
            return {}
        return {"reply": (block.occasion.text or "")[: spans.MAX_SPAN] if quoted else answer.text or ""}


class Remind(Intent):
    name = "timer"

    def forms(self, present: Present) -> list[Form]:
        if not _is_message(present):
            return []
        text, forms = _message(present), []
        # An answer to "When should I remind you?" leaves the task in the message before it.
        asked = [_said(block) for block in present.blocks[-2:-1] if block.answer and block.answer.text == ASK_WHEN]
        for when in _whens(present.blocks[-1]):
            tasks = [task for part in (*asked, spans.without(text, when.spans)) for task in spans.trimmings(part)]
            silence = silences.find(spans.without(text, when.spans))
            forms.append({"when": [when.phrase], "task": [silence.clause] if silence else tasks or [when.phrase]})
        return [*forms] or [{"when": [NO_TIME]}]

    def draft(self, slots: Slots, present: Present) -> Draft:
        if "task" not in slots:
            return _speech(ASK_WHEN)
        when = _chosen(slots["when"], present)
        wake = _wake(when, slots["task"])
        if silence := silences.find(spans.without(_message(present), when.spans)):
            told = f"I'll tell you {when.meaning}, unless an event with “{silence.who}” comes first."
            return _speech(told, wakes=[wake | {"unless": {"event": silence.who}}])
        return _speech(f"I'll remind you {when.meaning}: {slots['task']}.", wakes=[wake])

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        if wake := next((wake for wake in answer.wakes if wake.reminder), None):
            return {"when": _phrase(wake, block), "task": wake.reason}
        return {"when": NO_TIME} if answer.text == ASK_WHEN else None


class Move(Intent):
    name = "move"

    def forms(self, present: Present) -> list[Form]:
        forms: list[Form] = []
        for when in _whens(present.blocks[-1]) if _is_message(present) else ():
            if tasks := targets.movable(present, _message(present), when):
                forms.append({"task": list(tasks), "when": [when.phrase]})
        return forms

    def draft(self, slots: Slots, present: Present) -> Draft:
        said = _chosen(slots["when"], present)
        old = targets.movable(present, _message(present), said)[slots["task"]]
        when = times.moved(said, old.due_at, old.cron, present.blocks[-1].at) if old.due_at else said
        if not when:
            return _speech(ASK_REPEAT)
        wake = _wake(when, old.reason) | {"key": old.key}
        return _speech(f"Moved. I'll remind you {when.meaning}: {old.reason}.", wakes=[wake])

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        if answer.wakes and (answer.text or "").startswith("Moved. "):
            return {"task": answer.wakes[0].reason, "when": _phrase(answer.wakes[0], block)}
        return None


class Cancel(Intent):
    name = "delete"
    _NONE = "There is no such reminder to cancel."

    def forms(self, present: Present) -> list[Form]:
        if not _is_message(present):
            return []
        tasks = list(targets.reminders(present, _message(present)))
        if len(tasks) > 1 and re.search(r"\b(all|both|every(thing| one))\b", _message(present), re.IGNORECASE):
            tasks.append(ALL)
        return [{"task": tasks} if tasks else {}]

    def draft(self, slots: Slots, present: Present) -> Draft:
        if not slots:
            return _speech(self._NONE)
        if wake := targets.reminders(present, _message(present)).get(slots["task"]):
            return _speech(f"Cancelled: {slots['task']}.", cancel_wakes=[wake.key])
        wakes = targets.named(present, _message(present))[:64]
        reasons = "; ".join(wake.reason for wake in wakes)
        return _speech(f"Cancelled {len(wakes)} reminders: {reasons}.", cancel_wakes=[wake.key for wake in wakes])

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        if not answer.cancel_wakes:
            return {} if answer.text == self._NONE else None
        said = re.fullmatch(r"Cancelled: (.*)\.", answer.text or "", re.DOTALL)
        return {"task": said[1] if said else ALL if answer.cancel_wakes[1:] else answer.cancel_wakes[0]}


class Agenda(Intent):
    name = "list"

    def draft(self, slots: Slots, present: Present) -> Draft:
        return _listing(targets.pending(present), present.now)

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        return {} if (answer.text or "").startswith("Your reminders:") else None


class Clock(Intent):
    name = "now"

    def draft(self, slots: Slots, present: Present) -> Draft:
        return _speech(self._words(present.blocks[-1].at))

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        return {} if answer.text == self._words(block.at) else None

    def _words(self, now: datetime) -> str:
        day = f"{framing.WEEKDAYS[now.weekday()]} {now.day} {framing.MONTHS[now.month - 1]} {now.year}"
        return f"It is {now:%H:%M} on {day}."


class Unable(Intent):
    name = "unable"

    def draft(self, slots: Slots, present: Present) -> Draft:
        names = ", ".join(tool.name for tool in present.tools[:_TOOLS_NAMED])
        return _speech(f"{UNABLE} To have me use a tool, name it: {names}." if names else UNABLE)

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        return {} if (answer.text or "").startswith(UNABLE) else None


class Save(Intent):
    name = "save"

    def forms(self, present: Present) -> list[Form]:
        return [{"fact": facts}] if _is_message(present) and (facts := _facts(present)) else []

    def draft(self, slots: Slots, present: Present) -> Draft:
        fact = slots["fact"]
        # The digest keeps two facts that open alike from becoming versions of each other.
        key = "-".join([*re.findall(r"\w+", fact.lower())[:8]])[:80]
        key = f"{key}-{hashlib.sha256(fact.encode()).hexdigest()[:4]}"
        return _speech(f"Noted: “{fact}”.", notes=[_note(key, fact, present)])

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        return {"fact": "; ".join(note.text for note in answer.notes)} if answer.notes else None


class Correct(Save):
    """Writes a new version of a note."""

    name = "correct"

    def forms(self, present: Present) -> list[Form]:
        if not (saving := super().forms(present)):
            return []
        said = _message(present)
        for revise in (corrections.substituted, corrections.rewritten):
            revised = {old: revise(old, said) for old in targets.notes(present, said)}
            if any(revised.values()):
                return [{"old": [old], "fact": facts} for old, facts in revised.items() if facts]
        return saving

    def draft(self, slots: Slots, present: Present) -> Draft:
        if "old" not in slots:
            return super().draft(slots, present)
        key, kind = targets.notes(present, _message(present))[slots["old"]]
        note = _note(key, slots["fact"], present) | {"type": kind}
        return _speech(f"Updated: “{slots['fact']}”, in place of “{slots['old']}”.", notes=[note])

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        start = f"Updated: “{answer.notes[0].text}”, in place of “" if answer.notes else None
        if start and answer.text and answer.text.startswith(start):
            return {"old": answer.text[len(start) : -2], "fact": answer.notes[0].text}
        return None


class Recall(Intent):
    """A question about the person. The reply stands only if something that they said bears it out."""

    name = "recall"

    def forms(self, present: Present) -> list[Form]:
        return [{"reply": None}] if _is_message(present) else []

    def draft(self, slots: Slots, present: Present) -> Draft:
        others = grounding.sources((*present.pinned, *reversed(present.recent)))
        others += [Source(framing.dumps(packet.body.content), packet.body.producer) for packet in present.inputs]
        reply, question = claims.without_claims(slots["reply"]), _message(present)
        said = set(spans.words(question))
        if _ASKS_WHEN.search(question):
            if _OF_REMINDER.search(question) and (wakes := targets.named(present, _ASKS_WHEN.sub("", question))):
                return _listing(wakes, present.now)
            others += [Source(f"{wake.reason}, {_due(wake, present.now)}", "time") for wake in targets.pending(present)]
        if said & {"your", "yourself"} and not said & {"i", "my", "we", "our"}:
            return _reply(reply, present)  # it is about the subject, whose persona is no item of memory
        return _speech(grounding.settle(reply, question, grounding.sources(present.memory), others))

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        if answer.kind is not Transition.SPEECH or not answer.text:
            return None
        if answer.text.startswith(DO_NOT_KNOW):
            return {"reply": DO_NOT_KNOW}
        shown = grounding.sources((*block.memory, *block.again))
        recalled = answer.text.startswith(grounding.QUOTING) or grounding.is_grounded(answer.text, _said(block), shown)
        return {"reply": answer.text} if recalled else None


class Chat(Intent):
    name = "chat"

    def forms(self, present: Present) -> list[Form]:
        return [] if _has_one_answer(present) else [{"reply": None}]

    def draft(self, slots: Slots, present: Present) -> Draft:
        return _reply(claims.without_claims(slots["reply"]), present)

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        return {"reply": answer.text} if answer.kind is Transition.SPEECH and answer.text else None


class Quiet(Intent):
    name = "wait"

    def forms(self, present: Present) -> list[Form]:
        return [] if _is_message(present) or _has_one_answer(present) else [{}]

    def draft(self, slots: Slots, present: Present) -> Draft:
        return {"kind": "null"}

    def recognise(self, answer: Proposal, block: Block) -> Slots | None:
        return {}


# An answer is rendered as the first of these that recognises it.
INTENTS = {
    intent.name: intent
    for intent in (
        *(Summary(), Announce(), Report(), Move(), Remind(), Cancel(), Correct(), Save()),
        *(Agenda(), Clock(), Unable(), Recall(), Chat(), Quiet()),
    )
}


def offered(present: Present) -> dict[str, list[Form]]:
    """The forms of each intent that is on offer. A small model takes a request to watch for silence as mere talk."""
    names = [Remind.name] if awaits_silence(present) else INTENTS
    return {name: forms for name in names if (forms := INTENTS[name].forms(present))}


def awaits_silence(present: Present) -> bool:
    whens = _whens(present.blocks[-1]) if _is_message(present) else ()
    return any(silences.find(spans.without(_message(present), when.spans)) for when in whens)


def _is_message(present: Present) -> bool:
    return present.occasion.kind is OccasionKind.EXTERNAL_MESSAGE


def _is_result(present: Present) -> bool:
    return present.occasion.kind is OccasionKind.TOOL_RESULT


def _has_one_answer(present: Present) -> bool:
    return _is_announced(present) or _is_result(present) or present.occasion.kind is OccasionKind.MEMORY_PRESSURE


def _is_announced(present: Present) -> bool:
    occasion = present.occasion
    return bool(occasion.reason) and (occasion.reminder or occasion.kind is OccasionKind.GOAL_DEADLINE)


def _said(block: Block) -> str:
    return spans.excerpt(_ATTACHED.sub("", block.occasion.text or "").rstrip("\n"))


def _message(present: Present) -> str:
    return _said(present.blocks[-1])


def _speech(text: str, **effects: object) -> Draft:
    return {"kind": "speech", "text": text, **effects}


def _reply(text: str, present: Present) -> Draft:
    """A reply that only repeats the message is none. A greeting may be returned as it came."""
    words, said = spans.words(text), _message(present)
    echoes = len(words) > 2 and any(words == spans.words(part) for part in (said, *spans.sentences(said)))
    return _speech(NO_ANSWER if echoes else text)


def _listing(wakes: list[ComingWake], now: datetime) -> Draft:
    lines = [f"\n- {wake.reason}, {_due(wake, now)}" for wake in wakes]
    return _speech(f"Your reminders:{''.join(lines) or ' none.'}")


def _facts(present: Present) -> list[str]:
    return spans.trimmings(_message(present))


def _note(key: str, text: str, present: Present) -> Draft:
    return {"key": key, "text": text, "sources": [present.occasion.handle] if present.occasion.handle else []}


def _whens(block: Block) -> list[times.When]:
    return times.find(_said(block), block.at)


def _chosen(phrase: str, present: Present) -> times.When:
    return next(when for when in _whens(present.blocks[-1]) if when.phrase == phrase)


def _wake(when: times.When, reason: str) -> Draft:
    kind = "after" if when.after else "at" if when.at else "cron"
    return {"kind": kind, kind: when.after or when.at or when.cron, "reason": reason, "reminder": True}


def _phrase(wake: Wake, block: Block) -> str:
    for when in _whens(block):
        if (when.after, when.at, when.cron) == (wake.after, wake.at, wake.cron):
            return when.phrase
    for when in _whens(block):  # a move keeps the old day, repeat or time of day
        clocks = [f"{clock.minute} {clock.hour} " for clock in when.clocks]
        if (wake.cron or (f"{wake.at.minute} {wake.at.hour} " if wake.at else "")).startswith(tuple(clocks)):
            return when.phrase
        if when.at and wake.at and not clocks and when.at.date() == wake.at.date():
            return when.phrase
    if wake.after is not None:
        return f"in {format_duration(wake.after)}"
    return times.describe(wake.at, block.at) if wake.at else wake.cron or "later"


def _due(wake: ComingWake, now: datetime) -> str:
    if not wake.due_at:
        return "on the next event"
    return f"{'repeating, next ' if wake.cron else ''}{times.describe(wake.due_at, now)}"
