"""The one clock that the kernel reads. Stored times are whole milliseconds since 1970."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta, timezone, tzinfo

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_skipped = ContextVar("skipped", default=0)


def now() -> int:
    return instant(datetime.now(UTC)) + _skipped.get()


@contextmanager
def skipped(milliseconds: int) -> Iterator[None]:
    """Virtual time for an experiment: within the block, and in this thread alone, it is so much later."""
    token = _skipped.set(max(0, milliseconds))
    try:
        yield
    finally:
        _skipped.reset(token)


def instant(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def local_instant(moment: datetime, zone: tzinfo) -> int:
    """A time without an offset is on the clock of `zone`."""
    return instant(moment if moment.tzinfo else moment.replace(tzinfo=zone))


def span(duration: timedelta) -> int:
    return duration // _MILLISECOND


def moment(at: int, zone: tzinfo = UTC) -> datetime:
    return (_EPOCH + at * _MILLISECOND).astimezone(zone)


def stamp(at: int, zone: tzinfo) -> datetime:
    """The local time with a fixed offset, which compares and subtracts as an instant even across a clock change."""
    local = moment(at, zone)
    return local.replace(tzinfo=timezone(local.utcoffset() or timedelta(), local.tzname() or ""), fold=0)


def stamp_if_any(at: int | None, zone: tzinfo) -> datetime | None:
    return None if at is None else stamp(at, zone)


def spoken(at: int, zone: tzinfo) -> str:
    return f"{moment(at, zone):%a %d %b %Y %H:%M:%S %Z}"


def running() -> float:
    """Seconds for timeouts. They stand still while the machine sleeps, and go on when a test freezes time."""
    return time.clock_gettime(getattr(time, "CLOCK_UPTIME_RAW", time.CLOCK_MONOTONIC))
