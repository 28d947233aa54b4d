"""Working out what to erase. Text lives only in payloads, so a plan is a set of payloads."""

import enum
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa

from cogg.kernel.chain import log
from cogg.kernel.chain.records import Entry, NoteVersion, Owner
from cogg.kernel.failures import ConfigError
from cogg.kernel.memory import items, notes
from cogg.kernel.seam.present import ItemKind
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Item, Note, Payload, table
from cogg.kernel.wakes import book

Progress = Callable[[int, int | None], None]

_QUOTED = 12  # a text at least this long is taken to be a copy wherever it recurs

_payload, _item = table(Payload), table(Item)
_IMPORTED = Sql[Item](sa.select(_item).where(_item.c.source == param("source"), _item.c.start == 0))
_TEXTS = Sql[Payload](sa.select(_payload.c.id, _payload.c.text).where(_payload.c.text.is_not(None)))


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
    source_ids: set[int] = field(default_factory=set)  # imported ids that go too
    sources_kept: set[int] = field(default_factory=set)  # the turns that a named note was learned from
    held: bool = False  # cogg.yaml itself has the text


def make(tx: Tx, settings: Settings, selector: Selector, progress: Progress | None = None) -> Plan:
    plan = Plan()
    named = [] if selector.text else _named(tx, selector, plan)
    copies = [payloads.read(tx, payload) for payload in named] if selector.scope is Scope.SEMANTIC else []
    needles = [selector.text] if selector.text else [text for text in copies if len(text) >= _QUOTED]
    matches = _matcher(needles)
    if needles:
        plan.payloads.update(row.id for row in tx.each(_TEXTS) if matches(row.text or ""))
    declared = (settings.persona, *settings.schedules, *(it.reason for it in settings.schedules.values()))
    plan.held = any(map(matches, declared))
    # What cogg.yaml declares would only be written again.
    keepers = [wake for wake, _ in book.coming(tx) if wake.owner in (Owner.CONFIG, Owner.IDLE)]
    spared = {tx.state.settings, *(part for wake in keepers for part in (wake.key, wake.reason) if part)}
    plan.payloads -= spared
    if plan.payloads:
        # Derivation only runs forwards, so one pass finds all of it. A text that two notes share needs another.
        while _follow(tx, plan, selector.scope, progress):
            pass
    plan.payloads -= spared
    plan.sources_kept -= plan.items
    return plan


def _matcher(needles: Iterable[str]) -> Callable[[str], bool]:
    """Case, spacing and Unicode form are ignored, and so are JSON's escapes, as in evidence and claims."""

    def folded(text: str) -> str:
        return " ".join(unicodedata.normalize("NFKC", text).casefold().split())

    wanted = {folded(form) for needle in needles for form in (needle, json.dumps(needle, ensure_ascii=False)[1:-1])}
    return lambda text: any(map(folded(text).__contains__, wanted))


def _named(tx: Tx, selector: Selector, plan: Plan) -> list[int]:
    """Add what an id or a key names to the plan, and return the payloads of its texts."""
    if selector.key:
        chosen = [note.item for note in notes.versions(tx, selector.key)]
        plan.payloads.update(filter(None, [payloads.find(tx, selector.key) if chosen else None]))
    else:
        chosen = _with_id(tx, selector.id or "")
    if (
        not (texts := [tx.need(Item, items.number(item.id)).text for item in items.load(tx, chosen)])
        and not plan.payloads
    ):
        what = f"note with the key {selector.key!r}" if selector.key else f"turn or note with the id {selector.id!r}"
        raise ConfigError("UNKNOWN_ITEM", f"There is no {what}.", action="`cogg recall` and `cogg memory` show them.")
    plan.payloads.update(texts)
    cited = (source for item in chosen if tx.get(Note, item) for source in notes.sources(tx, item))
    plan.sources_kept.update(items.number(it.id) for it in items.load(tx, cited) if it.kind is not ItemKind.NOTE)
    return list(dict.fromkeys(texts))


def _with_id(tx: Tx, name: str) -> list[int]:
    imported = [row.id for row in tx.each(_IMPORTED, source=payloads.find(tx, name))]
    handled = items.load(tx, [items.number(name)]) if re.fullmatch(r"[mn][0-9]{1,12}", name) else []
    own = [items.number(item.id) for item in handled if item.id == name]
    if own and imported and own != imported:
        message = f"{name!r} is both a handle and the id of an imported turn, whose own handle is m{imported[0]}."
        raise ConfigError("AMBIGUOUS_ID", message, action="Use that handle, or `--text`.")
    return own or imported


def _follow(tx: Tx, plan: Plan, scope: Scope, progress: Progress | None) -> bool:
    """Walk the chain once, adding what holds or follows from what is going. Return whether to walk it again."""
    going, spared_texts, missed = plan.payloads, set(), False
    plan.notes = plan.claims = plan.summaries = 0
    for row in tx.each(log.SINCE, seq=0):
        entry = log.parse(row).entry
        if scope is Scope.SEMANTIC:
            going.update(_answer(entry, going))
        for turn in entry.turns:
            if turn.text in going:
                plan.items.update(range(turn.item, turn.item + max(1, len(turn.passages))))
            if turn.source in going:
                plan.source_ids.add(turn.source)
        for note in entry.notes:
            derived = scope is Scope.SEMANTIC and not plan.items.isdisjoint((*note.sources, *note.any_of))
            if not (derived or not going.isdisjoint(_parts(note))):
                spared_texts.add(note.text)
                continue
            missed |= note.text not in going and note.text in spared_texts
            going.update(filter(None, (note.text, note.omissions)))
            plan.items.add(note.item)
            plan.notes += 1
            plan.claims += note.claim is not None
            plan.summaries += note.type == "summary"
        if progress and row.seq % 200 == 0:
            progress(row.seq, tx.state.seq)
    return missed


def _answer(entry: Entry, going: set[int]) -> Iterator[int]:
    """What a commit made of an occasion whose text is going."""
    commit = entry.commit
    if commit and (commit.occasion.text in going or commit.occasion.reason in going):
        reasons = (wake.reason for wake in entry.wakes if wake.owner in (Owner.SUBJECT, Owner.PERSON))
        repair = commit.present.repair if commit.present else None
        yield from filter(None, (commit.text, repair, *commit.uncertainties, *reasons))


def _parts(note: NoteVersion) -> tuple[int, ...]:
    claim = note.claim
    return (
        note.key,
        note.text,
        *((claim.subject, claim.predicate, claim.value, claim.actor, *claim.contexts) if claim else ()),
    )
