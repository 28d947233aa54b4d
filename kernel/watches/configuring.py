"""Bringing a subject's watches in line with a changed cogg.yaml."""

from cogg.kernel import clock
from cogg.kernel.chain.records import Entry, Owner, WakeGrant
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.wakes import book, grants, plan
from cogg.kernel.watches import alarms, arming, polls
from cogg.kernel.watches.declared import Declared

_WORDING = {"reason", "reminder"}


def plan_watches(tx: Tx, entry: Entry, old: Settings, new: Settings) -> None:
    """A watch whose condition and deadline are the same keeps what it has heard, so an edit raises no false alarm."""
    kept = set()
    for standing, _ in list(book.watches(tx)):
        wake, key = _rezoned(standing, old, new, tx.now), payloads.read(tx, standing.key)
        declared = new.watches.get(key)
        if wake.owner is not Owner.CONFIG:
            if key in new.schedules:  # which has moved it aside, or replaces it
                continue
            if declared:
                wake = wake.model_copy(update={"key": payloads.intern(tx, f"{key}.{tx.state.seq}")})
        elif declared and _substance(declared) == _substance(old.watches.get(key)):
            kept.add(key)
            if declared != old.watches[key]:
                wording = {"reason": payloads.put(tx, declared.reason), "reminder": declared.reminder}
                wake = wake.model_copy(update=wording)
        else:
            polls.stop(tx, wake)
            if not declared:
                plan.cancel(tx, entry, wake.key)
            continue
        if wake is not standing:
            entry.wakes.append(wake)
    for key, declared in new.watches.items():
        if key not in kept:
            _declare(tx, entry, new, key, declared)


def _declare(tx: Tx, entry: Entry, settings: Settings, key: str, declared: Declared) -> None:
    current, wake = book.named(tx, key), declared.wake()
    if current and current.owner is Owner.PERSON and not current.watch:
        entry.wakes.append(current.model_copy(update={"key": payloads.intern(tx, f"{key}.{tx.state.seq}")}))
    at = grants.requested_at(wake, tx.now, tx.now, settings.zone)
    granted = WakeGrant(
        key=payloads.intern(tx, key),
        kind=wake.kind,
        owner=Owner.CONFIG,
        reason=payloads.put(tx, declared.reason),
        after=None if wake.after is None else clock.span(wake.after),
        cron=wake.cron,
        requested_at=at,
        due_at=at,
        reminder=declared.reminder,
    )
    entry.wakes.append(arming.arm(tx, granted, wake, excerpt=declared.excerpt))


def _substance(declared: Declared | None) -> object:
    return declared and declared.model_dump(exclude=_WORDING)


def _rezoned(wake: WakeGrant, old: Settings, new: Settings, now: int) -> WakeGrant:
    """Deadlines follow the time zone, and one that was already met stays met."""
    if not wake.cron or old.timezone == new.timezone or alarms.is_due(wake, now):
        return wake
    slot, since = alarms.slot_after(wake.cron, now, new), alarms.watch_of(wake).since
    if since > now:
        return alarms.moved(wake, alarms.slot_after(wake.cron, slot, new), slot)
    return alarms.moved(wake, slot, since)
