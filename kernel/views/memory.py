"""A subject's notes, as a person reviews them."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from itertools import islice

from cogg.kernel import clock
from cogg.kernel.chain.records import Author
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.memory import items, notes
from cogg.kernel.seam.proposal import NoteType
from cogg.kernel.store import payloads, tables
from cogg.kernel.store.database import Tx
from cogg.kernel.values import Frozen


class StoredNote(Frozen):
    id: str
    key: str
    version: int
    type: NoteType
    text: str
    at: datetime
    by: Author
    inferred: bool
    pinned: bool
    closed: bool
    due: datetime | None
    sources: tuple[str, ...]
    omissions: str | None


class Notes(Frozen):
    notes: tuple[StoredNote, ...] = ()  # oldest first


def listing(core: Core, *, limit: int, type: NoteType | None = None, closed: bool = False) -> Notes:
    """The newest notes, each in its current version."""
    if not core.born:
        return Notes()
    with core.read() as tx:
        rows = (row for row in notes.all_current(tx) if type in (None, row.type) and (closed or not row.closed))
        return _notes(tx, islice(rows, limit), core.settings.zone)


def history(core: Core, key: str, *, limit: int | None = None) -> Notes:
    if core.born:
        with core.read() as tx:
            if (found := _notes(tx, islice(notes.versions(tx, key), limit), core.settings.zone)).notes:
                return found
    raise ConfigError("UNKNOWN_NOTE", f"There is no note {key!r}.", action="`cogg memory` lists them.")


def _notes(tx: Tx, newest_first: Iterable[tables.Note], zone: tzinfo) -> Notes:
    stored = [
        StoredNote(
            id=f"n{row.item}",
            key=payloads.read(tx, row.key),
            version=row.version,
            type=NoteType(row.type),
            text=payloads.read(tx, row.text),
            at=clock.stamp(tx.need(tables.Item, row.item).at, zone),
            by=Author(row.by),
            inferred=bool(row.inferred),
            pinned=bool(row.pinned),
            closed=bool(row.closed),
            due=None if row.due is None else clock.stamp(row.due, zone),
            sources=tuple(item.id for item in items.load(tx, notes.sources(tx, row.item))),
            omissions=payloads.read(tx, row.omissions),
        )
        for row in newest_first
    ]
    return Notes(notes=tuple(reversed(stored)))
