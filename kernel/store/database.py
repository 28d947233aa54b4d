"""A SQLite database and its transactions. This is the one place that translates the driver's errors."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar, cast

from cogg.kernel import clock
from cogg.kernel.failures import FailureClass, StoreError
from cogg.kernel.store import statements
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import Row, State

T = TypeVar("T")
R = TypeVar("R", bound=Row)

BUSY_SECONDS = 60
_NO_LOCK = nullcontext()


class Tx:
    """One transaction. It sees one snapshot and one `now`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.now = clock.now()
        self.unsealed: dict[int, str] = {}  # digests of the payloads that the next record will sign
        self._state: State | None = None

    @property
    def state(self) -> State:
        self._state = self._state or self.get(State, 1)
        if self._state is None:
            raise damaged("it has no state row")
        return self._state

    def set_state(self, **values: object) -> None:
        self._state = cast(Any, self.state)._replace(**values)
        self.update(State, 1, **values)

    def each(self, sql: Sql[T], /, **parameters: object) -> Iterator[T]:
        cursor = self.connection.execute(sql.text, parameters)
        return map(sql.row_maker(cursor.description), cursor)

    def all(self, sql: Sql[T], /, **parameters: object) -> list[T]:
        return list(self.each(sql, **parameters))

    def one(self, sql: Sql[T], /, **parameters: object) -> T | None:
        cursor = self.connection.execute(sql.text, parameters)
        row = cursor.fetchone()
        return None if row is None else sql.row_maker(cursor.description)(row)

    def scalar(self, sql: Sql[Any], /, **parameters: object) -> Any:
        row = self.connection.execute(sql.text, parameters).fetchone()
        return row[0] if row else None

    def run(self, sql: Sql[None], /, **parameters: object) -> int:
        """Run a write, and return the number of rows that it changed."""
        return self.connection.execute(sql.text, parameters).rowcount

    def get(self, model: type[R], key: object, /) -> R | None:
        row: R | None = self.one(statements.getting(model), primary_key=key)
        return row

    def need(self, model: type[R], key: object, /) -> R:
        """A row that other rows name."""
        row = self.get(model, key)
        if row is None:
            raise damaged(f"{model.__name__.lower()} {key} is missing")
        return row

    def insert(self, model: type[Row], /, **values: object) -> int:
        sql, defaults = statements.inserting(model)
        return self.connection.execute(sql.text, defaults | values).lastrowid or 0

    def insert_many(self, model: type[Row], rows: Iterable[Mapping[str, object]], /) -> None:
        sql, defaults = statements.inserting(model)
        self.connection.executemany(sql.text, ({**defaults, **row} for row in rows))

    def update(self, model: type[Row], key: object, /, **values: object) -> None:
        self.run(statements.updating(model, tuple(values)), primary_key=key, **values)

    def delete(self, model: type[Row], key: object, /) -> None:
        self.run(statements.deleting(model), primary_key=key)


class Database:
    """An existing database file, shared by threads. A write that returns is on disk (`synchronous=FULL`)."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._idle: list[sqlite3.Connection] = []
        self._writing = threading.Lock()  # threads queue here, since SQLite's own wait is a sleep

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Tx]:
        # The last `connection` commits, or rolls back if the block or the commit fails.
        with self._writing if write else _NO_LOCK, self.connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Tx(connection)

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            finally:
                self._idle.append(connection)
        except sqlite3.DatabaseError as error:
            raise _translated(error, self.path) from error

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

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


def damaged(problem: str) -> StoreError:
    return StoreError(
        FailureClass.INTERNAL_ERROR,
        "STORE_DAMAGED",
        f"The subject's store is damaged: {problem}.",
        action="Run `cogg verify` to see what is wrong.",
    )


def unwritable(path: Path, problem: object) -> StoreError:
    return StoreError(
        FailureClass.RESOURCE_EXHAUSTED,
        "STORE_UNWRITABLE",
        f"Cannot write to {path}: {problem}. The step was not stored, and nothing before it is lost.",
        action="Free disk space or fix the permissions, then try again.",
    )


def _translated(error: sqlite3.DatabaseError, path: Path) -> StoreError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
        return unwritable(path, error)
    if code == sqlite3.SQLITE_BUSY:
        message = f"Another program has kept {path} locked for {BUSY_SECONDS} seconds."
        return StoreError(FailureClass.RESOURCE_EXHAUSTED, "STORE_BUSY", message, retry_after=1)
    return damaged(f"{error} ({path})")
