"""The durable outbox, for speech that nobody is waiting for. Each target is retried for a day."""

import hashlib
from typing import NamedTuple

import sqlalchemy as sa

from cogg.kernel.clock import DAY, MINUTE, SECOND
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Outbox, OutboxState, table

GIVE_UP_AFTER = DAY
_LONGEST_PAUSE = 2 * MINUTE

_outbox = table(Outbox)
_IN_STATE = sa.and_(_outbox.c.state != OutboxState.SENT.value, _outbox.c.state == param("in_state"))
_UNSENT = sa.select(_outbox).where(_IN_STATE)
_FIRST = Sql[Outbox](_UNSENT.order_by(_outbox.c.next_at, _outbox.c.id).limit(1))
_COUNT = Sql[int](_UNSENT.with_only_columns(sa.func.count()))
_PAUSED = Sql[int](_UNSENT.where(_outbox.c.target == param("to")).with_only_columns(sa.func.max(_outbox.c.next_at)))
_PAUSE = Sql[None](sa.update(_outbox).where(_IN_STATE, _outbox.c.target == param("to")).values(next_at=param("until")))


class Delivery(NamedTuple):
    id: int
    target: str
    text: str


def target(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:16]


def post(tx: Tx, settings: Settings, text: int) -> None:
    for to in settings.notify:
        paused_until = tx.scalar(_PAUSED, in_state=OutboxState.PENDING, to=to)
        tx.insert(Outbox, text=text, target=to, at=tx.now, next_at=max(tx.now, paused_until or 0))


def next_at(tx: Tx) -> int | None:
    first = tx.one(_FIRST, in_state=OutboxState.PENDING)
    return first.next_at if first else None


def due(tx: Tx) -> Delivery | None:
    first = tx.one(_FIRST, in_state=OutboxState.PENDING)
    if first is None or first.next_at > tx.now:
        return None
    return Delivery(first.id, first.target, payloads.read(tx, first.text))


def settle(tx: Tx, delivery: Delivery, *, sent: bool) -> None:
    row = tx.get(Outbox, delivery.id)
    if row is None:  # it was forgotten meanwhile
        return
    # A machine that slept through the day has not been trying, so the count matters as well as the age.
    expired = tx.now - row.at >= GIVE_UP_AFTER and row.tries >= 5
    state = OutboxState.SENT if sent else OutboxState.FAILED if expired else OutboxState.PENDING
    tx.update(Outbox, row.id, state=state, tries=row.tries + 1)
    if state is OutboxState.PENDING:
        # All that is queued for the target waits with it, which keeps the order.
        pause = min(2 * SECOND << min(row.tries, 16), _LONGEST_PAUSE)
        tx.run(_PAUSE, in_state=OutboxState.PENDING, to=row.target, until=tx.now + pause)


def count(tx: Tx, state: OutboxState) -> int:
    return int(tx.scalar(_COUNT, in_state=state))
