"""Telling an occasion that crashes its substrate from an outage, so that it neither blocks the inbox nor is lost."""

from itertools import islice

from cogg.kernel import inbox
from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Inbox, Origin

CRASHES = (FailureClass.EXECUTION_FAILED, FailureClass.INTERNAL_ERROR, FailureClass.DEADLINE_EXCEEDED)
CRASHES_BEFORE_ASIDE = 2
_KILLS_BEFORE_LAST = 6
_LOOKED_AT = 200


def is_to_blame(tx: Tx, row: Inbox) -> bool:
    """Count a crash, and say whether other occasions have been answered between this one's crashes.

    After its second it steps aside for one that has not been tried. If that crashes too, this is an outage, and the
    queue goes back to its order.
    """
    _count(tx, row)
    if row.crashes >= CRASHES_BEFORE_ASIDE and row.crashed_tick != tx.state.tick:
        return True
    queue = list(islice(inbox.queue(tx), _LOOKED_AT))
    untried = next((other for other in queue if not (other.crashes or other.unspoken)), None)
    if untried and row.crashes + 1 >= CRASHES_BEFORE_ASIDE:
        for other in queue:
            if other.crashes:
                tx.update(Inbox, other.id, priority=inbox.LAST)
        if untried.origin == Origin.PERSON:
            inbox.try_once_more(tx)
    elif untried is None:
        for other in inbox.put_last(tx):
            tx.update(Inbox, other.id, priority=inbox.priority(OccasionKind(other.kind)))
    return False


def count_kill(tx: Tx, row: Inbox) -> None:
    """The whole process died. That is seldom the occasion's doing, so it takes more to move it."""
    _count(tx, row)
    if row.crashes + 1 >= _KILLS_BEFORE_LAST:
        tx.update(Inbox, row.id, priority=inbox.LAST)


def _count(tx: Tx, row: Inbox) -> None:
    tx.update(Inbox, row.id, crashes=row.crashes + 1, crashed_tick=tx.state.tick)
