"""The dialect for small models: they name an intent and fill its slots, and the dialect writes the proposal."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from pydantic import JsonValue

from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.present import Block, Item, ItemKind, OccasionKind, Present
from cogg.kernel.seam.proposal import Outcome, Proposal, parse_outcome
from cogg.substrates.dialects import calls, claims, framing, schemas
from cogg.substrates.dialects.base import Dialect, JsonSchema, Message
from cogg.substrates.dialects.framing import dumps, quote
from cogg.substrates.dialects.grounding import DO_NOT_KNOW
from cogg.substrates.dialects.intents import INTENTS, UNABLE, Form, awaits_silence, offered

# The readouts are fitted to this head and to `_lines`. After changing either: python -m benchmarks.behaviour.fit
INSTRUCTIONS = """\
Answer in JSON with one intent: chat (small talk, general questions), save (a fact about the user), correct (a fact \
has changed), recall (a question about the user: answer from Memory), timer (set a reminder), move (change its \
time), delete (cancel it), list (the reminders), now (the time or date), unable (any other action), \
wait (say nothing)."""
EXAMPLES: tuple[tuple[str, dict[str, JsonValue]], ...] = (
    (
        'User: "Please remember that my kayak is orange."',
        {"intent": "save", "fact": "my kayak is orange"},
    ),
    (
        'User: "Remind me in 5 minutes to drain the rice"',
        {"intent": "timer", "when": "in 5 minutes", "task": "drain the rice"},
    ),
    (
        'Memory: "my kayak is orange"\nUser: "What colour is my kayak?"',
        {"intent": "recall", "reply": "Your kayak is orange."},
    ),
    (
        'User: "What is the longest river in Africa?"',
        {"intent": "chat", "reply": "The Nile is the longest river in Africa."},
    ),
    (
        'User: "could you give me a nudge about buying wool at 4:20pm, thanks"',
        {"intent": "timer", "when": "at 4:20pm", "task": "buying wool"},
    ),
    (
        'User: "I teach chemistry at a college, evenings only. Hang on to that."',
        {"intent": "save", "fact": "I teach chemistry at a college, evenings only"},
    ),
    ('User: "drop the rice one"', {"intent": "delete", "task": "drain the rice"}),
    ("Idle wake", {"intent": "wait"}),
    (
        'Memory: "my kayak is orange"\nUser: "sorry, I painted it, it\'s purple"',
        {"intent": "correct", "old": "my kayak is orange", "fact": "my kayak is purple"},
    ),
    (
        'Memory: "I signed my lease in October"\nUser: "when did i sign the lease"',
        {"intent": "recall", "reply": "You signed it in October."},
    ),
    ('User: "Hi, how are things?"', {"intent": "chat", "reply": "Hello! All is well here. How are you?"}),
)


def _turns(*examples: tuple[str, dict[str, JsonValue]]) -> list[Message]:
    return [turn for said, answer in examples for turn in (Message("user", said), Message("assistant", dumps(answer)))]


_EXAMPLES = _turns(*EXAMPLES)
_TEXT: JsonSchema = {"type": "string", "minLength": 1, "maxLength": claims.MAX_REPLY}


class Compact(Dialect):
    version = "compact/1"
    readouts = Path(__file__).with_name("readouts")
    cites = False

    def __init__(self, *, allow_abstention: bool = False) -> None:
        self.allow_abstention = allow_abstention

    def render(self, present: Present) -> list[Message]:
        """Tools come after the fixed head, so that its KV serves whichever of them are shown."""
        tools = framing.tools(present)
        shelf = calls.Shelf(tools.values())
        head = [Message("system", f"{present.persona}\n\n{INSTRUCTIONS}".lstrip()), *_EXAMPLES]
        if tools:
            head += _turns(*calls.EXAMPLES, (shelf.listing(), {"intent": "wait"}))
        return head + framing.transcript(
            present,
            lambda block: "\n".join(_lines(block, shelf)),
            lambda answer, block: calls.written(answer.action, tools) if answer.action else _written(answer, block),
        )

    def schema(self, present: Present) -> JsonSchema:
        variants: list[JsonValue] = [
            schemas.record(
                {"intent": schemas.choice([name])}
                | {slot: _TEXT if choices is None else schemas.choice(choices) for slot, choices in form.items()}
            )
            for name, forms in offered(present).items()
            for form in forms
        ]
        return {"type": "object", "anyOf": [*variants, *_calls(present).values()]}

    def expand(self, output: JsonValue, present: Present) -> Outcome:
        """Not every server enforces a schema, so the slots are checked against it again."""
        given = dict(output) if isinstance(output, dict) else {}
        named, tools = str(given.pop("intent", None)), list(_calls(present))
        if named == calls.INTENT and tools:
            if given.get("name") not in tools or not given.keys() <= {"name", "args"}:
                raise _invalid(f"The intent {named} takes args, and a name that is one of: {', '.join(tools)}.")
            return parse_outcome({"kind": "tool_action", "action": {"tool": given.pop("name"), **given}})
        if named not in (on_offer := offered(present)):
            raise _invalid(f"`intent` must be one of: {', '.join([*on_offer, *[calls.INTENT] * bool(tools)])}.")
        intent, forms = INTENTS[named], on_offer[named]
        slots = {slot: value for slot, value in given.items() if isinstance(value, str) and value.strip()}
        if slots != given or not any(_fills(slots, form) for form in forms):
            wanted = ", ".join(forms[0]) or "no other field"
            raise _invalid(f"The intent {intent.name} takes {wanted}. Copy all but a reply word for word.")
        draft = intent.draft(slots, present)
        # Small models copy an example of abstaining, so none is shown. Saying "I cannot" is their way to abstain.
        if self.allow_abstention and (said := str(draft.get("text"))).startswith((DO_NOT_KNOW, UNABLE)):
            draft = {"kind": "abstain", "reason": "unsupported" if said.startswith(UNABLE) else "missing_input"}
        return parse_outcome(draft)


def _calls(present: Present) -> dict[str, JsonSchema]:
    return calls.forms(present) if present.tools and not awaits_silence(present) else {}


def _fills(slots: dict[str, str], form: Form) -> bool:
    return slots.keys() == form.keys() and all(not choices or slots[slot] in choices for slot, choices in form.items())


def _invalid(message: str) -> CoggError:
    return CoggError(FailureClass.VALIDATION_FAILED, "INVALID_PROPOSAL", message)


def _lines(block: Block, shelf: calls.Shelf) -> Iterator[str]:
    """There is no line for the time: the dialect does all that needs it."""
    yield from (_item("Standing", item, block.at) for item in block.pinned)
    yield from (_item("Earlier", item, block.at) for item in block.recent)
    for wake in block.wakes:
        yield f"Coming {'reminder' if wake.reminder else 'wake'}: {quote(wake.reason)}"
    yield from framing.asides(block)
    # A small model finds only what is near, so the best match goes last, and is repeated if it was shown before.
    again = [item for item in block.again if item.kind is not ItemKind.REPLY]
    again = [item for item in again if item.kind is ItemKind.NOTE][:2] or again[:1]
    memory = sorted((*reversed(block.memory), *reversed(again)), key=lambda item: item.kind is ItemKind.NOTE)
    yield from (_item("Memory", item, block.at) for item in memory)
    yield from shelf.lines(block)
    if block.occasion.kind is OccasionKind.EXTERNAL_MESSAGE:
        yield f"User: {quote(block.occasion.text or '')}{framing.cut(block.occasion)}"
    elif block.occasion.kind is OccasionKind.MEMORY_PRESSURE:
        yield "Summarise what was said earlier in a few sentences. Keep names and numbers."
    elif block.occasion.kind is OccasionKind.TOOL_RESULT:
        yield from calls.result_lines(block.occasion)
    else:
        yield framing.event(block.occasion)


def _item(title: str, item: Item, now: datetime) -> str:
    who = "" if item.kind is ItemKind.NOTE else f", {framing.speaker(item)}"
    day = "" if item.at.date() == now.date() else f", {item.at.day} {framing.MONTHS[item.at.month - 1]} {item.at.year}"
    return f"{title}{who}{day}{framing.marks(item)}: {quote(item.text)}"


def _written(answer: Proposal, block: Block) -> JsonValue:
    known = ((name, intent.recognise(answer, block)) for name, intent in INTENTS.items())
    name, slots = next((name, slots) for name, slots in known if slots is not None)
    return {"intent": name, **slots}
