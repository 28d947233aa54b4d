"""Working out what to erase. Text lives only in payloads, so a plan is a set of payloads."""

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from cogg.kernel.chain import log
from cogg.kernel.chain.records import Entry, NoteVersion, Owner
from cogg.kernel.core import Core
from cogg.kernel.erasure import media, watches
from cogg.kernel.erasure.matching import matcher
from cogg.kernel.failures import ConfigError
from cogg.kernel.memory import items, notes
from cogg.kernel.seam.present import ItemKind
from cogg.kernel.store import payloads, tables
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Claim, Inbox, Item, Merge, Note, Payload, table
from cogg.kernel.values import Progress
from cogg.kernel.wakes import book

_QUOTED = 40  # a text at least this long is taken to be a copy wherever it recurs
_MOST_QUOTED = 20

_payload, _item, _note, _claim = table(Payload), table(Item), table(Note), table(Claim)
_attempt = table(tables.Attempt)
_LIVING = _note.join(_payload, sa.and_(_payload.c.id == _note.c.text, _payload.c.salt.is_not(None)))
# Every column that holds a name, after the item that it belongs to.
_NAMERS = [
    Sql[Any](query)
    for query in (
        sa.select(
            _note.c.item, _note.c.key, _claim.c.subject, _claim.c.predicate, _claim.c.value, _claim.c.actor
        ).select_from(_LIVING.outerjoin(_claim, _claim.c.item == _note.c.item)),
        sa.select(sa.null(), _item.c.speaker, _item.c.source).where(_item.c.source.is_not(None)),
        sa.select(sa.null(), table(Inbox).c.key).where(table(Inbox).c.key.is_not(None)),
        sa.select(sa.null(), table(Merge).c.source, table(Merge).c.target),
        sa.select(sa.null(), table(tables.Scope).c.name),
    )
]
_IMPORTED = Sql[Item](sa.select(_item).where(_item.c.source == param("source"), _item.c.start == 0))
_RESULTS = Sql[Inbox](sa.select(table(Inbox)).where(table(Inbox).c.action == param("action")))
_SHOWN = Sql[Any](
    sa.select(_attempt.c.evidence).where(_attempt.c.occasion == param("occasion"), _attempt.c.evidence.is_not(None))
)
_TEXTS = Sql[Payload](
    sa.select(_payload.c.id, _payload.c.text).where(_payload.c.id.not_in(media.CONTENTS), _payload.c.text.is_not(None))
)


class Scope(enum.StrEnum):
    PAYLOAD_ONLY = "payload_only"
    SEMANTIC = "semantic_forgetting"  # and everything that was derived from it


@dataclass(frozen=True, slots=True)
class Selector:
    text: str | None = None
    id: str | None = None  # a handle, or an imported id
    key: str | None = None
    scope: Scope = Scope.SEMANTIC


@dataclass(slots=True)
class Plan:
    payloads: set[int] = field(default_factory=set)
    items: set[int] = field(default_factory=set)  # the turns and notes whose text goes
    notes: int = 0
    claims: int = 0
    summaries: int = 0
    files: int = 0
    source_ids: set[int] = field(default_factory=set)  # imported ids that go too
    sources_kept: set[int] = field(default_factory=set)  # the turns that a named note was learned from
    held: bool = False  # cogg.yaml itself has the text


def make(core: Core, tx: Tx, selector: Selector, progress: Progress | None = None) -> Plan:
    plan, settings = Plan(), core.settings
    copies = [] if selector.text else _named(tx, selector, plan)
    quoted = [text for text in copies if len(text) >= _QUOTED and selector.scope is Scope.SEMANTIC][:_MOST_QUOTED]
    matches = matcher([selector.text] if selector.text else quoted)
    if selector.text or quoted:
        plan.payloads.update(row.id for row in tx.each(_TEXTS) if matches(row.text or ""))
    declared = (settings.persona, *settings.schedules, *(it.reason for it in settings.schedules.values()))
    plan.held = any(map(matches, (*declared, *watches.declared(settings))))
    # What cogg.yaml declares would only be written again.
    keepers = [wake for wake, _ in book.coming(tx) if wake.owner in (Owner.CONFIG, Owner.IDLE)]
    spared = {tx.state.settings, *(part for wake in keepers for part in wake.texts)}
    plan.payloads -= spared if core.settings_recorded(tx) else set()
    if plan.payloads:
        plan.files = media.follow(tx, plan.payloads, with_messages=selector.scope is Scope.SEMANTIC)
        names = _follow(tx, plan, selector.scope, copies, progress)
        plan.payloads |= names - spared - _still_named(tx, plan, names)
    plan.sources_kept -= plan.items
    return plan


