"""Watches as a host sets and sees them."""

from datetime import tzinfo

from cogg.kernel import clock
from cogg.kernel.chain.records import Owner
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.proposal import Wake
from cogg.kernel.seam.watch import Condition
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Poll
from cogg.kernel.values import Frozen, Moment
from cogg.kernel.wakes import book, plan
from cogg.kernel.wakes.book import Booked
from cogg.kernel.watches import alarms, conditions


class WatchStatus(Frozen):
    key: str
    owner: Owner
    reason: str
    condition: Condition
    description: str  # of the condition
    silence: bool
    repeat: bool
    reminder: bool
    generation: int
    since: Moment  # when its coverage began, or begins if the next deadline is met already
    due_at: Moment | None
    cron: str | None
    checked_at: Moment | None  # from here on, files and tools only
    next_check_at: Moment | None
    failures: int  # checks in a row


def add(core: Core, wake: Wake, *, excerpt: bool) -> WatchStatus:
    with core.write() as tx:
        request = plan.Request([wake], [], by_person=True, arrived=tx.now, by_host=True, excerpt=excerpt)
        core.append(tx, entry := plan.setting(tx, core.settings, request, refused_as="WATCH_REFUSED"))
        return _status(tx, Booked(entry.wakes[0], entry.seq), core.settings.zone)


def cancel(core: Core, key: str) -> None:
    with core.write() as tx:
        wake = book.named(tx, key)
        if not (wake and wake.watch and (entry := plan.cancelling(tx, core.settings, key))):
            raise ConfigError("UNKNOWN_WATCH", f"There is no watch {key!r}.", action="`cogg watches` lists them.")
        core.append(tx, entry)


def standing(core: Core) -> tuple[WatchStatus, ...]:
    """By key."""
    if not core.born:
        return ()
    with core.read() as tx:
        return tuple(sorted((_status(tx, it, core.settings.zone) for it in book.watches(tx)), key=lambda it: it.key))


def _status(tx: Tx, booked: Booked, zone: tzinfo) -> WatchStatus:
    wake, watch = booked.grant, alarms.watch_of(booked.grant)
    condition, poll = conditions.read(tx, watch), tx.get(Poll, watch.condition)
    return WatchStatus(
        key=payloads.read(tx, wake.key),
        owner=wake.owner,
        reason=payloads.read(tx, wake.reason) or "",
        condition=condition,
        description=conditions.describe(condition),
        silence=watch.silence,
        repeat=watch.repeat or bool(wake.cron),
        reminder=wake.reminder,
        generation=booked.generation,
        since=clock.stamp(watch.since, zone),
        due_at=clock.stamp_if_any(wake.due_at, zone),
        cron=wake.cron,
        checked_at=clock.stamp_if_any(poll.checked_at if poll else None, zone),
        next_check_at=clock.stamp_if_any(poll.next_at if poll else None, zone),
        failures=poll.failures if poll else 0,
    )
