"""Reading a subject's coming wakes."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from cogg.kernel.chain.records import WakeGrant
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.proposal import WakeKind
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Wake, table

_ANY_EVENT = (WakeKind.ON_EXTERNAL_EVENT, WakeKind.WHICHEVER_FIRST, WakeKind.INDEFINITE)
_ENDED_BY = {
    OccasionKind.EXTERNAL_MESSAGE: _ANY_EVENT,
    OccasionKind.SENSOR_EVENT: _ANY_EVENT,
    OccasionKind.OPERATOR_WAKE: (WakeKind.INDEFINITE,),
    OccasionKind.RECOGNITION_EVENT: (WakeKind.ON_RECOGNITION, WakeKind.WHICHEVER_FIRST),
    OccasionKind.MEMORY_PRESSURE: (WakeKind.ON_MEMORY_PRESSURE,),
}

_wake = table(Wake)
_TIMED = Sql[Wake](sa.select(_wake).where(_wake.c.due_at <= param("until")).order_by(_wake.c.due_at, _wake.c.key))
_AWAITING = Sql[Wake](sa.select(_wake).where(_wake.c.awaits > ""))
_PLAIN = Sql[Wake](
    sa.select(_wake).where(_wake.c.watch.is_(None), _wake.c.due_at.is_not(None)).order_by(_wake.c.due_at, _wake.c.key)
)
_WATCHES = Sql[Wake](
    sa.select(_wake).where(_wake.c.watch.is_not(None)).order_by(_wake.c.generation.desc(), _wake.c.key.desc())
)
_FIRST_DUE = Sql[int](sa.select(sa.func.min(_wake.c.due_at)))


class Booked(NamedTuple):
    grant: WakeGrant
    generation: int


def booked(row: Wake) -> Booked:
    return Booked(_parsed(row.body), row.generation)


def coming(tx: Tx) -> Iterator[Booked]:
    """Soonest first, and then those that wait only for an event or a check."""
    yield from due(tx, 2**62)
    yield from _untimed(tx)
    yield from (booked(row) for row in tx.each(_WATCHES) if row.due_at is None)


def plain(tx: Tx) -> Iterator[Booked]:
    """The same without the watches, however many those are."""
    yield from map(booked, tx.each(_PLAIN))
    yield from _untimed(tx)


def watches(tx: Tx) -> Iterator[Booked]:
    """The one that was armed last comes first."""
    return map(booked, tx.each(_WATCHES))


def due(tx: Tx, until: int) -> Iterator[Booked]:
    return map(booked, tx.each(_TIMED, until=until))


def first_due(tx: Tx) -> int | None:
    at: int | None = tx.scalar(_FIRST_DUE)
    return at


def named(tx: Tx, key: str) -> WakeGrant | None:
    return get(tx, payloads.find(tx, key))


def get(tx: Tx, key: int | None) -> WakeGrant | None:
    row = tx.get(Wake, key)
    return booked(row).grant if row else None


def waiting_for(tx: Tx, kind: OccasionKind) -> list[WakeGrant]:
    """The wakes that an occasion of this kind ends, and that hand it their reasons."""
    return [booked(row).grant for row in tx.all(_AWAITING) if row.awaits in _ENDED_BY.get(kind, ())]


def has(tx: Tx, key: int) -> bool:
    return tx.get(Wake, key) is not None


def _untimed(tx: Tx) -> Iterator[Booked]:
    return (booked(row) for row in tx.all(_AWAITING) if row.due_at is None)


@lru_cache(maxsize=256)
def _parsed(body: str) -> WakeGrant:
    """Every present shows the same few wakes. A body holds no content, so keeping it keeps none."""
    return WakeGrant.model_validate_json(body)
