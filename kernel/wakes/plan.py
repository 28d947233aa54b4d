"""Adding the wakes that a proposal or a person asks for to a record. Only the wakes that are named change."""

from collections.abc import Sequence
from typing import NamedTuple

from cogg.kernel import clock, inbox, notices
from cogg.kernel.budgets import usage
from cogg.kernel.chain.records import Clamp, Entry, EventType, Owner, WakeGrant
from cogg.kernel.failures import CoggError, denied
from cogg.kernel.seam.proposal import Wake
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Origin
from cogg.kernel.wakes import book, grants
from cogg.kernel.watches import arming, polls

MAX_REMINDERS = 1000
MAX_OWN_WAKES = 100

_KEEPERS = {Owner.CONFIG: "cogg.yaml", Owner.TASK: "a task", Owner.IDLE: "the kernel"}


class Request(NamedTuple):
    wakes: Sequence[Wake]
    cancels: Sequence[str]
    by_person: bool  # a person's message or command began this
    arrived: int
    said: str | None = None  # that person's message
    by_host: bool = False  # a command or the Python API, with no model between
    excerpt: bool = False  # which lets the subject see a watched file


def check(tx: Tx, settings: Settings, request: Request) -> None:
    """Refuse a request where a reply would tell a person of a reminder, or a cancellation, that did not happen."""
    arming.check(tx, settings, request.wakes, said=request.said, by_host=request.by_host)
    if not request.by_person:
        return
    reminders = [wake for wake in request.wakes if wake.reminder]
    if not (reminders or request.cancels):
        return
    standing = sum(booked.grant.reminder for booked in book.plain(tx))
    for key in (*request.cancels, *(wake.key for wake in reminders if wake.key)):
        if problem := _protected(book.named(tx, key), by_person=True):
            raise _refusal(f"The wake {key!r} {problem}.")
    for key in request.cancels:
        if payloads.find(tx, key) is None and (standing or any(book.watches(tx))):
            raise _refusal(f"There is no wake {key!r} to cancel.")
    for wake in reminders:
        if wake.at and clock.local_instant(wake.at, settings.zone) < request.arrived - clock.MINUTE:
            now = clock.spoken(tx.now, settings.zone)
            raise _refusal(f"A reminder cannot be set for {wake.at:%Y-%m-%d %H:%M}, since it is now {now}.")
    if reminders and standing + len(reminders) > MAX_REMINDERS:
        raise _refusal(f"A subject can have at most {MAX_REMINDERS:,} reminders.")


def add(tx: Tx, entry: Entry, settings: Settings, request: Request) -> list[int]:
    """Grant, clamp or deny each part of a checked request. Return the keys that were cancelled."""
    cancelled = []
    for key in dict.fromkeys(request.cancels):
        if problem := _protected(book.named(tx, key), by_person=request.by_person):
            _deny(tx, entry, f"The wake {key!r} was not cancelled: it {problem}.")
        elif (named := payloads.find(tx, key)) and cancel(tx, entry, named, reminders=request.by_person):
            cancelled.append(named)
    own = None
    for number, wake in enumerate(request.wakes, 1):
        reminder = wake.reminder and request.by_person
        # Reminders never replace one another unasked. Another unnamed wake replaces the one with the same reason.
        letter = "w" if wake.when or wake.unless else "r"
        key = wake.key or (
            f"{letter}{tx.state.seq + 1}.{number}" if reminder or request.by_host else wake.reason[:60] or "next"
        )
        current = book.named(tx, key)
        problem = _protected(current, by_person=request.by_person and (reminder or bool(wake.key)))
        if not (problem or reminder or current or request.by_host):
            own = 1 + (_count_own(tx) if own is None else own)
            problem = f"would be one more than the {MAX_OWN_WAKES} allowed" if own > MAX_OWN_WAKES else None
        if not problem:
            granted = _grant(tx, settings, wake, key, request)
            if granted.due_at is not None or granted.requested_at is None:
                if current:
                    polls.stop(tx, current)
                entry.wakes.append(arming.arm(tx, granted, wake, excerpt=request.excerpt))
                continue
            problem = "can never run, because the limits allow no self-started ticks"
        _deny(tx, entry, f"The wake {key!r} was denied: it {problem}.")
    return cancelled


def setting(tx: Tx, settings: Settings, request: Request, *, refused_as: str) -> Entry:
    """The record that sets a host's wake. What would be a notice to a subject is an error to a host."""
    check(tx, settings, request)
    add(tx, entry := Entry(), settings, request)
    if entry.notices:
        raise denied(refused_as, payloads.read(tx, entry.notices[0].text))
    return entry


def cancelling(tx: Tx, settings: Settings, key: str) -> Entry | None:
    """The record that cancels a wake for a host, if there is such a wake."""
    entry, request = Entry(), Request([], [key], by_person=True, arrived=tx.now)
    check(tx, settings, request)
    return entry if add(tx, entry, settings, request) else None


def cancel(tx: Tx, entry: Entry, key: int, *, reminders: bool = True) -> bool:
    """End a wake, with any occasion of it that has not been served. Return whether there was either."""
    fired = [row for row in inbox.from_wake(tx, key) if reminders or row.deliver_by is None]
    for row in fired:
        inbox.drop(tx, row.id)
    if wake := book.get(tx, key):
        entry.ended_wakes.append(key)
        polls.stop(tx, wake)
    return bool(wake or fired)


def _count_own(tx: Tx) -> int:
    return sum(not booked.grant.reminder for booked in book.plain(tx)) + arming.count_own(tx)


def _grant(tx: Tx, settings: Settings, wake: Wake, key: str, request: Request) -> WakeGrant:
    requested = grants.requested_at(wake, request.arrived, tx.now, settings.zone)
    reminder = wake.reminder and request.by_person and (requested is not None or wake.when is not None)
    due_at: int | None = requested
    clamps: list[Clamp] = []
    if requested is not None and not wake.cron:
        charges = None if reminder else usage.charges(tx, Origin.SUBJECT)
        due_at, clamps = grants.grant(requested, settings.limits, charges, tx.now)
    if wake.reminder and not reminder:
        clamps.append(Clamp.NOT_A_REMINDER)
    return WakeGrant(
        key=payloads.intern(tx, key),
        kind=wake.kind,
        owner=Owner.PERSON if reminder or request.by_host else Owner.SUBJECT,
        reason=payloads.put(tx, wake.reason) if wake.reason else None,
        after=None if wake.after is None else clock.span(wake.after),
        cron=wake.cron,
        requested_at=requested,
        due_at=due_at,
        clamps=tuple(clamps),
        reminder=reminder,
        unnamed=wake.key is None,
        urgency=wake.urgency,
        expected_value=wake.expected_value,
    )


def _protected(current: WakeGrant | None, *, by_person: bool) -> str | None:
    if current and current.owner in _KEEPERS:
        return f"belongs to {_KEEPERS[current.owner]}"
    if current and current.owner is Owner.PERSON and not by_person:
        return "is a person's watch" if current.watch else "is a person's reminder"
    return None


def _deny(tx: Tx, entry: Entry, text: str) -> None:
    notices.tell(tx, entry, EventType.WAKE_DENIED, text)


def _refusal(message: str) -> CoggError:
    return denied("WAKE_REFUSED", message)
