"""When a watched file or tool is checked, and what a check means. The looking itself is done outside the kernel."""

import hashlib
from typing import NamedTuple

import sqlalchemy as sa

from cogg.kernel import clock, notices
from cogg.kernel.actions.grants import Grant, grant_of
from cogg.kernel.chain.records import Entry, EventType, WakeGrant
from cogg.kernel.seam.watch import Condition, Source
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Payload, Poll, Wake, table
from cogg.kernel.wakes import book
from cogg.kernel.wakes.book import Booked
from cogg.kernel.watches import alarms, conditions, limits
from cogg.kernel.watches.alarms import News

_TOLD_AFTER = 3  # failed checks in a row
_LONGEST_BACKOFF = clock.HOUR
_LEASE = 2 * clock.MINUTE  # after which a check for a deadline is taken to have died

_poll, _wake = table(Poll), table(Wake)
_FIRST = Sql[int](sa.select(sa.func.min(_poll.c.next_at)))
_SOONEST = sa.select(_poll).where(_poll.c.next_at <= param("now")).order_by(_poll.c.next_at).limit(param("limit"))
_DUE, _NEW = Sql[Poll](_SOONEST), Sql[Poll](_SOONEST.where(_poll.c.checked_at.is_(None)))
_POLLED = _wake.c.watch.in_([sa.literal_column(f"'{source}'") for source in Source if source.polled])
_WATCH = Sql[Wake](sa.select(_wake).where(_wake.c.watch.is_not(None), _POLLED, _wake.c.cue == param("cue")))
_LOST = Sql[Wake](sa.select(_wake).where(_POLLED, _wake.c.cue.not_in(sa.select(_poll.c.condition))))


class Check(NamedTuple):
    """The right to look once. It lapses if the watch is armed again, another check begins, or anything is erased."""

    booked: Booked
    condition: Condition
    at: int
    epoch: int


class Sight(NamedTuple):
    """What a check found, or why it found nothing."""

    state: bytes = b""  # what is compared with the last check's
    detail: str = ""
    text: str | None = None
    problem: str | None = None
    gone: bool = False  # there is no such file


def start(tx: Tx, condition: int) -> None:
    tx.insert(Poll, condition=condition, next_at=tx.now)


def stop(tx: Tx, wake: WakeGrant) -> None:
    if wake.watch:
        tx.delete(Poll, wake.watch.condition)


def lost(tx: Tx) -> list[int]:
    """The conditions of the watches that have no row here, and so would never be checked."""
    return [row.cue for row in tx.all(_LOST) if row.cue]


def next_at(tx: Tx) -> int | None:
    at: int | None = None if tx.state.hold else tx.scalar(_FIRST)
    return at


def forbidden(settings: Settings, condition: Condition) -> str | None:
    """Asked at arming, and again at each check. Nobody is there to approve a check, so `ask` will not do."""
    if condition.tool and grant_of(settings.tools, condition.tool) is not Grant.ALLOW:
        return f"the tool {condition.tool!r} is not granted with `allow`"
    return None


def claim(tx: Tx, limit: int, *, only_new: bool) -> list[Check]:
    """Take checks that are due. Each is put off before it is made, so no crash or rival can make them more frequent."""
    checks = []
    for row in [] if tx.state.hold else tx.all(_NEW if only_new else _DUE, now=tx.now, limit=limit):
        if (found := tx.one(_WATCH, cue=row.condition)) is None:
            tx.delete(Poll, row.condition)
            continue
        booked = book.booked(found)
        condition = conditions.read(tx, alarms.watch_of(booked.grant))
        tx.update(Poll, row.condition, checked_at=tx.now, next_at=_next(booked.grant, condition, row.failures, tx.now))
        checks.append(Check(booked, condition, tx.now, tx.state.epoch))
    return checks


def settle(tx: Tx, settings: Settings, check: Check, sight: Sight) -> Entry | None:
    """Return the entry that a check calls for. One that found nothing new calls for none."""
    wake, watch = check.booked.grant, alarms.watch_of(check.booked.grant)
    row, current = tx.get(Poll, watch.condition), tx.one(_WATCH, cue=watch.condition)
    anchors = (check.at, check.booked.generation, check.epoch)
    if not (row and current and (row.checked_at, current.generation, tx.state.epoch) == anchors):
        return None
    entry, refused = Entry(), forbidden(settings, check.condition)
    found = _fingerprint(tx, watch.condition, sight.state)
    # A job that deletes its file, or whose disk is unmounted, has not thereby reported.
    vanished = sight.gone and watch.silence and (watch.repeat or wake.cron) and row.seen not in (None, found)
    problem = refused or sight.problem or ("it is gone" if vanished else None)
    deadline = watch.silence and alarms.is_due(wake, check.at)  # a look from before it shows nothing about it
    # A tool that was out of bounds starts afresh: what it gave before says nothing of the time in between.
    seen = None if refused else row.seen if problem else found
    failures = row.failures + 1 if problem else 0
    if not problem and row.seen not in (None, seen):
        text = payloads.put(tx, sight.text) if sight.text and not watch.silence else None
        alarms.matched(tx, entry, settings, check.booked, News(sight.detail, text))
    elif deadline:
        doubt = problem or (row.seen is None and "there is no earlier check to compare with") or None
        alarms.lapsed(tx, entry, settings, check.booked, doubt=doubt)
    elif watch.silence and row.seen is None and seen is not None and check.at > watch.since + clock.MINUTE:
        entry.wakes.append(alarms.moved(wake, wake.due_at, check.at))  # its coverage begins only now
    if failures == _TOLD_AFTER:
        news = f"The watch {payloads.read(tx, wake.key)!r} cannot be checked: {problem}. It is tried again."
        notices.tell(tx, entry, EventType.WATCH_FAILING, news)
    following = _next(entry.wakes[-1] if entry.wakes else wake, check.condition, failures, check.at)
    if (seen, failures, following) != (row.seen, row.failures, row.next_at):
        tx.update(Poll, watch.condition, seen=seen, failures=failures, next_at=following)
    return entry if entry.fired or entry.wakes or entry.ended_wakes or entry.notices else None


def _next(wake: WakeGrant, condition: Condition, failures: int, now: int) -> int:
    usual = clock.span(limits.interval(condition))
    at = now + max(usual, min(usual << min(failures, 16), _LONGEST_BACKOFF))
    if wake.due_at is None or not alarms.watch_of(wake).silence:
        return at
    return min(at, wake.due_at) if wake.due_at > now else now + _LEASE


def _fingerprint(tx: Tx, condition: int, state: bytes) -> int:
    digest = hashlib.blake2b(state, digest_size=8, key=tx.need(Payload, condition).salt or b"").digest()
    return int.from_bytes(digest, signed=True)
