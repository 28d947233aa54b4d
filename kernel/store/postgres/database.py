"""A store in a schema of its own. Writers take turns under an advisory lock, as they do on SQLite."""

import hashlib
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

import psycopg
import sqlalchemy as sa

from cogg.kernel.failures import StoreError
from cogg.kernel.store import locks, schema
from cogg.kernel.store.database import BUSY_SECONDS, Database, Tx
from cogg.kernel.store.locks import Phase, TickLock
from cogg.kernel.store.postgres.address import translating
from cogg.kernel.store.postgres.session import Session, is_free, key, lock_lost
from cogg.kernel.store.postgres.transaction import PostgresTx
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import Row

if TYPE_CHECKING:
    from cogg.kernel.store.postgres.server import Server

_POLL = 0.02  # seconds
_EXISTS = "SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = '{}' AND tablename = 'alembic_version')"
# Unlogged, so that a phase costs no disk write and a crash of the server leaves none that is out of date.
_TICK_LOCK = Sql[None]("CREATE UNLOGGED TABLE tick_lock (id INTEGER PRIMARY KEY, phase BYTEA, process BIGINT)")
_PHASE = "SELECT coalesce((SELECT phase FROM {}.tick_lock), '')"
_ENTER = """INSERT INTO {}.tick_lock VALUES (1, %s, %s)
    ON CONFLICT (id) DO UPDATE SET phase = excluded.phase, process = excluded.process"""
_LAST_HOLDER = Sql[int]("SELECT process FROM tick_lock")
_TABLES = Sql[str]("SELECT tablename FROM pg_tables WHERE schemaname = current_schema AND tablename != 'tick_lock'")
# ANALYZE would copy samples of these into the catalogue, where no erasure looks.
_CONTENT = Sql[str](
    """SELECT format('ALTER TABLE %s ALTER %I SET STATISTICS 0', CAST(attrelid AS regclass), attname)
    FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
    WHERE relnamespace = CAST(CAST(current_schema AS TEXT) AS regnamespace) AND relkind = 'r' AND attnum > 0
    AND (attname = 'term' OR atttypid = CAST('bytea' AS regtype) OR (relname = 'payload' AND attname != 'id'))"""
)
# What makes a rewrite keep the rows that were dead before the transaction `since`.
_OLDER = """SELECT EXISTS (SELECT FROM pg_stat_activity WHERE age(backend_xid) > age(since)
        OR (coalesce(datname = current_database(), true) AND age(backend_xmin) > age(since)
            AND pid != pg_backend_pid()))
    OR EXISTS (SELECT FROM pg_replication_slots WHERE age(xmin) > age(since))
    OR EXISTS (SELECT FROM pg_prepared_xacts WHERE age(transaction) > age(since))
    FROM CAST('{}' AS xid) AS since"""


class _Held(threading.local):
    """The sessions on which this thread has taken the store's locks."""

    sessions: tuple[Session, ...] = ()


