"""Draining a subject's outbox."""

from cogg.flows.assembly import Seat
from cogg.kernel import outbox
from cogg.kernel.store import locks
from cogg.substrates import notify


def dispatch(seat: Seat) -> int:
    """Try each notification that is due, and return how many were sent.

    One process drains at a time. One that is killed between sending and recording it sends that notification again.
    """
    core, sent = seat.core, 0
    if not core.born or _due(seat) is None:
        return 0
    with locks.locked(core.folder / "outbox.lock", seat.stopping.is_set):
        tried = set()
        while (delivery := _due(seat)) and delivery.id not in tried and not seat.stopping.is_set():
            tried.add(delivery.id)
            # If the URL was corrected in cogg.yaml meanwhile, what was queued for the old one goes to the first.
            url = seat.notify.get(delivery.target) or next(iter(seat.notify.values()), None)
            arrived = url is not None and notify.send(url, core.name, delivery.text)
            with core.write() as tx:
                outbox.settle(tx, delivery, sent=arrived)
            sent += arrived
    return sent


def _due(seat: Seat) -> outbox.Delivery | None:
    with seat.core.read() as tx:
        return outbox.due(tx)
