"""A subject's notes, as a person reviews them."""

from collections.abc import Iterable
from datetime import tzinfo
from itertools import islice

from cogg.kernel import clock
from cogg.kernel.beliefs import claims
from cogg.kernel.beliefs.reading import Doubt, Reading, Validity, validity
from cogg.kernel.chain.records import Author
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.memory import items, notes
from cogg.kernel.seam.proposal import Claim, NoteType
from cogg.kernel.store import payloads, tables
from cogg.kernel.store.database import Tx
from cogg.kernel.values import Frozen, Moment


class StoredNote(Frozen):
    id: str
    key: str
    version: int
    type: NoteType
    text: str
    at: Moment
    by: Author
    inferred: bool
    pinned: bool
    closed: bool
    due: Moment | None
    sources: tuple[str, ...]
    any_of: tuple[str, ...]
    omissions: str | None
    claim: Claim | None
    validity: Validity  # whether it still stands on its sources
    doubts: tuple[Doubt, ...]

    @property
    def action_eligible(self) -> bool:
        return self.validity is Validity.CURRENT and not self.closed


class Notes(Frozen):
    notes: tuple[StoredNote, ...] = ()  # oldest first


def listing(
    core: Core,
    *,
    limit: int,
    type: NoteType | None = None,
    closed: bool = False,
    review: bool = False,
    before: int | None = None,
) -> Notes:
    """The newest notes, each in its current version."""
    if not core.born:
        return Notes()
    with core.read() as tx:
        rows = notes.all_current(tx, type=type, closed=closed, review=review, before=before)
        return _notes(tx, islice(rows, limit), core.settings.zone)


def history(core: Core, key: str, *, limit: int | None = None) -> Notes:
    if core.born:
        with core.read() as tx:
            if (found := _notes(tx, islice(notes.versions(tx, key), limit), core.settings.zone)).notes:
                return found
    raise ConfigError("UNKNOWN_NOTE", f"There is no note {key!r}.", action="`cogg memory` lists them.")


def _notes(tx: Tx, newest_first: Iterable[tables.Note], zone: tzinfo) -> Notes:
    reading = Reading(tx)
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
            due=clock.stamp_if_any(row.due, zone),
            sources=tuple(item.id for item in items.load(tx, notes.sources(tx, row.item))),
            omissions=payloads.read(tx, row.omissions),
            any_of=tuple(item.id for item in items.load(tx, notes.sources(tx, row.item, any_of=True))),
            claim=claims.as_proposed(tx, claim, zone) if (claim := claims.stored(tx, row.item)) else None,
            validity=validity(reading.doubts(row)),
            doubts=tuple(sorted(reading.doubts(row))),
        )
        for row in newest_first
    ]
    return Notes(notes=tuple(reversed(stored)))