class PostgresDatabase(Database):
    """Once a thread has lost a lock, each of its transactions is refused until it has left the lock's block."""

    on_server = True
    beyond_erasure = (
        "PostgreSQL's write-ahead log, WAL archives, replicas and backups",
        "the KV on other machines, until a worker or a tick there has noticed",
    )

    def __init__(self, server: "Server", subject: str | None) -> None:
        self._server = server
        self.schema = "cogg" if subject is None else _schema_of(subject)
        self.where = f"the PostgreSQL schema {self.schema}"
        self._exists = False
        self._opened_on: Session | None = None
        self._opening = threading.Lock()
        self._writing = threading.Lock()  # threads queue here, and not with a connection each
        self._held = _Held()

    def exists(self) -> bool:
        if not self._exists:
            self._exists = self._server.with_session(lambda session: session.ask(_EXISTS.format(self.schema)))[0]
        return self._exists

    @contextmanager
    def creating(self, models: Iterable[type[Row]]) -> Iterator[Tx]:
        with self.transaction(write=True) as tx:
            tx.run(Sql(f"CREATE SCHEMA IF NOT EXISTS {self.schema}"))
            tx.create(models)
            tx.run(_TICK_LOCK)
            schema.stamp(tx)
            yield tx
            for (statement,) in tx.tuples(_CONTENT):
                tx.run(Sql(statement))

    def open(self) -> None:
        if self._opened_on is None or self._opened_on.over.is_set():
            self._refuse_if_lost()
            with self._opening:
                self._server.with_session(self._open_on)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Tx]:
        self._refuse_if_lost()
        if write:  # no snapshot is needed, since nobody else writes meanwhile
            opening = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
                SET LOCAL idle_in_transaction_session_timeout = {round(self._server.timeout * 1000)};
                SELECT pg_advisory_xact_lock({key(self.schema)})"""
        else:
            opening = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        # This comes after the wait, so whoever takes a lost lock writes only after those that passed here.
        lost = " OR ".join(is_free(session.token) for session in self._held.sessions) or "false"
        opening += f"; SET LOCAL search_path = {self.schema}; SELECT {lost}"
        with self._writing if write else nullcontext(), self._server.connection(self.where, opening) as (_, cursor):
            if cursor.set_result(-1).fetchall() == [(True,)]:
                raise lock_lost()
            yield PostgresTx(cursor, self._server.process)

    @contextmanager
    def locked(self, name: str, cancelled: Callable[[], bool] = bool) -> Iterator[Session]:
        lock, before = key(self.schema, name), self._held.sessions

        def take(session: Session) -> bool:
            if taken := session.take(lock):
                self._held.sessions = (*before, session)
            return taken

        locks.wait_for(lambda: self._server.with_session(take), cancelled, _POLL)
        session = self._held.sessions[-1]
        try:
            yield session
        finally:
            self._held.sessions = before
            session.release(lock)

    @contextmanager
    def tick_lock(self, cancelled: Callable[[], bool] = bool) -> Iterator[TickLock]:
        with self.locked("tick", cancelled) as session:

            def write(phase: bytes) -> None:
                with translating(self.where):
                    session.ask(_ENTER.format(self.schema), phase, self._server.process)

            if self.exists():
                with translating(self.where):
                    lock = TickLock(session.ask(_PHASE.format(self.schema))[0], write)
            else:
                lock = TickLock(Phase.NONE.value, len)
            try:
                yield lock
            finally:
                with suppress(StoreError):  # then the next holder finds that this one died
                    lock.leave()

    def phase(self) -> Phase:
        if not self.exists():
            return Phase.NONE
        held, written = self._server.with_session(
            lambda session: session.read_beside(key(self.schema, "tick"), _PHASE.format(self.schema))
        )
        return locks.seen(written, held=held)

    def is_warm_elsewhere(self) -> bool:
        with self.transaction() as tx:
            process = tx.scalar(_LAST_HOLDER)
            return process is not None and process != tx.process and tx.is_alive(process)

    def compact(self, patience: float) -> bool:
        with self.transaction() as tx:
            names = ", ".join(f'{self.schema}."{name}"' for (name,) in tx.tuples(_TABLES))
        marking = "SELECT CAST(CAST(pg_current_xact_id() AS xid) AS TEXT)"
        with self._server.connection(self.where, marking) as (connection, cursor):
            older = _OLDER.format(cursor.fetchall()[0][0])
            for _ in range(max(1, round(patience / _POLL))):
                if cursor.execute(older, prepare=False).fetchall() == [(False,)]:
                    break
                time.sleep(_POLL)
            else:
                return False
            skipped: list[object] = []  # it only warns of a table that this role does not own
            connection.add_notice_handler(skipped.append)
            try:
                cursor.execute(f"SET lock_timeout = {max(1, round(patience * 1000))}")
                cursor.execute(f"VACUUM FULL {names}")
            except psycopg.errors.LockNotAvailable:
                return False
            finally:
                connection.remove_notice_handler(skipped.append)
                cursor.execute(f"SET lock_timeout = {BUSY_SECONDS * 1000}")
        return not skipped

    def close(self) -> None:
        session, self._opened_on, self._exists = self._opened_on, None, False
        if session:
            with suppress(StoreError):
                session.ask(f"SELECT pg_advisory_unlock_shared({key(self.schema, 'in use')})")

    def _refuse_if_lost(self) -> None:
        if any(session.over.is_set() for session in self._held.sessions):
            raise lock_lost()

    def _open_on(self, session: Session) -> None:
        if self._opened_on is session:
            return
        # Named in full, since a search path would hide a schema that this role may not use, and not say why.
        session.ask(f"SELECT FROM {self.schema}.alembic_version")
        in_use = key(self.schema, "in use")
        locks.wait_for(lambda: session.ask(f"SELECT pg_try_advisory_lock_shared({in_use})")[0], bool, _POLL)
        try:
            if schema.is_behind(self):
                if not session.take(in_use):
                    raise schema.in_use(self)
                try:
                    self._upgrade()
                finally:
                    session.release(in_use)
        except BaseException:
            with suppress(StoreError):
                session.ask(f"SELECT pg_advisory_unlock_shared({in_use})")
            raise
        self._opened_on = session

    def _upgrade(self) -> None:
        engine = sa.create_engine("postgresql+cogg://", creator=self._server.address.connect, poolclass=sa.NullPool)
        with engine.connect() as connection:
            connection.exec_driver_sql(f"BEGIN; SET LOCAL search_path = {self.schema}")
            schema.upgrade(connection)
            connection.commit()


def _schema_of(subject: str) -> str:
    """A name that needs no quotes and fits in 63 bytes. One that had to be changed gets a hash, to stay unique."""
    plain = re.sub("[^a-z0-9_]", "_", subject.lower())[:44]
    return f"cogg_{plain}" + ("" if plain == subject else f"_{hashlib.sha256(subject.encode()).hexdigest()[:12]}")
