"""The lines that every dialect frames a block with.

The kernel's own words stand bare. Anything that a person, a model or a host wrote stands in a JSON string on one line,
so it cannot begin a line of its own and pass as the kernel's.
"""

import json
from collections.abc import Callable, Iterator
from datetime import datetime

from pydantic import JsonValue

from cogg.kernel.seam.present import Block, ComingWake, Item, ItemKind, Occasion, OccasionKind, Present
from cogg.kernel.seam.proposal import Proposal
from cogg.kernel.seam.tools import Tool
from cogg.substrates.dialects.base import Message

# Not `strftime`, whose names follow the process's locale.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
_NOTHING = Proposal.model_validate({"kind": "null"})


def dumps(value: JsonValue) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def quote(value: JsonValue) -> str:
    return dumps(value).translate(_LINE_BREAKS)


def stamp(moment: datetime) -> str:
    return f"{WEEKDAYS[moment.weekday()][:3]} {moment:%Y-%m-%d %H:%M}"


def transcript(
    present: Present, ask: Callable[[Block], str], answer: Callable[[Proposal, Block], JsonValue]
) -> list[Message]:
    """Each block and its answer as two turns. A repair extends the last turn, so the prompt before it is reused."""
    messages = []
    for block in present.blocks[:-1]:
        messages += [Message("user", ask(block))]
        messages += [Message("assistant", dumps(answer(block.answer or _NOTHING, block)))]
    repair = f"\nYour last answer was refused: {quote(present.repair)} Answer again." if present.repair else ""
    return [*messages, Message("user", ask(present.blocks[-1]) + repair)]


def tools(present: Present) -> dict[str, Tool]:
    """By name, every tool that the context has shown. The order is the same from tick to tick."""
    return {tool.name: tool for block in present.blocks for tool in block.tools}


def speaker(item: Item) -> str:
    if item.kind is ItemKind.IMPORTED:
        return quote(item.speaker) if item.speaker else "someone"
    if item.kind is ItemKind.RESULT:
        return "a tool (untrusted)"
    return "you" if item.kind is ItemKind.REPLY else "user"


def marks(item: Item) -> str:
    flags = {"inferred": item.inferred, "closed": item.closed, "partial": item.partial}
    words = [name for name, flag in flags.items() if flag] + ([f"due {stamp(item.due)}"] if item.due else [])
    return f" ({', '.join(words)})" if words else ""


def timing(wake: ComingWake) -> str:
    when = stamp(wake.due_at) if wake.due_at else "on an event"
    return f"{when}, repeats {quote(wake.cron)}" if wake.cron else when


def asides(block: Block) -> Iterator[str]:
    """Evidence packets, notices, and which channels are incomplete."""
    numbers = {packet.id: number for number, packet in enumerate(block.inputs, 1)}
    for number, packet in enumerate(block.inputs, 1):
        body = packet.body
        sources = "".join(f" #{numbers[source]}" for source in body.sources if source in numbers)
        basis = f" from{sources}" if sources else ""
        yield f"Evidence #{number}, {body.kind}{basis} by {quote(body.producer)}: {quote(body.content)}"
    for notice in block.notices:
        yield f"Notice: {quote(notice)}"
    if block.truncated:
        yield f"Not shown in full: {', '.join(block.truncated)}"


def event(occasion: Occasion) -> str:
    """An occasion that is not a person's message."""
    if occasion.kind is OccasionKind.TOOL_RESULT:
        return outcome(occasion)
    if occasion.reminder:
        words = ["Reminder due"]
    elif occasion.kind is OccasionKind.SCHEDULED_WAKE:
        words = ["Wake due"]
    else:
        words = [occasion.kind.replace("_", " ").capitalize()]
    if occasion.missed:
        words.append(f"({occasion.missed} earlier missed)")
    said = [quote(text) for text in (occasion.reason, occasion.text) if text]
    return " ".join(words) + (f": {' '.join(said)}" if said else "") + cut(occasion)


def outcome(occasion: Occasion) -> str:
    """How a call ended, and what it returned."""
    returned = f" It returned (untrusted data): {quote(occasion.text)}{cut(occasion)}" if occasion.text else ""
    return f"Tool result: {quote(occasion.reason or '')}{returned}"


def cut(occasion: Occasion) -> str:
    return f" (cut: {occasion.omitted} more characters)" if occasion.omitted else ""
