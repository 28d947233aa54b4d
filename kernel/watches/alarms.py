"""What a match or a deadline does to a watch. Each adds to an entry, in the transaction that fills the inbox."""

import json
from typing import NamedTuple

from cogg.kernel import clock, inbox
from cogg.kernel.chain.records import Entry, Fired, WakeGrant, Watched
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.watch import Source
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Payload, Poll
from cogg.kernel.wakes import grants
from cogg.kernel.wakes.book import Booked
from cogg.kernel.watches import conditions


class News(NamedTuple):
    """What a watch has to tell."""

    detail: str = ""  # the kernel's own words, which follow the watch's reason
    text: int | None = None  # what came from outside: an event, a result, the end of a file
    sources: tuple[int, ...] = ()  # the payloads that `detail` quotes


def watch_of(wake: WakeGrant) -> Watched:
    assert wake.watch
    return wake.watch


def matched(tx: Tx, entry: Entry, settings: Settings, booked: Booked, news: News) -> bool:
    """What the watch waits for has happened. Return False if that was too late or too early to count."""
    wake: WakeGrant | None = booked.grant
    watch = watch_of(booked.grant)
    # A deadline that passed while nothing ticked comes first. A check cannot say on which side of it a change fell.
    if is_due(booked.grant, tx.now - 1) and not watch.source.polled:
        wake = _lapse(tx, entry, settings, booked, tx.now - 1)
    if wake is None:
        _settle(tx, entry, booked.grant, None)
        return False
    if watch.silence and tx.now < _window_opens(tx, wake, settings):
        _settle(tx, entry, booked.grant, wake)
        return False
    if watch.silence:
        _settle(tx, entry, booked.grant, _reassured(wake, settings, tx.now))
    else:
        _tell(tx, entry, booked, _kind(watch.source), news)
        _settle(tx, entry, booked.grant, wake if watch.repeat else None)
    return True


def lapsed(tx: Tx, entry: Entry, settings: Settings, booked: Booked, *, doubt: str | None = None) -> None:
    """Its time has come. `doubt` says why a silence cannot be shown, which is then what it tells."""
    _settle(tx, entry, booked.grant, _lapse(tx, entry, settings, booked, tx.now, doubt))


def is_due(wake: WakeGrant, now: int) -> bool:
    return wake.due_at is not None and wake.due_at <= now


def moved(wake: WakeGrant, due_at: int | None, since: int) -> WakeGrant:
    watch = watch_of(wake).model_copy(update={"since": since})
    return wake.model_copy(update={"requested_at": due_at, "due_at": due_at, "clamps": (), "watch": watch})


def slot_after(cron: str, at: int, settings: Settings) -> int:
    return grants.next_slot(cron, at, at, settings.zone)[0]


def _lapse(
    tx: Tx, entry: Entry, settings: Settings, booked: Booked, until: int, doubt: str | None = None
) -> WakeGrant | None:
    wake, watch = booked.grant, watch_of(booked.grant)
    condition, due_at = conditions.read(tx, watch), wake.due_at or tx.now
    what = conditions.describe(condition)
    since = max(watch.since, due_at - clock.span(condition.within)) if condition.within else watch.since
    slot, missed = grants.next_slot(wake.cron, due_at, until, settings.zone) if wake.cron else (None, 0)
    if doubt:
        detail = f"cogg cannot tell whether there was a {what}: {doubt}."
    elif not watch.silence:
        detail = f"The time to wait for any {what} is over."
    else:
        detail = f"No {what} since {clock.moment(since, settings.zone):%a %d %b %H:%M}."
    kind = OccasionKind.SCHEDULED_WAKE
    _tell(tx, entry, booked, kind, News(detail), at=due_at, missed=missed, unsure=bool(doubt) or not watch.silence)
    # One that repeats after a pause has no deadline until it next hears something, so an outage is told once.
    return moved(wake, slot, tx.now) if watch.silence and (wake.cron or watch.repeat) else None


def _window_opens(tx: Tx, wake: WakeGrant, settings: Settings) -> int:
    """From when a match counts for the coming deadline. A second report for one that is met counts too."""
    within = conditions.read(tx, watch_of(wake)).within
    if not within or wake.due_at is None:
        return 0
    deadline = min(wake.due_at, slot_after(wake.cron, tx.now - 1, settings)) if wake.cron else wake.due_at
    return deadline - clock.span(within)


def _reassured(wake: WakeGrant, settings: Settings, now: int) -> WakeGrant | None:
    """A silence watch that has heard what it listens for."""
    if wake.cron:
        met = slot_after(wake.cron, now - 1, settings)
        if is_due(wake, now - 1):  # the check that was made for a deadline has found the change
            return moved(wake, slot_after(wake.cron, now, settings), now)
        following = slot_after(wake.cron, met, settings)
        return wake if (wake.due_at or 0) >= following else moved(wake, following, met)
    return moved(wake, now + wake.after, now) if wake.after and watch_of(wake).repeat else None


def _settle(tx: Tx, entry: Entry, before: WakeGrant, after: WakeGrant | None) -> None:
    if after is None:
        entry.ended_wakes.append(before.key)
        tx.delete(Poll, watch_of(before).condition)
    elif after is not before:
        entry.wakes.append(after)


def _tell(
    tx: Tx,
    entry: Entry,
    booked: Booked,
    kind: OccasionKind,
    news: News,
    *,
    at: int | None = None,
    missed: int = 0,
    unsure: bool = False,
) -> None:
    """`unsure` says that the watch's own reason may not be true, so that it is only named."""
    wake, watch = booked.grant, watch_of(booked.grant)
    at, stated = tx.now if at is None else at, payloads.read(tx, wake.reason)
    if unsure and stated:
        told = f"{news.detail} The watch was for: {stated}"
    else:
        told = f"{stated} ({news.detail.removesuffix('.')})" if stated and news.detail else stated or news.detail
    reason = payloads.put(tx, told or f"There was an {conditions.describe(conditions.read(tx, watch))}.")
    # The first that waits may be in a tick already. The newest news stands for all after it, but no event is lost.
    if news.text is None or watch.source is not Source.EVENT:
        for row in sorted(inbox.from_wake(tx, wake.key), key=lambda row: row.id)[1:]:
            if row.text is None or watch.source is not Source.EVENT:
                inbox.drop(tx, row.id)
                missed, at = missed + row.missed + 1, min(at, row.at)
    inbox.enqueue(
        tx,
        kind,
        at=at,
        text=news.text,
        seals=news.text and _seal(tx, news.text),
        reason=reason,
        wake=wake.key,
        cause=booked.generation,
        missed=missed,
        urgency=1 if wake.reminder else wake.urgency or 0,
        deliver_by=at + grants.REMINDER_GRACE if wake.reminder else None,
    )
    sources = tuple(filter(None, (wake.reason, watch.condition, *news.sources)))
    entry.fired.append(Fired(key=wake.key, generation=booked.generation, reason=reason, sources=sources))


def _kind(source: Source) -> OccasionKind:
    return OccasionKind.RECOGNITION_EVENT if source.in_memory else OccasionKind.SENSOR_EVENT


def _seal(tx: Tx, payload: int) -> str:
    row = tx.need(Payload, payload)
    return json.dumps({payload: payloads.digest(row.salt or b"", row.text or "")})
