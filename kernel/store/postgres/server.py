"""One process's connections to the server, which all of its subjects share."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.pq import TransactionStatus

from cogg.kernel.failures import CoggError, StoreError
from cogg.kernel.store import processes
from cogg.kernel.store.database import BUSY_SECONDS, busy
from cogg.kernel.store.postgres import dialect
from cogg.kernel.store.postgres.address import Address, Connection, is_lost, translating
from cogg.kernel.store.postgres.database import PostgresDatabase
from cogg.kernel.store.postgres.session import Session, key

T = TypeVar("T")

POOL = 8
_WORKER = key("worker")
_WORKERS = f"""SELECT array_agg(pid) FROM pg_locks WHERE locktype = 'advisory' AND objid = {_WORKER % 2**32}
    AND classid = {_WORKER >> 32} AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
# Each statement is written for an index and nested loops. A plan that was chosen while a table was small would scan it.
_SETTINGS = f"""SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;
    SET enable_mergejoin = off; SET enable_material = off; SET jit = off; SET standard_conforming_strings = on;
    SET lock_timeout = '{BUSY_SECONDS}s'; SET statement_timeout = 0; SET extra_float_digits = 3;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"""


class Server:
    """Making one connects to nothing. `timeout` is how many seconds a silent process keeps its locks."""

    def __init__(self, url: str, timeout: float) -> None:
        self.address, self.timeout = Address(url), timeout
        self.process = processes.new_number()
        self._marks = [f"pg_advisory_lock({key('process', self.process)})"]
        self._session: Session | None = None
        self._renewing = threading.Lock()
        self._idle: list[Connection] = []
        self._room = threading.Semaphore(POOL)
        self._users: Counter[int] = Counter()  # the connections that each thread has out
        self._closed = False

    def database(self, subject: str | None = None) -> PostgresDatabase:
        """A subject's store, or the ledger."""
        return PostgresDatabase(self, subject)

    def session(self) -> Session:
        """The session, which is a new one if the last is known to be over."""
        with self._renewing:
            if self._session is None or self._session.over.is_set():
                self._closed = False
                self._session = Session(self.address.connect(), self.timeout, self._marks)
                threading.Thread(target=self._beat, args=(self._session,), name="cogg-heartbeat", daemon=True).start()
            return self._session

    def with_session(self, use: Callable[[Session], T]) -> T:
        """For a caller that holds no lock yet, and so loses nothing if the session turns out to be over."""
        with translating("PostgreSQL"):
            if session := self._session:
                try:
                    return use(session)
                except StoreError:
                    if not session.over.is_set():
                        raise
            return use(self.session())

    def workers(self) -> set[int]:
        """Count this process as a worker, and return the sessions of all. One that is gone may have left work."""
        mark = f"pg_advisory_lock_shared({_WORKER})"
        if mark not in self._marks:
            self._marks.append(mark)
            self.with_session(lambda session: session.ask(f"SELECT {mark}"))
        return set(self.with_session(lambda session: session.ask(_WORKERS))[0] or ())

    @contextmanager
    def connection(self, where: str, opening: str) -> Iterator[tuple[Connection, psycopg.Cursor[Any]]]:
        """A connection on which `opening` has run. A transaction that it begins is committed after the block."""
        with self._turn(where), translating(where):
            connection, cursor = self._opened(opening)
            try:
                yield connection, cursor
                connection.commit()
            finally:
                self._put_back(connection)

    def close(self) -> None:
        with self._renewing:
            self._closed = True
            if self._session:
                self._session.close()
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _turn(self, where: str) -> Iterator[None]:
        """POOL threads are served at a time. One that has its turn does not wait for another, which could deadlock."""
        thread = threading.get_ident()
        if not (self._users[thread] or self._room.acquire(timeout=BUSY_SECONDS)):
            raise busy(where)
        self._users[thread] += 1
        try:
            yield
        finally:
            self._users[thread] -= 1
            if not self._users[thread]:
                del self._users[thread]
                self._room.release()

    def _opened(self, opening: str) -> tuple[Connection, psycopg.Cursor[Any]]:
        while True:
            try:
                connection, fresh = self._idle.pop(), False
            except IndexError:
                connection, fresh = self.address.connect(), True
            try:
                if fresh:
                    dialect.adapt_values(connection)
                    connection.execute(_SETTINGS)
                return connection, connection.execute(opening, prepare=False)
            except BaseException as error:
                connection.close()
                if fresh or not (isinstance(error, psycopg.Error) and is_lost(error)):  # else it predates a restart
                    raise

    def _put_back(self, connection: Connection) -> None:
        with suppress(psycopg.Error):
            connection.rollback()
        if connection.info.transaction_status is TransactionStatus.IDLE and len(self._idle) < POOL and not self._closed:
            self._idle.append(connection)
        else:
            connection.close()

    def _beat(self, session: Session) -> None:
        # At least each second, since after a restart of the server others take this process for dead until it is back.
        while not session.over.wait(min(self.timeout / 6, 1)):
            with suppress(CoggError, psycopg.Error):
                session.ask("SELECT 1")
        if not self._closed:  # a person may be waiting here, which only a session can show
            with suppress(CoggError, psycopg.Error):
                self.session()
