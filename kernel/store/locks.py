"""File locks. The operating system releases them when their process dies, so nobody waits out a timeout."""

import enum
import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.store.database import unwritable


class Phase(enum.Enum):
    """What the holder of a tick lock is doing, kept as the one byte of the lock's file."""

    NONE = b"-"
    DELIBERATING = b"d"
    COMMITTING = b"c"
    DIED = b"x"  # never written: what a reader makes of a phase that nobody holds


class TickLock:
    """Held while a subject ticks."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._written = os.pread(descriptor, 1, 0)
        self.holder_died = self._written not in (b"", Phase.NONE.value)

    def enter(self, phase: Phase) -> None:
        if phase.value != self._written:
            os.pwrite(self._descriptor, phase.value, 0)
        self._written, self.holder_died = phase.value, False


def try_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path, cancelled: Callable[[], bool] = bool) -> Iterator[int]:
    """Hold the file's lock, waiting for any other thread or process that has it."""
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise unwritable(path, error.strerror) from error
    try:
        while not try_lock(descriptor):
            if cancelled():
                raise CoggError(FailureClass.CANCELLED, "CANCELLED", "Cancelled while waiting for another tick.")
            time.sleep(0.005)
        yield descriptor
    finally:
        # Unlocking, as well as closing, also frees the copy that a forked child holds.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


@contextmanager
def tick_lock(path: Path, cancelled: Callable[[], bool] = bool) -> Iterator[TickLock]:
    with locked(path, cancelled) as descriptor:
        lock = TickLock(descriptor)
        try:
            yield lock
        finally:
            if not lock.holder_died:
                lock.enter(Phase.NONE)


def phase(path: Path) -> Phase:
    """What is being done under a tick lock, read without waiting or creating anything."""
    try:
        with path.open("rb") as file:
            free = try_lock(file.fileno(), fcntl.LOCK_SH)
            found = Phase(file.read(1) or Phase.NONE.value)
    except (FileNotFoundError, ValueError):
        return Phase.NONE
    return Phase.DIED if free and found is not Phase.NONE else found
