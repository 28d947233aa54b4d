"""The durable inbox. An occasion stays in it until one commit consumes it or a person drops it."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import sqlalchemy as sa

from cogg.kernel.failures import CoggError, ConfigError, FailureClass
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.proposal import MAX_KEY
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Health, Inbox, InboxState, Origin, table
from cogg.kernel.values import storable

MAX_PENDING = 10_000
MAX_TEXT = 4_000_000
EXPIRED = "EXPIRED"  # the code of an occasion that was dropped at its deadline
LAST = 5  # the priority of an occasion that keeps crashing its substrate

_PRIORITIES = {
    OccasionKind.EXTERNAL_MESSAGE: 0,
    OccasionKind.OPERATOR_WAKE: 0,
    OccasionKind.SCHEDULED_WAKE: 1,
    OccasionKind.GOAL_DEADLINE: 1,
    OccasionKind.TOOL_RESULT: 2,
    OccasionKind.IDLE_WAKE: 4,
}
_EVENTS = 3
_ORIGINS = {
    OccasionKind.EXTERNAL_MESSAGE: Origin.PERSON,
    OccasionKind.OPERATOR_WAKE: Origin.PERSON,
    OccasionKind.IDLE_WAKE: Origin.IDLE,
}

_inbox = table(Inbox)
_OPEN = sa.select(_inbox).where(_inbox.c.open == 1)
_IN_STATE = _OPEN.where(_inbox.c.state == param("state"))
_QUEUE = Sql[Inbox](_IN_STATE.order_by(_inbox.c.priority, _inbox.c.id))
_COUNT = Sql[int](_IN_STATE.with_only_columns(sa.func.count()))
_OF_PRIORITY = Sql[Inbox](_IN_STATE.where(_inbox.c.priority == param("priority")).order_by(_inbox.c.id))
_OF_KIND = Sql[Inbox](_IN_STATE.where(_inbox.c.priority == param("priority"), _inbox.c.kind == param("kind")))
_FROM_WAKE = Sql[Inbox](_OPEN.where(_inbox.c.wake == param("wake")))
_REMINDER = Sql[Inbox](_OPEN.where(_inbox.c.deliver_by.is_not(None)).order_by(_inbox.c.deliver_by))
_BY_KEY = Sql[Inbox](sa.select(_inbox).where(_inbox.c.key == param("key")))
_RELEASE = Sql[None](sa.update(_inbox).where(_inbox.c.open == 1).values(not_before=sa.null()))
_AWAIT_ROUNDS = Sql[None](
    sa.update(_inbox).where(_inbox.c.open == 1, _inbox.c.root == param("of")).values(awaited=param("waiter"))
)
_ONCE_MORE = Sql[None](sa.update(table(Health)).values(once_more=1))


class Terms(NamedTuple):
    """What a sender attaches to an occasion. No substrate sees them."""

    lineage: str | None = None
    deadline: int | None = None


NO_TERMS = Terms()


def accept(
    tx: Tx, kind: OccasionKind, text: str, *, key: str | None = None, awaited: bool = False, terms: Terms = NO_TERMS
) -> int:
    """Store an occasion from outside. A key that was used before returns that occasion, and stores nothing."""
    first = None if key is None else by_key(tx, key)
    if first:
        if first.kind != kind or payloads.read(tx, first.text or first.reason) not in (text, payloads.ERASED):
            raise key_reused("text")
        if awaited:
            start_awaiting(tx, first.id)
        if not first.open:
            return first.id
    elif terms.deadline is not None and terms.deadline <= tx.now:
        raise CoggError(FailureClass.DEADLINE_EXCEEDED, "DEADLINE_PASSED", "The deadline has passed already.")
    elif count(tx) >= MAX_PENDING:
        message = f"The inbox already holds {MAX_PENDING:,} pending occasions."
        action = "See `cogg status` for why they wait."
        raise CoggError(FailureClass.RESOURCE_EXHAUSTED, "INBOX_FULL", message, action=action, retry_after=60)
    if _ORIGINS.get(kind) is Origin.PERSON:
        try_once_more(tx)
    if first:
        return first.id
    waiter = tx.process if awaited else 0
    content = {"reason" if kind is OccasionKind.OPERATOR_WAKE else "text": payloads.put(tx, text)}
    named = None if key is None else payloads.intern(tx, key)
    given = {"lineage": terms.lineage and payloads.put(tx, terms.lineage), "deadline": terms.deadline}
    return enqueue(tx, kind, key=named, awaited=waiter, seals=payloads.take_seals(tx), **content, **given)


def key_reused(what: str) -> CoggError:
    message = f"This idempotency key was already used with other {what}."
    return CoggError(FailureClass.CONFLICT, "KEY_REUSED", message, action="Use a new key for a new message.")


def check(text: str, key: str | None = None) -> None:
    """Refuse what `accept` cannot store, before a subject is born for it."""
    try:
        if not isinstance(text, str) or not text.strip():
            raise ValueError("it is empty, or is not text")
        if len(text) > MAX_TEXT:
            raise ValueError(f"it has {len(text):,} characters, and the limit is {MAX_TEXT:,}")
        if key is not None and not (isinstance(key, str) and 0 < len(storable(key)) <= MAX_KEY):
            raise ValueError(f"a key is text of 1 to {MAX_KEY} characters")
        storable(text)
    except ValueError as error:
        raise ConfigError("INVALID_MESSAGE", f"The message is refused: {error}.") from None


def enqueue(tx: Tx, kind: OccasionKind, **fields: object) -> int:
    defaults = {"origin": _ORIGINS.get(kind, Origin.SUBJECT), "priority": priority(kind), "at": tx.now}
    return tx.insert(Inbox, kind=kind, **(defaults | fields))


def report(tx: Tx, kind: OccasionKind, reason: str) -> None:
    """Give the subject an occasion from the kernel itself, unless one of its kind is waiting."""
    if not tx.one(_OF_KIND, state=InboxState.PENDING, priority=priority(kind), kind=kind):
        enqueue_text(tx, kind, reason=reason)


def enqueue_text(tx: Tx, kind: OccasionKind, *, reason: str, text: str | None = None, **fields: object) -> int:
    """The occasion keeps the seals of its own text, apart from those of a record that is being written."""
    others, tx.unsealed = tx.unsealed, {}
    stored = {"reason": payloads.put(tx, reason), "text": None if text is None else payloads.put(tx, text)}
    occasion = enqueue(tx, kind, seals=payloads.take_seals(tx), **stored, **fields)
    tx.unsealed = others
    return occasion


def priority(kind: OccasionKind) -> int:
    return _PRIORITIES.get(kind, _EVENTS)


def queue(tx: Tx, state: InboxState = InboxState.PENDING) -> Iterator[Inbox]:
    """People first, then wakes, tool results, events and idle wakes; in order of arrival within each."""
    return tx.each(_QUEUE, state=state)


def tool_results(tx: Tx) -> list[Inbox]:
    return tx.all(_OF_PRIORITY, state=InboxState.PENDING, priority=priority(OccasionKind.TOOL_RESULT))


def put_last(tx: Tx) -> list[Inbox]:
    return tx.all(_OF_PRIORITY, state=InboxState.PENDING, priority=LAST)


def count(tx: Tx, state: InboxState = InboxState.PENDING) -> int:
    return int(tx.scalar(_COUNT, state=state))


def first_reminder(tx: Tx) -> Inbox | None:
    return tx.one(_REMINDER)


def overdue_reminders(tx: Tx) -> list[Inbox]:
    return list(takewhile(lambda row: (row.deliver_by or 0) <= tx.now, tx.each(_REMINDER)))


def from_wake(tx: Tx, key: int) -> list[Inbox]:
    return tx.all(_FROM_WAKE, wake=key)


def get(tx: Tx, occasion: str) -> Inbox | None:
    return tx.get(Inbox, int(occasion)) if occasion.isdecimal() and len(occasion) < 18 else None


def get_open(tx: Tx, occasion: str) -> Inbox | None:
    row = get(tx, occasion)
    return row if row and row.open else None


def need_open(tx: Tx, occasion: str) -> Inbox:
    row = get_open(tx, occasion)
    if row is None:
        message = f"The inbox holds no occasion {occasion!r}."
        raise ConfigError("UNKNOWN_OCCASION", message, action="`cogg inbox` lists them.")
    return row


def drop(tx: Tx, occasion: int) -> None:
    tx.update(Inbox, occasion, state=InboxState.DROPPED, open=0)


def is_late(row: Inbox, now: int) -> bool:
    return row.deadline is not None and row.deadline <= now


def expire(tx: Tx, occasion: int) -> None:
    tx.update(Inbox, occasion, state=InboxState.DROPPED, open=0, failure=FailureClass.DEADLINE_EXCEEDED, code=EXPIRED)


def revive(tx: Tx, row: Inbox) -> None:
    fresh = {"not_before": None, "strikes": 0, "crashes": 0, "crashed_tick": None, "failure": None, "code": None}
    tx.update(Inbox, row.id, state=InboxState.PENDING, priority=priority(OccasionKind(row.kind)), **fresh)
    try_once_more(tx)


def try_once_more(tx: Tx) -> None:
    """Let a person's occasion try the failing substrates, whatever their backoff."""
    tx.run(_ONCE_MORE)


