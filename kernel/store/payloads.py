"""Payloads: the only place where text is kept. The chain signs a salted digest of each, so the text can be erased."""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import overload

import sqlalchemy as sa

from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, among, param
from cogg.kernel.store.tables import Payload, table

ERASED = "[erased]"

_payload = table(Payload)
_TAGGED = Sql[Payload](sa.select(_payload).where(_payload.c.tag == param("tag")))
_MANY = Sql[Payload](sa.select(_payload).where(among(_payload.c.id, "ids")))


def digest(salt: bytes, text: str) -> str:
    return hashlib.sha256(salt + text.encode()).hexdigest()


def tag(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest(), signed=True)


def note_tag(text: str) -> int:
    """A note's text can be looked up too, but apart from names: it is never shared, so it can be erased alone."""
    return ~tag(text)


def put(tx: Tx, text: str, *, tagged: int | None = None) -> int:
    salt = os.urandom(16)
    payload = tx.insert(Payload, salt=salt, text=text, tag=tagged)
    tx.unsealed[payload] = digest(salt, text)
    return payload


def intern(tx: Tx, text: str) -> int:
    """Store text that is compared by value, such as a key. The same text always has the same id."""
    row = _tagged(tx, text)
    if row is None or row.salt is None:
        return put(tx, text, tagged=tag(text))
    tx.unsealed[row.id] = digest(row.salt, text)
    return row.id


def find(tx: Tx, text: str) -> int | None:
    """The id that `intern` gave this text, if it has."""
    row = _tagged(tx, text)
    return row.id if row else None


@overload
def read(tx: Tx, payload: int) -> str: ...
@overload
def read(tx: Tx, payload: int | None) -> str | None: ...
def read(tx: Tx, payload: int | None) -> str | None:
    if payload is None:
        return None
    text = tx.need(Payload, payload).text
    return ERASED if text is None else text


def rows(tx: Tx, payloads: Iterable[int]) -> dict[int, Payload]:
    return {row.id: row for row in tx.each(_MANY, ids=json.dumps(list(payloads)))}


def take_seals(tx: Tx) -> str | None:
    """Hand the unsealed digests to a journal row, which keeps them until a record signs them."""
    seals, tx.unsealed = tx.unsealed, {}
    return json.dumps(seals) if seals else None


def parse_seals(seals: str | None) -> dict[int, str]:
    return {int(payload): sealed for payload, sealed in json.loads(seals).items()} if seals else {}


def _tagged(tx: Tx, text: str) -> Payload | None:
    return next((row for row in tx.all(_TAGGED, tag=tag(text)) if row.text == text), None)
