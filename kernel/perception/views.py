"""The files that a subject was sent, and how far each has come."""

import enum

import sqlalchemy as sa

from cogg.kernel import clock
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.perception import admitting, files
from cogg.kernel.seam.media import Media, kind_of
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Attempt, File, Inbox, table
from cogg.kernel.values import Frozen, Moment

_file = table(File)
_NEWEST = Sql[File](
    sa.select(_file).where(_file.c.id < param("before")).order_by(_file.c.id.desc()).limit(param("limit"))
)


class MediaState(enum.StrEnum):
    RECEIVED = "received"  # it is stored
    PROCESSED = "processed"  # a sense has put it into words
    ADMITTED = "admitted"  # a commit has made those words part of the subject's memory
    FAILED = "failed"
    DROPPED = "dropped"  # with its message
    FORGOTTEN = "forgotten"


class StoredMedia(Frozen):
    id: int
    occasion: str
    at: Moment
    name: str
    kind: str
    type: str
    size: int
    hash: str
    state: MediaState
    substrate: str | None = None
    observation: str | None = None
    problem: str | None = None
    tick: int | None = None  # that answered its message
    notes: tuple[str, ...] = ()


class MediaList(Frozen):
    media: tuple[StoredMedia, ...] = ()


def listing(core: Core, *, limit: int, before: int) -> MediaList:
    if not core.born:
        return MediaList()
    with core.read() as tx:
        return MediaList(media=tuple(_stored(core, tx, it) for it in tx.all(_NEWEST, limit=limit, before=before)))


def content(core: Core, number: int) -> Media:
    if core.born:
        with core.read() as tx:
            if (file := tx.get(File, number)) and (media := files.load(tx, file)):
                return media
    raise ConfigError("UNKNOWN_MEDIA", f"{core.name} keeps no file {number}.", action="`cogg media` lists them.")


def _stored(core: Core, tx: Tx, file: File) -> StoredMedia:
    row, digest = tx.need(Inbox, file.occasion), payloads.read(tx, file.hash)
    gone = digest == payloads.ERASED
    reached = {
        MediaState.FORGOTTEN: gone,
        MediaState.ADMITTED: file.notes,
        MediaState.FAILED: file.problem,
        MediaState.DROPPED: not row.open and row.tick is None,
        MediaState.PROCESSED: file.observation,
    }
    return StoredMedia(
        id=file.id,
        occasion=str(row.id),
        at=clock.stamp(row.at, core.settings.zone),
        name=payloads.read(tx, file.name),
        kind=kind_of(file.type),
        type=file.type,
        size=file.size,
        hash=digest,
        state=next((state for state, holds in reached.items() if holds), MediaState.RECEIVED),
        substrate=tx.need(Attempt, file.attempt).substrate if file.attempt else None,
        observation=None if gone else payloads.read(tx, file.observation),
        problem=None if gone else payloads.read(tx, file.problem),
        tick=row.tick,
        notes=() if gone else tuple(f"n{item}" for item in admitting.notes_of(file)),
    )
