"""The idle wake: one wake that backs off while nothing happens."""

import os

from cogg.kernel.chain.records import Entry, Owner, WakeGrant
from cogg.kernel.seam.proposal import WakeKind
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.wakes import book, grants

KEY = "idle"


def wake(tx: Tx, streak: int | None) -> WakeGrant:
    """The wake that follows `streak` idle ticks in a row or, given None, a first one that is due at once."""
    delay, clamps = (0, []) if streak is None else grants.idle_delay(streak, os.getloadavg()[0] / (os.cpu_count() or 1))
    return WakeGrant(
        key=payloads.intern(tx, KEY),
        kind=WakeKind.AFTER,
        owner=Owner.IDLE,
        requested_at=tx.now + min(delay, grants.FIRST_IDLE),
        due_at=tx.now + delay,
        clamps=tuple(clamps),
        streak=streak or 0,
    )


def reset(tx: Tx, entry: Entry) -> None:
    """Something happened, so the backoff starts again. Within a lively conversation, nothing is written."""
    current = book.named(tx, KEY)
    if not current or current.streak or (current.due_at or 0) < tx.now + grants.FIRST_IDLE // 2:
        entry.wakes.append(wake(tx, 0))
