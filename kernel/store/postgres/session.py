"""The one connection on which a process holds all of its advisory locks.

The server ends it when the process dies, or stays silent for too long because it is frozen or cut off. All of its locks
go with it, and none is ever taken up again unnoticed.
"""

import hashlib
import secrets
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import psycopg

from cogg.kernel.failures import FailureClass, StoreError
from cogg.kernel.store.postgres.address import Connection, is_lost


def key(*parts: object) -> int:
    """The advisory lock of this name."""
    digest = hashlib.blake2b(repr(("cogg", *parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def is_free(lock: int) -> str:
    """SQL for whether no other session holds the lock alone."""
    return f"pg_try_advisory_xact_lock_shared({lock})"


def lock_lost() -> StoreError:
    return StoreError(
        FailureClass.CONFLICT,
        "LOCK_LOST",
        "This process lost its lock on the subject, as it was frozen or cut off, or PostgreSQL restarted.",
        action="What it had not committed stays pending, and the next tick takes that up.",
        retry_after=1,
    )


class Session:
    def __init__(self, connection: Connection, timeout: float, marks: Iterable[str]) -> None:
        """`marks` are calls that take locks for as long as it lasts."""
        self.token = secrets.randbits(63)  # a lock that is free once the session is over
        self.over = threading.Event()
        self._connection = connection
        self._held: set[int] = set()  # the server would grant these to this session's other threads too
        self._turn = threading.RLock()
        self.ask(f"SET idle_session_timeout = {round(timeout * 1000)}")
        self.ask(f"SELECT {', '.join([f'pg_advisory_lock({self.token})', *marks])}")

    def ask(self, query: str, *parameters: object) -> Any:
        """Run a statement that does not wait, and return its first row."""
        with self._turn:
            try:
                cursor = self._connection.execute(query, parameters or None, prepare=False)
                return cursor.fetchone() if cursor.description else None
            except psycopg.Error as error:
                if not is_lost(error):
                    raise
                self.close()
            except BaseException:
                self.close()  # or it might keep a lock that nobody knows of
                raise
        raise lock_lost()

    def take(self, lock: int) -> bool:
        with self._turn:
            if lock in self._held or not self.ask(f"SELECT pg_try_advisory_lock({lock})")[0]:
                return False
            self._held.add(lock)
            return True

    def release(self, lock: int) -> None:
        with self._turn, suppress(StoreError):
            self._held.discard(lock)
            self.ask(f"SELECT pg_advisory_unlock({lock})")

    def read_beside(self, lock: int, query: str) -> tuple[bool, Any]:
        """Whether anyone holds the lock, and the value that the query gives at that moment."""
        with self._turn:
            free = self.ask(f"SELECT pg_try_advisory_lock_shared({lock})")[0]
            try:
                return not free or lock in self._held, self.ask(query)[0]
            finally:
                if free:
                    self.ask(f"SELECT pg_advisory_unlock_shared({lock})")

    def close(self) -> None:
        with self._turn:
            self.over.set()
            self._connection.close()
