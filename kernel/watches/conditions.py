"""Reading a watch's condition back, and putting it into words."""

import json
from collections.abc import Iterable
from typing import Any

from cogg.kernel.chain.records import WakeGrant, Watched
from cogg.kernel.seam.proposal import Action, Wake
from cogg.kernel.seam.watch import Condition
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx


def text(condition: Condition) -> str:
    return condition.model_dump_json(exclude_defaults=True)


def read(tx: Tx, watch: Watched) -> Condition:
    """Of a standing watch. Erasing a condition ends its watch."""
    return Condition.model_validate_json(payloads.read(tx, watch.condition))


def as_asked(tx: Tx, wake: WakeGrant) -> dict[str, Any]:
    """The fields of the proposed wake that made this one a watch."""
    if wake.watch is None or payloads.read(tx, wake.watch.condition) == payloads.ERASED:
        return {}
    return {"unless" if wake.watch.silence else "when": read(tx, wake.watch), "repeat": wake.watch.repeat}


def action(condition: Condition) -> Action:
    """The call that each check of a tool makes."""
    return Action.model_construct(tool=condition.tool or "", args=condition.args or {})


def calls(wakes: Iterable[Wake]) -> list[Action]:
    return [action(condition) for wake in wakes if (condition := wake.when or wake.unless) and condition.tool]


def describe(condition: Condition) -> str:
    """As in `event with "backup ok"`, which can follow "no"."""
    if condition.event:
        return f"event with {quoted(condition.event)}"
    if condition.file:
        return f"change to {condition.file}"
    if condition.tool:
        return f"change in the result of {condition.tool}" + (f" {quoted(condition.args)}" if condition.args else "")
    parts = (
        condition.type or "note",
        condition.note and quoted(condition.note),
        condition.predicate and f"about {quoted(condition.predicate)}",
        condition.subject and f"of {quoted(condition.subject)}",
        " or ".join(condition.ops) or "written",
    )
    return " ".join(filter(None, parts))


def quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
