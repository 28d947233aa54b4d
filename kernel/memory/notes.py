"""Writing notes. Nothing is overwritten: a key that is written again gets a new version."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, TypedDict

import sqlalchemy as sa

from cogg.kernel import clock
from cogg.kernel.beliefs import claims
from cogg.kernel.beliefs.reading import Reading, exposed
from cogg.kernel.chain.projections import last_item
from cogg.kernel.chain.records import Author, Claimed, Entry, NoteVersion, Owner, WakeGrant
from cogg.kernel.failures import denied
from cogg.kernel.memory import index, items, words
from cogg.kernel.memory.resaving import is_resaved
from cogg.kernel.seam import proposal
from cogg.kernel.seam.present import Item, ItemKind
from cogg.kernel.seam.proposal import Mode, NoteType, WakeKind
from cogg.kernel.settings import Settings
from cogg.kernel.skills import library
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Citation, Note, Payload, table
from cogg.kernel.wakes import book, plan

_ALWAYS_SHOWN = (NoteType.RULE, NoteType.TASK)
# In tokens.
_ROOM_WITHOUT_WINDOW = 16_000
_INSTRUCTIONS = 1200
_LEAST_ROOM = 100
_ITEM_OVERHEAD = 30

_note, _citation, _payload = table(Note), table(Citation), table(Payload)
_VERSIONS = Sql[Note](sa.select(_note).where(_note.c.key == param("key")).order_by(_note.c.version.desc()))
_SAYING = Sql[Note](
    sa.select(_note)
    .join(_payload, _payload.c.id == _note.c.text)
    .where(_payload.c.tag == param("tag"), _payload.c.text == param("text"), _note.c.current == 1, _note.c.closed == 0)
    .order_by(_payload.c.id.desc())
    .limit(20)
)
_SOURCES = Sql[Citation](sa.select(_citation).where(_citation.c.item == param("item")))


class Writing(NamedTuple):
    """Notes to write, and who is behind them."""

    notes: Sequence[proposal.Note]
    by_host: bool = False
    said: str | None = None  # the person's message that they answer
    said_handle: str | None = None  # the handle under which that message was shown
    heard: str = ""  # the occasion's text, whoever it came from
    shown: frozenset[int] = frozenset()  # the notes in the present
    pin: bool | None = None  # a host's choice
    tool: str | None = None  # whose result `heard` is


class _Provenance(TypedDict):
    by: Author
    inferred: bool
    sources: tuple[int, ...]
    any_of: tuple[int, ...]
    omissions: int | None
    claim: Claimed | None


def versions(tx: Tx, key: str) -> Iterable[Note]:
    """Newest first."""
    return tx.each(_VERSIONS, key=payloads.find(tx, key))


def current(tx: Tx, key: str) -> Note | None:
    """The newest version, unless it was erased."""
    newest = next(iter(versions(tx, key)), None)
    return newest if newest and tx.need(Payload, newest.text).salt else None


def all_current(
    tx: Tx, *, type: NoteType | None = None, closed: bool = False, review: bool = False, before: int | None = None
) -> Iterable[Note]:
    """Newest first. `closed` adds the closed ones, and `review` keeps those that have lost a source."""
    rows = tx.each(_listing(type, closed, review), before=tx.state.items + 1 if before is None else before)
    return filter(Reading(tx).undermined, rows) if review else rows


@cache
def _listing(type: NoteType | None, closed: bool, review: bool) -> Sql[Note]:
    return Sql(
        sa.select(_note)
        .join(_payload, _payload.c.id == _note.c.text)
        .where(_note.c.item < param("before"), _note.c.current == 1, _payload.c.salt.is_not(None))
        .where(*[_note.c.type == NoteType(type).value] if type else (), *() if closed else [_note.c.closed == 0])
        .where(exposed() if review else sa.true())
        .order_by(_note.c.item.desc())
    )


def sources(tx: Tx, item: int, *, any_of: bool = False) -> tuple[int, ...]:
    return tuple(row.source for row in tx.each(_SOURCES, item=item) if bool(row.any_of) == any_of)


def pinned_room(settings: Settings) -> int:
    """Tokens for rules, open tasks and pinned notes: most of what the smallest window leaves beside the persona."""
    windows = [step.window for step in settings.route if step.window]
    if not windows:
        return _ROOM_WITHOUT_WINDOW
    return max(_LEAST_ROOM, (min(windows) - _INSTRUCTIONS - _tokens(settings.persona)) * 2 // 3)


def check(tx: Tx, settings: Settings, writing: Writing) -> None:
    """The gates on notes: known sources, protected rules, and room for what must always be shown."""
    cited = {source for note in writing.notes for source in (*note.sources, *note.any_of)} - {writing.said_handle}
    if unknown := items.missing(tx, cited):
        raise denied("UNKNOWN_SOURCE", f"A note cites {min(unknown)}, which is not in memory.")

    sizes = {item.key or "": _size(item.key or "", item.text) for item in items.pinned(tx)}
    before = sum(sizes.values())
    for note in writing.notes:
        if note.claim:
            claims.check(tx, note.claim, settings.zone, by_host=writing.by_host)
        old = current(tx, note.key)
        if _changes_nothing(tx, settings, writing, note, old):
            continue
        guarded = old and (old.claimed or (old.pinned and old.type != NoteType.TASK)) and old.by != Author.MODEL
        if not writing.by_host and writing.said is None and (guarded or _is_skill(tx, old)):
            raise denied("NOTE_PROTECTED", f"A person set the note {note.key!r}, so only a person can change it.")
        sizes[note.key] = _size(note.key, note.text) if _is_pinned(writing, note, old) else 0
    after, room = sum(sizes.values()), pinned_room(settings)
    if after > max(before, room):
        message = (
            f"Rules, open tasks and pinned notes would take about {after:,} tokens, and there is room for {room:,}."
        )
        raise denied("NO_ROOM", f"{message} Close or shorten some first.")


def add(tx: Tx, entry: Entry, settings: Settings, writing: Writing, *, cite: Sequence[int] = ()) -> None:
    """Add checked notes to the entry, each with `cite` among its sources."""
    for note in writing.notes:
        old = current(tx, note.key)
        if _changes_nothing(tx, settings, writing, note, old):
            continue
        version = NoteVersion(
            item=last_item(entry, tx.state.items) + 1,
            key=payloads.intern(tx, note.key),
            version=next((it.version for it in versions(tx, note.key)), 0) + 1,
            type=_type(note, old),
            text=old.text
            if old and _same_text(tx, note, old)
            else payloads.put(tx, note.text, tagged=payloads.note_tag(note.text)),
            pinned=_is_pinned(writing, note, old),
            closed=note.closed,
            due=_due(settings, note, old),
            **_provenance(tx, settings, writing, note, old, cite),
        )
        entry.notes.append(version)
        at = clock.moment(tx.now)
        index.add(tx, [Item(f"n{version.item}", ItemKind.NOTE, note.text, at, key=note.key, closed=note.closed)])
        if version.due or (old and old.due):
            _plan_deadline(tx, entry, f"task:{note.key}", version, old)


def by_host(tx: Tx, settings: Settings, note: proposal.Note, *, pin: bool | None = None) -> Entry:
    """The record of a host's note. It has no notes if nothing would change."""
    entry, writing = Entry(), Writing([note], by_host=True, pin=pin)
    check(tx, settings, writing)
    add(tx, entry, settings, writing)
    return entry


