"""Matching events and notes against the watches, by index and in the transaction that stores them.

So no match is ever unread when a deadline is judged, whatever was killed.
"""

import json
from collections import defaultdict
from collections.abc import Iterable

import sqlalchemy as sa

from cogg.kernel import inbox
from cogg.kernel.beliefs.identity import Identities
from cogg.kernel.chain.records import Entry, NoteVersion
from cogg.kernel.seam.watch import Condition, Op, Source, words
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, among, param
from cogg.kernel.store.tables import Inbox, Payload, Wake, table
from cogg.kernel.wakes import book
from cogg.kernel.watches import alarms, conditions
from cogg.kernel.watches.alarms import News

_QUOTED_NOTES = 3
_QUOTED_LENGTH = 300

_wake, _payload = table(Wake), table(Payload)
_WATCHES = sa.select(_wake).where(_wake.c.watch.is_not(None))
_ANY = Sql[Wake](_WATCHES.where(_wake.c.watch == param("source")).limit(1))
_CUED = Sql[Wake](_WATCHES.where(_wake.c.watch == param("source"), _wake.c.cue == param("cue")))
_BY_WORD = Sql[Wake](
    _WATCHES.where(
        _wake.c.watch == Source.EVENT.value,
        _wake.c.cue.in_(sa.select(_payload.c.id).where(_payload.c.tag.is_not(None), among(_payload.c.tag, "tags"))),
    )
)


def event(tx: Tx, settings: Settings, occasion: int, text: str) -> Entry | None:
    """An event that a watch takes has no tick of its own. Return the entry that says what it did, if anything."""
    if not tx.one(_ANY, source=Source.EVENT.value):
        return None
    entry, heard, taken = Entry(), words(text), False
    row = tx.need(Inbox, occasion)
    news = News(text=row.text)
    for booked in map(book.booked, tx.all(_BY_WORD, tags=json.dumps([payloads.tag(word) for word in heard]))):
        if words(conditions.read(tx, alarms.watch_of(booked.grant)).event or "") <= heard:
            taken |= alarms.matched(tx, entry, settings, booked, news)
    if taken and not row.files:  # only a tick of its own would look at its files
        inbox.drop(tx, occasion)
    return _unless_empty(entry)


def notes(tx: Tx, settings: Settings, written: Entry) -> Entry | None:
    """The entry that follows one with notes. A watch sees neither the record that arms it nor its own tick."""
    serving = written.commit.occasion.wake if written.commit else None
    found: dict[Wake, list[NoteVersion]] = defaultdict(list)
    for note in written.notes:
        for row in _candidates(tx, note):
            if row.generation < written.seq and row.key != serving:
                condition = conditions.read(tx, alarms.watch_of(book.booked(row).grant))
                if _selects(tx, condition, note):
                    found[row].append(note)
    if not found:
        return None
    entry = Entry()
    for row, selected in found.items():
        alarms.matched(tx, entry, settings, book.booked(row), _news(tx, selected))
    return _unless_empty(entry)


def _candidates(tx: Tx, note: NoteVersion) -> Iterable[Wake]:
    cues = {
        Source.NOTE: note.key,
        Source.SLOT: note.claim and note.claim.predicate,
        Source.TYPE: payloads.find(tx, note.type),
    }
    return [row for source, cue in cues.items() if cue for row in tx.all(_CUED, source=source.value, cue=cue)]


def _selects(tx: Tx, condition: Condition, note: NoteVersion) -> bool:
    if condition.type not in (None, note.type) or (condition.ops and _op(note) not in condition.ops):
        return False
    if condition.predicate is None:
        return True
    if note.claim is None or note.claim.predicate != payloads.find(tx, condition.predicate):
        return False
    if condition.subject is None:
        return True
    return payloads.find(tx, condition.subject) in Identities(tx, tx.state.seq).names(note.claim.subject)


def _op(note: NoteVersion) -> Op:
    return Op.CLOSED if note.closed else Op.CREATED if note.version == 1 else Op.CHANGED


def _news(tx: Tx, selected: list[NoteVersion]) -> News:
    shown, more = selected[:_QUOTED_NOTES], len(selected) - _QUOTED_NOTES
    told = [
        f"n{note.item} was {_op(note)}: {conditions.quoted(payloads.read(tx, note.text)[:_QUOTED_LENGTH])}"
        for note in shown
    ]
    detail = "The note " + "; ".join(told) + (f"; and {more} more" if more > 0 else "")
    return News(detail, sources=tuple(note.text for note in shown))


def _unless_empty(entry: Entry) -> Entry | None:
    return entry if entry.fired or entry.wakes or entry.ended_wakes else None
