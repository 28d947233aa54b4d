"""Appending to the chain, and reading it back."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa
from pydantic import ValidationError

from cogg.kernel.chain import projections
from cogg.kernel.chain.keys import SigningKey
from cogg.kernel.chain.records import Entry
from cogg.kernel.store.database import Tx, damaged
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Record, table

_record = table(Record)
_COMMITS = Sql[Record](
    sa.select(_record).where(_record.c.tick.between(param("first"), param("last"))).order_by(_record.c.tick)
)
SINCE = Sql[Record](sa.select(_record).where(_record.c.seq >= param("seq")).order_by(_record.c.seq))


class Signed(NamedTuple):
    id: str
    entry: Entry


def record_id(body: bytes) -> str:
    return f"sha256:{hashlib.sha256(body).hexdigest()}"


def tick_of(entry: Entry) -> int | None:
    """The tick that a record starts. Genesis is tick 0, and a host's record has none."""
    return entry.commit.tick if entry.commit else 0 if entry.genesis else None


def append(tx: Tx, key: SigningKey, entry: Entry) -> str:
    """Seal the transaction's new payloads into the entry, sign it, store it and apply it. Return its id.

    `seq` and `tick` are unique in the table, so the database itself refuses a fork.
    """
    if not entry.genesis:
        entry.seq, entry.prev = tx.state.seq + 1, tx.state.tip
    entry.at = tx.now
    entry.payloads, tx.unsealed = tx.unsealed, {}
    text = entry.model_dump_json(exclude_defaults=True)
    body = text.encode()
    tx.insert(Record, seq=entry.seq, tick=tick_of(entry), body=text, signature=key.sign(body))
    signed = record_id(body)
    projections.apply(tx, signed, entry)
    return signed


def parse(row: Record) -> Signed:
    try:
        return Signed(record_id(row.body.encode()), Entry.model_validate_json(row.body))
    except (ValidationError, AttributeError):
        raise damaged(f"record {row.seq} cannot be read") from None


def at_seq(tx: Tx, seq: int) -> Signed:
    return parse(tx.need(Record, seq))


def commits(tx: Tx, first: int, last: int) -> Iterator[Signed]:
    return map(parse, tx.each(_COMMITS, first=first, last=last))
