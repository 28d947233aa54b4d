"""Draining a subject's outbox."""

from collections.abc import Callable

from cogg.flows.assembly import Seat
from cogg.kernel import clock, operations, outbox
from cogg.substrates import notify

_HURRY_EVERY = 2  # seconds


def dispatch(seat: Seat) -> int:
    """Try each notification that is due, and return how many were sent.

    One process drains at a time. One that is killed between sending and recording it sends that notification again.
    """
    core, sent = seat.core, 0
    if not core.born or _due(seat) is None:
        return 0
    with core.locked("outbox", seat.stopping.is_set):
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


def hurry(seat: Seat) -> None:
    """Send what cannot wait for the tick that is running."""
    if seat.notify and seat.core.born:
        operations.post_overdue_reminders(seat.core)
        dispatch(seat)


def while_waiting(seat: Seat) -> Callable[[], bool]:
    """What a tick polls while another has the lock: it hurries now and then, and says whether to give up."""
    last = clock.running()

    def poll() -> bool:
        nonlocal last
        if clock.running() - last > _HURRY_EVERY:
            hurry(seat)
            last = clock.running()
        return seat.stopping.is_set()

    return poll


def _due(seat: Seat) -> outbox.Delivery | None:
    with seat.core.read() as tx:
        return outbox.due(tx)