def _provenance(
    tx: Tx, settings: Settings, writing: Writing, note: proposal.Note, old: Note | None, cite: Sequence[int]
) -> _Provenance:
    def pins(handles: Sequence[str]) -> list[int]:
        """An earlier version of the note itself is its history, and no source."""
        cited = (items.number(handle) for handle in handles if handle != writing.said_handle)
        return [item for item in cited if not (old and (row := tx.get(Note, item)) and row.key == old.key)]

    said_before = payloads.read(tx, old.text) if old and not old.inferred else ""
    stated = writing.said is not None and _is_stated(note.text, f"{said_before} {writing.said}")
    claim, said = None, writing.heard if writing.tool else writing.said
    if note.claim:
        claim = claims.record(tx, note.claim, settings.zone, by_host=writing.by_host, said=said, tool=writing.tool)
    found = _Provenance(
        by=Author.HOST if writing.by_host else Author.MODEL if writing.said is None else Author.PERSON,
        inferred=claim.mode is Mode.INFERRED if claim else not (stated or writing.by_host),
        sources=tuple(dict.fromkeys((*pins(note.sources), *cite))),
        any_of=tuple(dict.fromkeys(pins(note.any_of))),
        omissions=payloads.put(tx, note.omissions) if note.omissions else None,
        claim=claim,
    )
    if old and _same_text(tx, note, old) and not claim:
        # Pinning, closing or revalidating the same words makes them no better founded, and keeps their claim.
        kept = claims.stored(tx, old.item)
        if kept and writing.pin is None and (writing.by_host or stated):
            kept = kept.model_copy(update={"affirmed": tx.state.seq + 1})
        found |= {"claim": kept, "omissions": found["omissions"] or old.omissions}
        found["inferred"] = bool(old.inferred) and not stated
        if not (note.sources or note.any_of or stated):
            found |= {"sources": sources(tx, old.item), "any_of": sources(tx, old.item, any_of=True)}
    return found


