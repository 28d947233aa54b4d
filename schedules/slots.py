"""Which Scheduled runs a subject should have, and how to get there from those that it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from cogg.kernel.core import Core
from cogg.kernel.wakes import book

NEXT = "next"  # the key of a run for what is due but is no wake: a retry, a freed budget, the outbox
MOST_WAKES = 50  # the soonest of each subject


@dataclass(frozen=True, slots=True)
class Slot:
    """A run that should exist. A wake's key is its opaque id and its generation."""

    key: str
    at: int


def slots(core: Core, next_due: int | None) -> tuple[Slot, ...]:
    """The wakes of a suspended subject wait, and have no runs."""
    with core.read() as tx:
        coming = () if tx.state.hold else islice(book.coming(tx), MOST_WAKES)
        wakes = [Slot(f"{wake.key}.{made}", wake.due_at) for wake, made in coming if wake.due_at is not None]
        covered = next_due is None or any(wake.at <= max(next_due, tx.now) for wake in wakes)
    return tuple(wakes if covered or next_due is None else [Slot(NEXT, next_due), *wakes])


def plan(wanted: Sequence[Slot], found: Sequence[Slot], now: int) -> tuple[list[Slot], list[int]]:
    """The slots that need a run, and the places in `found` of the runs that no slot needs."""
    missing, spare = {(slot.key, max(slot.at, now)): slot for slot in wanted}, []
    for place, run in enumerate(found):
        if missing.pop((run.key, max(run.at, now)), None) is None:
            spare.append(place)
    return list(missing.values()), spare
