"""A store in one SQLite file, with lock files beside it. This is the one place that translates the driver's errors."""

import fcntl
import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cogg.kernel.failures import StoreError
from cogg.kernel.store import files, locks, schema, statements
from cogg.kernel.store.database import BUSY_SECONDS, Database, T, Tx, busy, damaged, unwritable
from cogg.kernel.store.locks import Phase, TickLock
from cogg.kernel.store.processes import Processes
from cogg.kernel.store.statements import DIALECT, Sql
from cogg.kernel.store.tables import Row

_NO_LOCK = nullcontext()


class SqliteTx(Tx):
    def __init__(self, connection: sqlite3.Connection, processes: Processes) -> None:
        Tx.__init__(self)
        self._processes = processes
        self._connection = connection

    def each(self, sql: Sql[T], /, **parameters: object) -> Iterator[T]:
        cursor = self._connection.execute(sql.text, parameters)
        return map(sql.row_maker(cursor.description), cursor)

    def tuples(self, sql: Sql[Any], /, **parameters: object) -> list[Any]:
        return self._connection.execute(sql.text, parameters).fetchall()

    def one(self, sql: Sql[T], /, **parameters: object) -> T | None:
        cursor = self._connection.execute(sql.text, parameters)
        row = cursor.fetchone()
        return None if row is None else sql.row_maker(cursor.description)(row)

    def scalar(self, sql: Sql[Any], /, **parameters: object) -> Any:
        row = self._connection.execute(sql.text, parameters).fetchone()
        return row[0] if row else None

    def run(self, sql: Sql[None], /, **parameters: object) -> int:
        return self._connection.execute(sql.text, parameters).rowcount

    def run_many(self, sql: Sql[None], rows: Iterable[Mapping[str, object]], /) -> None:
        self._connection.executemany(sql.text, rows)

    def insert(self, model: type[Row], /, **values: object) -> int:
        sql, defaults = statements.inserting(model)
        return self._connection.execute(sql.text, defaults | values).lastrowid or 0

    def create(self, models: Iterable[type[Row]]) -> None:
        for statement in statements.creating(models, DIALECT):
            self._connection.execute(statement)

    @property
    def process(self) -> int:
        return self._processes.own()

    def is_alive(self, process: int) -> bool:
        return self._processes.is_alive(process)


