"""Turning the claim that a note carries into what the chain records, and back."""

import json
import re
from collections.abc import Iterable
from datetime import datetime, tzinfo

from cogg.kernel import clock
from cogg.kernel.beliefs.reading import HOST, USER, Reading
from cogg.kernel.beliefs.succession import ALWAYS
from cogg.kernel.chain.records import Claimed
from cogg.kernel.failures import denied
from cogg.kernel.memory import words
from cogg.kernel.seam import literals
from cogg.kernel.seam.proposal import Claim, Mode, Stance
from cogg.kernel.store import payloads, tables
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Scope

MODEL = "model"


def check(tx: Tx, claim: Claim, zone: tzinfo, *, by_host: bool) -> None:
    start, end = (_instant(edge, zone) for edge in (claim.valid_from, claim.valid_until))
    if start is not None and end is not None and start >= end:
        raise denied("EMPTY_INTERVAL", "A claim's `valid_from` must be before its `valid_until`.")
    if not by_host:
        if not isinstance(claim.value, str | int | float):
            raise denied("NOT_A_SCALAR", "A claim's `value` is text, a number, true or false.")
        known_contexts(tx, claim.contexts)


def known_contexts(tx: Tx, names: Iterable[str]) -> dict[str, int]:
    """The ids of contexts that a host's claim has registered. An unknown one is never taken to mean "anywhere"."""
    found = {name: payloads.find(tx, literals.name(name)) or 0 for name in names}
    for name, context in found.items():
        if tx.get(Scope, context) is None:
            raise denied("UNKNOWN_CONTEXT", f"No host's claim has used the context {name!r}.")
    return found


def record(tx: Tx, claim: Claim, zone: tzinfo, *, by_host: bool, said: str | None, tool: str | None) -> Claimed:
    """A host's claim is trusted. A model's is only where the person or tool that it answers just gave that value.

    A claim on a tool's result is that tool's word alone, whomever the result or the model names.
    """
    value = literals.canonical(claim.value)
    spoken = said is not None and _is_spoken(claim, said[:100_000])
    actor = claim.by or (HOST if by_host else MODEL if said is None or claim.mode is Mode.INFERRED else USER)
    firsthand = claim.mode is Mode.STATED or (tool is not None and claim.mode is Mode.OBSERVED)
    return Claimed(
        subject=payloads.intern(tx, claim.subject),
        predicate=payloads.intern(tx, claim.predicate),
        value=payloads.intern(tx, value),
        actor=payloads.intern(tx, f"tool:{tool}" if tool else actor),
        stance=claim.stance,
        mode=claim.mode,
        functional=claim.functional,
        valid_from=_instant(claim.valid_from, zone),
        valid_until=_instant(claim.valid_until, zone),
        contexts=tuple(sorted({payloads.intern(tx, context) for context in claim.contexts})),
        confidence=claim.confidence,
        asserted_at=tx.now,
        made=tx.state.seq + 1,
        affirmed=tx.state.seq + 1,
        trusted=by_host or (spoken and firsthand),
        by_host=by_host,
    )


def stored(tx: Tx, item: int) -> Claimed | None:
    row = tx.get(tables.Claim, item)
    if row is None:
        return None
    fields = {name: getattr(row, name) for name in Claimed.model_fields}
    return Claimed.model_validate(fields | {"contexts": json.loads(row.contexts)})


def as_proposed(tx: Tx, claim: Claimed, zone: tzinfo) -> Claim:
    def edge(at: int | None) -> datetime | None:
        return None if at is None else clock.moment(at, zone).replace(tzinfo=None)

    value, actor = payloads.read(tx, claim.value), payloads.read(tx, claim.actor)
    return Claim.model_construct(
        subject=payloads.read(tx, claim.subject),
        predicate=payloads.read(tx, claim.predicate),
        value=value if value == payloads.ERASED else json.loads(value),
        by=None if actor in (USER, MODEL, HOST) else actor,
        stance=claim.stance,
        mode=claim.mode,
        functional=claim.functional,
        valid_from=edge(claim.valid_from),
        valid_until=edge(claim.valid_until),
        contexts=tuple(payloads.read(tx, context) for context in claim.contexts),
        confidence=claim.confidence,
    )


def still_says(tx: Tx, claim: Claim, item: int, zone: tzinfo) -> bool:
    """Whether a stored claim is this one, and no later word of its actor has ended it."""

    def gist(it: Claim) -> object:
        edges = _instant(it.valid_from, zone), _instant(it.valid_until, zone)
        actor = None if it.by in (USER, MODEL, HOST) else it.by
        plain = it.subject, it.predicate, it.stance, it.mode, it.functional, it.confidence
        return plain, literals.canonical(it.value), actor, edges, {*it.contexts}

    old = stored(tx, item)
    if old is None or gist(as_proposed(tx, old, zone)) != gist(claim):
        return False
    interval = Reading(tx).slot(old.subject, old.predicate).intervals.get(item)
    return interval is None or interval[1] == (ALWAYS if old.valid_until is None else old.valid_until)


def sentence(claim: Claim) -> str:
    """The text of a note that carries nothing but a claim."""
    value = claim.value if isinstance(claim.value, str) else literals.canonical(claim.value)
    verb = {Stance.SUPPORT: "is", Stance.REJECT: "is not", Stance.UNCERTAIN: "may be"}[claim.stance]
    edges = (("from", claim.valid_from), ("until", claim.valid_until))
    scope = [f"{word} {edge:%Y-%m-%d}" for word, edge in edges if edge] + [f"in {it}" for it in claim.contexts]
    source = ", ".join([f"{claim.mode} by {claim.by or HOST}", *scope])
    return f"{claim.subject}: {claim.predicate} {verb} {value} ({source})"


def _is_spoken(claim: Claim, said: str) -> bool:
    """Whether a message holds the value or, for a true or false, speaks of the predicate."""
    value = claim.value if isinstance(claim.value, str) else literals.canonical(claim.value)
    wanted = set(words.terms(claim.predicate if isinstance(claim.value, bool) else value))
    if not wanted:
        return value.casefold() in re.findall(r"\w+", said.casefold())
    heard = set(words.terms(said))
    return bool(wanted & heard) if isinstance(claim.value, bool) else wanted <= heard


def _instant(moment: datetime | None, zone: tzinfo) -> int | None:
    return None if moment is None else clock.local_instant(moment, zone)
