"""The tick lock, and file locks. These are released when their process dies, so nobody waits out a timeout."""

import enum
import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.store.database import unwritable

_ASK_EVERY = 0.1  # seconds, after which a thread in a queue asks whether it is cancelled

_queues: dict[Path, threading.Lock] = {}
os.register_at_fork(after_in_child=_queues.clear)


class Phase(enum.Enum):
    """What the holder of a tick lock is doing, kept as one byte that outlives it."""

    NONE = b"-"
    DELIBERATING = b"d"
    COMMITTING = b"c"
    DIED = b"x"  # never written: what a reader makes of a phase that nobody holds


class TickLock:
    """Held while a subject ticks. `left` is the phase that the last holder left, and `write` stores another."""

    def __init__(self, left: bytes, write: Callable[[bytes], object]) -> None:
        self._written, self._write = left, write
        self.holder_died = left not in (b"", Phase.NONE.value)

    def enter(self, phase: Phase) -> None:
        if phase.value != self._written:
            self._write(phase.value)
        self._written, self.holder_died = phase.value, False

    def leave(self) -> None:
        if not self.holder_died:
            self.enter(Phase.NONE)


def seen(written: bytes, *, held: bool) -> Phase:
    """What a reader makes of the stored phase."""
    found = next((it for it in Phase if it.value == written), Phase.NONE)
    return found if held or found is Phase.NONE else Phase.DIED


def wait_for(taken: Callable[[], object], cancelled: Callable[[], bool], pause: float = 0.005) -> None:
    while not taken():
        if cancelled():
            raise CoggError(FailureClass.CANCELLED, "CANCELLED", "Cancelled while waiting for another tick.")
        time.sleep(pause)


def try_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path, cancelled: Callable[[], bool] = bool) -> Iterator[int]:
    """Hold the file's lock, waiting for any other thread or process that has it."""
    # Only a poll can wait for a file and be cancelled, so threads queue first, and one of them polls.
    queue = _queues.setdefault(path, threading.Lock())
    if not queue.acquire(blocking=False):
        wait_for(lambda: queue.acquire(timeout=_ASK_EVERY), cancelled, pause=0)
    try:
        with _flocked(path, cancelled) as descriptor:
            yield descriptor
    finally:
        queue.release()


@contextmanager
def _flocked(path: Path, cancelled: Callable[[], bool]) -> Iterator[int]:
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise unwritable(path, error.strerror) from error
    try:
        wait_for(lambda: try_lock(descriptor), cancelled)
        yield descriptor
    finally:
        # Unlocking, as well as closing, also frees the copy that a forked child holds.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
