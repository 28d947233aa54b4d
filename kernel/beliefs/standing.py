"""How notes stand when they are shown: what is contested or past is marked, and what lost its sources is left out."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo

from cogg.kernel.beliefs import projection, verdicts
from cogg.kernel.beliefs.reading import Reading
from cogg.kernel.beliefs.succession import COUNTED
from cogg.kernel.beliefs.verdicts import BeliefStatus
from cogg.kernel.memory import items
from cogg.kernel.seam.present import Item, ItemKind, Standing
from cogg.kernel.seam.proposal import NoteType
from cogg.kernel.skills import labels
from cogg.kernel.store.tables import Claim, Note

_RIVALS = 2
_MARKS = {BeliefStatus.CONTESTED: Standing.CONTESTED, BeliefStatus.UNCERTAIN: Standing.UNCERTAIN}


def of(reading: Reading, item: int) -> Standing | None:
    note = reading.tx.need(Note, item)
    if reading.undermined(note):
        return Standing.NEEDS_REVIEW
    doubted = _of_claim(reading, note)
    if doubted is None and note.type == NoteType.PROCEDURE and not note.closed:
        return labels.of(reading.tx, note, reading.occasion)
    return doubted


def _of_claim(reading: Reading, note: Note) -> Standing | None:
    claim = reading.claim_of(note)
    if claim is None:
        return None
    if claim.mode not in COUNTED:
        return Standing.UNCERTAIN
    if not reading.holds(claim):
        return Standing.NOT_NOW
    slot = reading.slot(claim.subject, claim.predicate)
    if (claim.value, claim.contexts) not in slot.judged:
        # A slot may be long. Only what holds now counts, and other values only if they are its rivals.
        bearing = [it for it in slot.holding if slot.functional or it.value == claim.value]
        material = projection.weigh(reading, bearing, _contexts(claim))
        judged = zip(material, verdicts.judge(list(material.values()), functional=slot.functional), strict=True)
        slot.judged.update({(value, claim.contexts): verdict.status for value, verdict in judged})
    return _MARKS.get(slot.judged[claim.value, claim.contexts])


def marked(shown: Iterable[Item], marks: Mapping[int, Standing | None]) -> tuple[Item, ...]:
    """The mark goes in the text as well, so that no dialect can leave it out."""
    return tuple(
        replace(item, text=f"{item.text} [{mark}]", standing=mark)
        if (mark := marks.get(items.number(item.id)))
        else item
        for item in shown
    )


def assess(reading: Reading, shown: Sequence[Item]) -> tuple[Item, ...]:
    marks = {items.number(item.id): of(reading, items.number(item.id)) for item in shown if item.kind is ItemKind.NOTE}
    return marked(shown, marks) if any(marks.values()) else tuple(shown)


def recalled(reading: Reading, found: Sequence[Item], zone: tzinfo) -> tuple[Item, ...]:
    """What recall found, without what needs review or is withheld, and with the other side of what is contested."""
    kept: dict[str, Item] = {}
    for item in assess(reading, found):
        if item.standing not in (Standing.NEEDS_REVIEW, Standing.WITHHELD):
            kept.setdefault(item.id, item)
        if item.standing is Standing.CONTESTED:
            claim = reading.tx.need(Claim, items.number(item.id))
            rivals = [
                other.item
                for other in reading.slot(claim.subject, claim.predicate).holding
                if (other.value, other.stance) != (claim.value, claim.stance)
                and projection.is_eligible(reading, other, _contexts(claim))
            ]
            for rival in assess(reading, items.load(reading.tx, rivals[-_RIVALS:], zone)):
                if rival.standing is Standing.CONTESTED:
                    kept.setdefault(rival.id, rival)
    return tuple(kept.values())


def _contexts(claim: Claim) -> frozenset[int]:
    return frozenset(json.loads(claim.contexts))
