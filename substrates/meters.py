"""What local models did in this process outside any attempt, which the store therefore does not know."""

import enum
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from cogg.kernel import clock


class Meter(enum.Enum):
    RESTORED = enum.auto()
    REJECTED = enum.auto()  # a checkpoint that was damaged, or made for something else
    REBUILT = enum.auto()
    LOADS = enum.auto()
    LOAD_MILLISECONDS = enum.auto()


_totals: Counter[tuple[Meter, str]] = Counter()
_lock = threading.Lock()


def context_opened(substrate: str, *, restored: bool, had_checkpoint: bool) -> None:
    with _lock:
        _totals[Meter.RESTORED if restored else Meter.REBUILT, substrate] += 1
        _totals[Meter.REJECTED, substrate] += had_checkpoint and not restored


@contextmanager
def loading(substrate: str) -> Iterator[None]:
    began = clock.running()
    yield
    with _lock:
        _totals[Meter.LOADS, substrate] += 1
        _totals[Meter.LOAD_MILLISECONDS, substrate] += round((clock.running() - began) * clock.SECOND)


def totals() -> Counter[tuple[Meter, str]]:
    """By meter and substrate."""
    with _lock:
        return _totals.copy()