def is_awaited(tx: Tx, row: Inbox) -> bool:
    """Whether its sender is still there to read the reply. One that was killed could not say that it had left."""
    return bool(row.awaited) and tx.is_alive(row.awaited)


def release(tx: Tx) -> None:
    """Let everything that waits for a budget try again."""
    tx.run(_RELEASE)


def start_awaiting(tx: Tx, occasion: int) -> None:
    _await(tx, occasion, tx.process)


def stop_awaiting(tx: Tx, occasion: int) -> None:
    """Nobody is waiting for this reply any more, so it will go to the outbox."""
    _await(tx, occasion, 0)


def is_result(row: Inbox) -> bool:
    """Whether its text is what a tool returned or a watch saw."""
    return bool(row.action or (row.wake and row.text))


def by_person(row: Inbox) -> bool:
    """Whether these are a person's own words. A tool's result is not, whoever began its rounds."""
    return row.origin == Origin.PERSON and row.action is None


def _await(tx: Tx, occasion: int, waiter: int) -> None:
    tx.update(Inbox, occasion, awaited=waiter)
    tx.run(_AWAIT_ROUNDS, of=occasion, waiter=waiter)


def by_key(tx: Tx, key: str) -> Inbox | None:
    named = payloads.find(tx, key)
    return None if named is None else tx.one(_BY_KEY, key=named)
