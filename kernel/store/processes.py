"""Which users of a SQLite store are alive. Each locks a file with a random number, which unlike a pid is not reused."""

import fcntl
import os
import secrets
from contextlib import suppress
from pathlib import Path

from cogg.kernel.store import locks
from cogg.kernel.store.database import unwritable


def new_number() -> int:
    return 1 + secrets.randbits(46)  # never 0, and among the numbers that an export may hold


class Processes:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._number = 0
        self._lock = -1

    def own(self) -> int:
        """Asked for only in a write transaction, so nobody clears the file away before it is locked."""
        if not self._number:
            number = new_number()
            try:
                for path in self._folder.glob("process-*.lock"):
                    if not _is_locked(path):
                        path.unlink(missing_ok=True)
                self._lock = os.open(self._path(number), os.O_RDWR | os.O_CREAT, 0o600)
                fcntl.flock(self._lock, fcntl.LOCK_EX)
            except OSError as error:
                raise unwritable(self._folder, error.strerror) from error
            self._number = number
        return self._number

    def is_alive(self, number: int) -> bool:
        return number == self._number or _is_locked(self._path(number))

    def close(self) -> None:
        number, self._number = self._number, 0
        if number:
            with suppress(OSError):
                self._path(number).unlink()
            os.close(self._lock)

    def _path(self, number: int) -> Path:
        return self._folder / f"process-{number}.lock"


def _is_locked(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not locks.try_lock(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False
