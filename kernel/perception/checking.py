"""What `verify` checks of files: their content against their hashes, and their rows against what was signed."""

import binascii
from collections.abc import Container, Iterator

import sqlalchemy as sa

from cogg.kernel.chain.records import Entry
from cogg.kernel.perception import admitting, files
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import Attempt, File, Inbox, table

_SENT = Sql[int](sa.select(sa.func.coalesce(sa.func.sum(table(Inbox).c.files), 0)))
_STORED = Sql[int](sa.select(sa.func.count()).select_from(table(File)))


def entry_problems(tx: Tx, entry: Entry) -> Iterator[str]:
    stored = files.of(tx, entry.commit.occasion.id) if entry.commit else []
    if [admitting.signed(file, admitting.notes_of(file)) for file in stored] != entry.files:
        yield "its files are not as it admitted them"


def problems(tx: Tx, erased: Container[int]) -> Iterator[str]:
    if tx.scalar(_SENT) != tx.scalar(_STORED):
        yield "the files are not those that the inbox counts"
    sound: set[tuple[int, int]] = set()
    for file in tx.all(files.EVERY):
        row = tx.get(Inbox, file.occasion)
        attempt = tx.get(Attempt, file.attempt) if file.attempt else None
        observed = file.observation in (None, *payloads.parse_seals(attempt.seals if attempt else None))
        if not (row and observed and (row.tick or {file.name, file.hash} <= payloads.parse_seals(row.seals).keys())):
            yield f"file {file.id} was changed"
        elif file.content not in erased and (file.content, file.hash) not in sound:
            if _is_whole(tx, file):
                sound.add((file.content, file.hash))
            else:
                yield f"the content of file {file.id} does not match its hash"


def _is_whole(tx: Tx, file: File) -> bool:
    try:
        media = files.load(tx, file)
    except binascii.Error:
        return False
    return media is not None and files.hash_of(media.data) == payloads.read(tx, file.hash)
