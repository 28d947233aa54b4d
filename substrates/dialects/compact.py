"""The dialect for small models: they name an intent and fill its slots, and the dialect writes the proposal."""

from collections.abc import Iterator
from datetime import timedelta

from pydantic import JsonValue

from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.present import Block, OccasionKind, Present
from cogg.kernel.seam.proposal import Outcome, Proposal, parse_outcome
from cogg.substrates.dialects import framing, schemas
from cogg.substrates.dialects.base import Dialect, JsonSchema, Message
from cogg.substrates.dialects.framing import dumps, quote

INSTRUCTIONS = "Answer in JSON. Choose the intent: chat, save (a fact to keep) or remind (later)."
EXAMPLES: list[tuple[str, JsonValue]] = [
    ("Hi there!", {"intent": "chat", "reply": "Hello! How can I help?"}),
    ("My bike is green. Keep that in mind.", {"intent": "save", "fact": "My bike is green."}),
    ("Remind me in 5 minutes to drain the rice", {"intent": "remind", "minutes": 5, "task": "drain the rice"}),
    ("What colour is my bike?", {"intent": "chat", "reply": "Your bike is green."}),
]
_TEXT: JsonSchema = {"type": "string", "minLength": 1, "maxLength": 300}


class Compact(Dialect):
    def __init__(self, *, allow_abstention: bool = False) -> None:
        self.allow_abstention = allow_abstention
        self.version = "compact/1+abstain" if allow_abstention else "compact/1"

    def render(self, present: Present) -> list[Message]:
        messages = [Message("system", f"{present.persona}\n\n{INSTRUCTIONS}".lstrip())]
        for said, answer in EXAMPLES:
            messages += [Message("user", f"User: {quote(said)}"), Message("assistant", dumps(answer))]
        return messages + framing.transcript(present, lambda block: "\n".join(_lines(block)), _written)

    def schema(self, present: Present) -> JsonSchema:
        forms: dict[str, dict[str, JsonSchema]] = {"quiet": {}}
        if present.occasion.kind is OccasionKind.MEMORY_PRESSURE:
            forms = {"summary": {"text": _TEXT}}
        elif present.occasion.kind is OccasionKind.EXTERNAL_MESSAGE:
            minutes: JsonSchema = {"type": "integer", "minimum": 1, "maximum": 9999}
            forms = {"chat": {"reply": _TEXT}, "save": {"fact": _TEXT}, "remind": {"minutes": minutes, "task": _TEXT}}
        elif present.occasion.reminder:
            forms = {"chat": {"reply": schemas.choice([f"Reminder: {present.occasion.reason}"])}}
        variants = [schemas.record({"intent": schemas.choice([name])} | slots) for name, slots in forms.items()]
        return {"type": "object", "anyOf": list(variants)}

    def expand(self, output: JsonValue, present: Present) -> Outcome:
        match output:
            case {"intent": "quiet"}:
                return parse_outcome({"kind": "null"})
            case {"intent": "chat", "reply": reply}:
                return parse_outcome({"kind": "speech", "text": reply})
            case {"intent": "summary", "text": text}:
                note = {"key": "summary", "type": "summary", "text": text}
                return parse_outcome({"kind": "memory_update", "notes": [note]})
            case {"intent": "save", "fact": str(fact)}:
                note = {"key": fact[:60], "text": fact}
                return parse_outcome({"kind": "speech", "text": f"Noted: {fact}", "notes": [note]})
            case {"intent": "remind", "minutes": int(minutes), "task": task}:
                wake = {"kind": "after", "after": f"{minutes}m", "reason": task, "reminder": True}
                said = f"I will remind you in {minutes} minutes: {task}"
                return parse_outcome({"kind": "speech", "text": said, "wakes": [wake]})
        raise CoggError(FailureClass.VALIDATION_FAILED, "INVALID_PROPOSAL", "The answer is none of the intents.")


def _lines(block: Block) -> Iterator[str]:
    for item in (*block.pinned, *block.memory, *block.recent):
        yield f"Memory: {quote(item.text)}"
    yield from framing.asides(block)
    if block.occasion.kind is OccasionKind.EXTERNAL_MESSAGE:
        yield f"User: {quote(block.occasion.text or '')}{framing.cut(block.occasion)}"
    else:
        yield framing.event(block.occasion)


def _written(answer: Proposal, block: Block) -> JsonValue:
    if answer.wakes and (after := answer.wakes[0].after):
        return {"intent": "remind", "minutes": after // timedelta(minutes=1), "task": answer.wakes[0].reason}
    if answer.notes:
        return {"intent": "save", "fact": answer.notes[0].text}
    return {"intent": "chat", "reply": answer.text} if answer.text else {"intent": "quiet"}