class SqliteDatabase(Database):
    """WAL, with `synchronous=FULL`."""

    def __init__(self, path: Path) -> None:
        self.path, self.where = path, str(path)
        self._tick_path = path.with_name("tick.lock")
        self._processes = Processes(path.parent)
        self._idle: list[sqlite3.Connection] = []
        self._writing = threading.Lock()  # threads queue here, since SQLite's own wait is a sleep
        self._opening = threading.Lock()
        self._in_use: int | None = None  # a shared lock on the folder, which keeps migrations out

    def exists(self) -> bool:
        return self._in_use is not None or self.path.exists()

    @contextmanager
    def creating(self, models: Iterable[type[Row]]) -> Iterator[Tx]:
        draft = self.path.with_suffix(".new")
        for leftover in self.path.parent.glob(f"{draft.name}*"):
            leftover.unlink()
        draft.touch(mode=0o600)
        with closing(SqliteDatabase(draft)) as database:
            with database.transaction(write=True) as tx:
                tx.create(models)
                schema.stamp(tx)
                yield tx
            with _Loan(database) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
        self.take(database)

    def take(self, other: "SqliteDatabase") -> None:
        """Come to exist, by taking the file of a closed database."""
        for leftover in self.path.parent.glob(f"{self.path.name}-*"):
            leftover.unlink()  # a lost store's WAL would be played into the new one
        files.publish(other.path, self.path)

    def open(self) -> None:
        if self._in_use is not None:
            return
        with self._opening:
            if self._in_use is None:
                folder = os.open(self.path.parent, os.O_RDONLY)
                try:
                    fcntl.flock(folder, fcntl.LOCK_SH)
                    if schema.is_behind(self):
                        if not locks.try_lock(folder):
                            raise schema.in_use(self)
                        self.upgrade()
                        fcntl.flock(folder, fcntl.LOCK_SH)
                except BaseException:
                    os.close(folder)
                    raise
                self._in_use = folder

    def upgrade(self) -> None:
        url = sa.URL.create("sqlite", database=str(self.path))
        with sa.create_engine(url, poolclass=sa.NullPool, connect_args={"isolation_level": None}).begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            schema.upgrade(connection)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Tx]:
        # The last `connection` commits, or rolls back if the block or the commit fails.
        with self._writing if write else _NO_LOCK, _Loan(self) as connection, connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield SqliteTx(connection, self._processes)

    def locked(self, name: str, cancelled: Callable[[], bool] = bool) -> AbstractContextManager[object]:
        return locks.locked(self.path.with_name(f"{name}.lock"), cancelled)

    @contextmanager
    def tick_lock(self, cancelled: Callable[[], bool] = bool) -> Iterator[TickLock]:
        with locks.locked(self._tick_path, cancelled) as file:

            def write(phase: bytes) -> None:
                with suppress(OSError):  # on a full disk; an interrupted attempt is still found by its row
                    os.pwrite(file, phase, 0)

            lock = TickLock(os.pread(file, 1, 0), write)
            try:
                yield lock
            finally:
                lock.leave()

    def phase(self) -> Phase:
        try:
            with self._tick_path.open("rb") as file:
                free = locks.try_lock(file.fileno(), fcntl.LOCK_SH)
                return locks.seen(file.read(1), held=not free)
        except FileNotFoundError:
            return Phase.NONE

    def compact(self, patience: float) -> bool:
        with _Loan(self) as connection:
            connection.execute("VACUUM")
            connection.execute(f"PRAGMA busy_timeout={round(patience * 1000)}")
            try:
                for _ in range(3):  # it does not wait for another connection's checkpoint
                    if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                        return True
                    time.sleep(0.2)
            finally:
                connection.execute(f"PRAGMA busy_timeout={BUSY_SECONDS * 1000}")
        return False

    def close(self) -> None:
        self._processes.close()
        while self._idle:
            self._idle.pop().close()
        with self._opening:
            if self._in_use is not None:
                os.close(self._in_use)
                self._in_use = None

    def _connect(self) -> sqlite3.Connection:
        uri = f"{self.path.absolute().as_uri()}?mode=rw"
        connection = sqlite3.connect(
            uri, uri=True, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=512
        )
        try:
            connection.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA journal_size_limit=8388608")
        except sqlite3.DatabaseError:
            connection.close()
            raise
        return connection


class _Loan:
    """A connection for a block. Every transaction takes one, and a class costs less than a generator."""

    def __init__(self, database: SqliteDatabase) -> None:
        self._database = database

    def __enter__(self) -> sqlite3.Connection:
        try:
            self._connection = self._database._idle.pop()
        except IndexError:
            try:
                self._connection = self._database._connect()
            except sqlite3.DatabaseError as error:
                raise _translated(error, self._database.where) from error
        return self._connection

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._database._idle.append(self._connection)
        if isinstance(error, sqlite3.DatabaseError):
            raise _translated(error, self._database.where) from error


@contextmanager
def scratch(models: Iterable[type[Row]]) -> Iterator[Tx]:
    """Empty tables that last for the block. They are on disk, so that memory stays flat, and so must get no text."""
    with tempfile.NamedTemporaryFile(prefix="cogg-scratch-") as file, closing(SqliteDatabase(Path(file.name))) as empty:
        with _Loan(empty) as connection:
            connection.executescript("PRAGMA synchronous=OFF; PRAGMA journal_mode=MEMORY")
        with empty.transaction(write=True) as tx:
            tx.create(models)
            yield tx


def _translated(error: sqlite3.DatabaseError, where: str) -> StoreError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
        return unwritable(where, error)
    return busy(where) if code == sqlite3.SQLITE_BUSY else damaged(f"{error} ({where})")
