"""Who computes next. One call runs at a time, since two would only slow each other down."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator

from cogg.kernel.seam.substrate import Call
from cogg.substrates.llama.process import POLL

PATIENCE = 60.0
_DISTANT = 600.0  # deadlines further off than this are all alike


def rank(call: Call, now: float) -> float:
    """The time at which a call counts as having arrived. The lowest goes first.

    A call that no person waits for is put back by one to two times `PATIENCE`: less for a near deadline or a high
    urgency. A rank never changes, so whatever arrives after it goes behind, and nobody starves.
    """
    if call.person_waiting:
        return now
    slack = min(max(call.deadline - now, 0), _DISTANT) / _DISTANT
    return now + PATIENCE * (1 + (slack + 1 - call.urgency) / 2)


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: list[tuple[float, int]] = []
        self._arrivals = itertools.count()
        self._taken = False

    @contextlib.contextmanager
    def take(self, position: float, check: Callable[[], object] = bool) -> Iterator[None]:
        """Wait for the turn. `check` may raise to leave the queue."""
        with self._changed:
            self._queue.append(ticket := (position, next(self._arrivals)))
            try:
                while self._taken or min(self._queue) != ticket:
                    self._changed.wait(POLL)
                    check()
                self._taken = True
            finally:
                self._queue.remove(ticket)
        try:
            yield
        finally:
            with self._changed:
                self._taken = False
                self._changed.notify_all()

    def wanted(self) -> bool:
        """Whether anyone waits. Work done ahead of need gives way when so."""
        return bool(self._queue)

    def idle(self) -> bool:
        return not self._taken and not self._queue
