"""Carrying out a plan: one transaction signs the erasure, empties the payloads and ends all that would use them."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import sqlalchemy as sa

from cogg.kernel import inbox
from cogg.kernel.actions import journal
from cogg.kernel.chain.records import Entry, Erasure
from cogg.kernel.core import Core
from cogg.kernel.erasure.plan import Plan
from cogg.kernel.erasure.tombstones import tombstone
from cogg.kernel.memory import index, items
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, among
from cogg.kernel.store.tables import Action, Attempt, Inbox, Outbox, OutboxState, Payload, table
from cogg.kernel.wakes import book

_BATCH = 2000

_payload, _inbox, _outbox, _attempt = table(Payload), table(Inbox), table(Outbox), table(Attempt)
_EMPTY = Sql[None](
    sa.update(_payload).where(among(_payload.c.id, "ids")).values(salt=sa.null(), tag=sa.null(), text=sa.null())
)
_OPEN = Sql[Inbox](sa.select(_inbox).where(_inbox.c.open == 1))
_UNSENT = Sql[Outbox](sa.select(_outbox).where(_outbox.c.state != OutboxState.SENT.value))
_ACTIONS = Sql[Action](sa.select(table(Action)))
_EVIDENCE = Sql[Attempt](sa.select(_attempt).where(_attempt.c.evidence.is_not(None)))


class Users(NamedTuple):
    """What is waiting to use the text."""

    wakes: list[int]
    occasions: list[int]
    notifications: list[int]
    evidence: int
    actions: list[Action]


def users(tx: Tx, plan: Plan) -> Users:
    going = plan.payloads
    return Users(
        [wake.key for wake, _ in book.coming(tx) if not going.isdisjoint(wake.texts)],
        [row.id for row in tx.each(_OPEN) if row.text in going or row.reason in going],
        [row.id for row in tx.each(_UNSENT) if row.text in going],
        sum(row.evidence in going for row in tx.each(_EVIDENCE)),
        [row for row in tx.each(_ACTIONS) if row.args in going or row.tool in going],
    )


def erase(core: Core, tx: Tx, plan: Plan, waiting: Users) -> str:
    """From here on nothing can read the text, and no attempt that saw it can commit. Return the record's id."""
    for occasion in waiting.occasions:
        inbox.drop(tx, occasion)
    for action in waiting.actions:
        if action.state in journal.UNSENT:
            journal.close(tx, action, ActionState.CANCELLED, "FORGOTTEN")
    for notification in waiting.notifications:
        tx.delete(Outbox, notification)
    for batch in _batches(plan.items):
        index.remove(tx, items.load(tx, batch))
    signed, ended = "", waiting.wakes
    for batch in _batches(plan.payloads):
        stones = [tombstone(tx, payloads.read(tx, payload)) for payload in batch if payload in plan.source_ids]
        tx.run(_EMPTY, ids=json.dumps(batch))
        signed = core.append(
            tx, Entry(erasure=Erasure(payloads=tuple(batch), tombstones=tuple(stones)), ended_wakes=ended)
        )
        ended = []
    return signed


def _batches(ids: Iterable[int]) -> Iterator[list[int]]:
    rest = iter(sorted(ids))
    while batch := list(islice(rest, _BATCH)):
        yield batch
