"""Receiving files. Each is stored once, under its hash, in the transaction that stores its message."""

import base64
import hashlib
from collections.abc import Sequence

import sqlalchemy as sa

from cogg.kernel import inbox
from cogg.kernel.seam.media import Media
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import File, Inbox, table

_file = table(File)
EVERY = Sql[File](sa.select(_file).order_by(_file.c.id))
_OF_OCCASION = Sql[File](sa.select(_file).where(_file.c.occasion == param("occasion")).order_by(_file.c.id))
_SAME = sa.select(_file).where(_file.c.hash == param("hash")).order_by(_file.c.id).limit(1)
FIRST_COPY = Sql[File](_SAME)
OBSERVED_COPY = Sql[File](_SAME.where(_file.c.observation.is_not(None)))


def hash_of(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def attach(tx: Tx, occasion: int, media: Sequence[Media], *, repeated: bool) -> None:
    """Store the files of a new message or, where its key was used before, check that they are the same."""
    by_hash = {hash_of(file.data): file for file in media}
    if repeated:
        _check_same(tx, occasion, list(by_hash))
        return
    for digest, file in by_hash.items():
        _store(tx, occasion, digest, file)
    tx.unsealed |= payloads.parse_seals(tx.need(Inbox, occasion).seals)
    tx.update(Inbox, occasion, files=len(by_hash), seals=payloads.take_seals(tx))


def of(tx: Tx, occasion: int) -> list[File]:
    return tx.all(_OF_OCCASION, occasion=occasion)


def load(tx: Tx, file: File) -> Media | None:
    """None, if it has been forgotten."""
    content = payloads.read(tx, file.content)
    if content == payloads.ERASED:
        return None
    return Media(payloads.read(tx, file.name), file.type, base64.b64decode(content))


def _store(tx: Tx, occasion: int, digest: str, file: Media) -> None:
    named = payloads.intern(tx, digest)
    if earlier := tx.one(FIRST_COPY, hash=named):
        content = earlier.content
    else:
        content = payloads.put(tx, base64.b64encode(file.data).decode())
        del tx.unsealed[content]  # its hash is sealed, so `verify` can read the files one at a time
    name = payloads.put(tx, file.name)
    tx.insert(File, occasion=occasion, type=file.type, size=len(file.data), name=name, hash=named, content=content)


def _check_same(tx: Tx, occasion: int, hashes: list[str]) -> None:
    before = [payloads.read(tx, file.hash) for file in of(tx, occasion)]
    if before != hashes and payloads.ERASED not in before:
        raise inbox.key_reused("files")