def _named(tx: Tx, selector: Selector, plan: Plan) -> list[str]:
    """Add the texts that an id or a key names to the plan, and return them, newest first."""
    chosen = [it.item for it in notes.versions(tx, selector.key)] if selector.key else _with_id(tx, selector.id or "")
    living = items.load(tx, chosen)
    if not (living or tx.state.erasing):  # an erasure that is not finished may have taken it already
        what = f"note with the key {selector.key!r}" if selector.key else f"turn or note with the id {selector.id!r}"
        raise ConfigError("UNKNOWN_ITEM", f"There is no {what}.", action="`cogg recall` and `cogg memory` show them.")
    texts = dict.fromkeys(tx.need(Item, items.number(item.id)).text for item in living)
    plan.payloads.update(texts)
    cited = (source for item in chosen for source in notes.sources(tx, item))
    plan.sources_kept.update(items.number(it.id) for it in items.load(tx, cited) if it.kind is not ItemKind.NOTE)
    return [payloads.read(tx, text) for text in texts]


def _with_id(tx: Tx, name: str) -> list[int]:
    imported = [row.id for row in tx.each(_IMPORTED, source=payloads.find(tx, name))]
    handled = items.load(tx, [items.number(name)]) if re.fullmatch(r"[mn][0-9]{1,12}", name) else []
    own = [items.number(item.id) for item in handled if item.id == name]
    if own and imported and own != imported:
        message = f"{name!r} is both a handle and the id of an imported turn, whose own handle is m{imported[0]}."
        raise ConfigError("AMBIGUOUS_ID", message, action="Use that handle, or `--text`.")
    return own or imported


def _follow(tx: Tx, plan: Plan, scope: Scope, copies: list[str], progress: Progress | None) -> set[int]:
    """Add what holds or follows from what is going. Derivation only runs forwards, so one pass finds all of it.

    Return the names that those things used, which others may share: keys, and the parts of claims.
    """
    going, semantic = plan.payloads, scope is Scope.SEMANTIC
    names: set[int] = set()
    for row in tx.each(log.SINCE, seq=0):
        entry = log.parse(row).entry
        if semantic:
            going.update(_answer(entry, going))
            if entry.commit and (intent := entry.commit.action) and intent.args in going:
                going.update(part for it in tx.all(_RESULTS, action=intent.id) for part in (it.text, it.reason) if part)
            reply = entry.commit and entry.commit.text
            if reply and any(it.text in going for it in entry.notes) and matcher(copies)(payloads.read(tx, reply)):
                going.add(reply)
        if entry.skill and entry.skill.procedure in going:
            going.update(entry.skill.texts(), (notice.text for notice in entry.notices))
        for turn in entry.turns:
            if turn.text in going:
                plan.items.update(range(turn.item, turn.item + max(1, len(turn.passages))))
            if turn.source in going:
                plan.source_ids.add(turn.source)
        for note in entry.notes:
            derived = semantic and not plan.items.isdisjoint((*note.sources, *note.any_of))
            if derived or not going.isdisjoint((note.text, *_names(note))):
                going.update(filter(None, (note.text, note.omissions)))
                names.update(_names(note))
                plan.items.add(note.item)
                plan.notes += 1
                plan.claims += note.claim is not None
                plan.summaries += note.type == "summary"
        names.update(watches.follow(entry, going))
        names.update(wake.key for wake in entry.wakes if wake.reason in going)
        going.update(_deliberated(tx, entry, going))
        if progress and row.seq % 200 == 0:
            progress(row.seq, tx.state.seq)
    return names


def _still_named(tx: Tx, plan: Plan, names: set[int]) -> set[int]:
    """Those of the names that something which stays is using."""
    if not names:
        return set()
    used = {part for wake, _ in book.coming(tx) if plan.payloads.isdisjoint(wake.texts) for part in wake.texts}
    for query in _NAMERS:
        for item, *parts in tx.each(query):
            if item not in plan.items:
                used.update(names.intersection(parts))
    return used


def _answer(entry: Entry, going: set[int]) -> Iterator[int]:
    """What a commit made of an occasion whose text is going."""
    commit = entry.commit
    perceived = (file.observation for file in entry.files)
    if commit and not going.isdisjoint((commit.occasion.text, commit.occasion.reason, *perceived)):
        reasons = (wake.reason for wake in entry.wakes if wake.owner in (Owner.SUBJECT, Owner.PERSON))
        repair = commit.present.repair if commit.present else None
        args = commit.action.args if commit.action else None
        yield from filter(
            None, (commit.text, args, repair, *commit.uncertainties, *reasons, *watches.conditions_in(entry))
        )


def _deliberated(tx: Tx, entry: Entry, going: set[int]) -> list[int]:
    """The answers that a commit was chosen from repeat what it heard and wrote, so they go with any part of it."""
    commit = entry.commit
    if not (commit and commit.deliberation) or going.isdisjoint((*entry.payloads, commit.occasion.reason)):
        return []
    return [commit.deliberation, *(row.evidence for row in tx.each(_SHOWN, occasion=commit.occasion.id))]


def _names(note: NoteVersion) -> tuple[int, ...]:
    claim = note.claim
    return note.key, *((claim.subject, claim.predicate, claim.value, claim.actor, *claim.contexts) if claim else ())