def _plan_deadline(tx: Tx, entry: Entry, key: str, new: NoteVersion, old: Note | None) -> None:
    named = payloads.intern(tx, key)
    if new.closed or new.due is None:
        plan.cancel(tx, entry, named)
    elif not old or old.closed or old.due != new.due or book.has(tx, named):
        entry.wakes.append(
            WakeGrant(
                key=named, kind=WakeKind.AT, owner=Owner.TASK, reason=new.text, requested_at=new.due, due_at=new.due
            )
        )


def _is_skill(tx: Tx, note: Note | None) -> bool:
    """A host has taken the procedure up, and a new version would end its standing."""
    return bool(note and note.type == NoteType.PROCEDURE and library.revision_of(tx, note.text))


def _same_text(tx: Tx, note: proposal.Note, old: Note) -> bool:
    return payloads.read(tx, old.text) == note.text


def _type(note: proposal.Note, old: Note | None) -> NoteType:
    return NoteType(old.type) if old and (note.closed or "type" not in note.model_fields_set) else note.type


def _due(settings: Settings, note: proposal.Note, old: Note | None) -> int | None:
    if note.due:
        return clock.local_instant(note.due, settings.zone)
    return old.due if old and not old.closed and _type(note, old) is NoteType.TASK else None


def _is_pinned(writing: Writing, note: proposal.Note, old: Note | None) -> bool:
    kept = bool(old and old.pinned and old.type != NoteType.TASK) if writing.pin is None else writing.pin
    return not note.closed and (_type(note, old) in _ALWAYS_SHOWN or kept)


def _changes_nothing(tx: Tx, settings: Settings, writing: Writing, note: proposal.Note, old: Note | None) -> bool:
    if old:
        if not _same_text(tx, note, old) or (
            note.claim and not claims.still_says(tx, note.claim, old.item, settings.zone)
        ):
            return False
        if Reading(tx).undermined(old) and _founds_anew(tx, writing, note, old):
            return False
        now = (_type(note, old), note.closed, _is_pinned(writing, note, old), _due(settings, note, old))
        return now == (old.type, old.closed, old.pinned, old.due)
    if writing.by_host or note.due or note.claim:
        return False
    return any(
        twin.type == note.type
        and not Reading(tx).undermined(twin)
        and is_resaved(
            note.text, note.key, payloads.read(tx, twin.key), writing.heard, shown=twin.item in writing.shown
        )
        for twin in tx.all(_SAYING, tag=payloads.note_tag(note.text), text=note.text)
    )


def _founds_anew(tx: Tx, writing: Writing, note: proposal.Note, old: Note) -> bool:
    """Whether saving a doubted note again revalidates it: on a host's or a person's word, or on other sources."""
    cited = {items.number(handle) for handle in (*note.sources, *note.any_of)}
    before = {old.item, *sources(tx, old.item), *sources(tx, old.item, any_of=True)}
    return writing.by_host or bool(cited - before) or _is_stated(note.text, writing.said or "")


def _is_stated(text: str, said: str) -> bool:
    """Whether what a person said holds most of the note's words."""
    wanted = set(words.terms(text))
    return 3 * len(wanted.intersection(words.terms(said[:100_000]))) >= 2 * len(wanted)


def _size(key: str, text: str) -> int:
    return _tokens(key + text) + _ITEM_OVERHEAD


def _tokens(text: str) -> int:
    """On the high side for any tokenizer, since a commit cannot ask the substrates that will come after it."""
    data = text.encode()
    dense = len(data.translate(None, b"abcdefghijklmnopqrstuvwxyz "))
    return round(1.2 * dense + 0.35 * (len(data) - dense))
