"""Turning due wakes into occasions. One transaction moves a wake on and fills the inbox, so none fires twice."""

from cogg.kernel import inbox
from cogg.kernel.chain.records import Entry, Owner, WakeGrant
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.settings import Settings
from cogg.kernel.store.database import Tx
from cogg.kernel.wakes import book, grants, idle
from cogg.kernel.wakes.grants import REMINDER_GRACE
from cogg.kernel.watches import alarms

_KINDS = {Owner.IDLE: OccasionKind.IDLE_WAKE, Owner.TASK: OccasionKind.GOAL_DEADLINE}


def fire(tx: Tx, settings: Settings) -> Entry | None:
    """Put each due wake in the inbox. Return the entry that ends or renews them, or None if none was due."""
    entry = Entry()
    for wake, generation in list(book.due(tx, tx.now)):
        if wake.watch:
            alarms.lapsed(tx, entry, settings, book.Booked(wake, generation))
            continue
        due_at, missed = wake.due_at or 0, 0
        if wake.cron:
            slot, missed = grants.next_slot(wake.cron, wake.requested_at or due_at, tx.now, settings.zone)
            entry.wakes.append(at_slot(wake, slot))
        elif wake.owner is Owner.IDLE:
            entry.wakes.append(idle.wake(tx, wake.streak + 1))
        else:
            entry.ended_wakes.append(wake.key)
        # One occasion stands for all the slots that were never served. A reminder is merged away only if it repeats
        # and could not be delivered at its time, as while the subject was suspended.
        stale = tx.now - REMINDER_GRACE if wake.cron else 0
        unserved = [row for row in inbox.from_wake(tx, wake.key) if row.deliver_by is None or row.deliver_by < stale]
        for row in unserved:
            inbox.drop(tx, row.id)
            missed += row.missed + 1
        inbox.enqueue(
            tx,
            _KINDS.get(wake.owner, OccasionKind.SCHEDULED_WAKE),
            at=due_at,
            reason=wake.reason,
            wake=wake.key,
            cause=generation,
            missed=missed if wake.cron else 0,
            urgency=1 if wake.reminder or wake.owner is Owner.TASK else wake.urgency or 0,
            deliver_by=due_at + REMINDER_GRACE if wake.reminder else None,
        )
    return entry if entry.wakes or entry.ended_wakes else None


def at_slot(wake: WakeGrant, slot: int) -> WakeGrant:
    return wake.model_copy(update={"requested_at": slot, "due_at": slot, "clamps": ()})
