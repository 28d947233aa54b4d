"""A transaction on PostgreSQL."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count
from typing import Any

from psycopg import Cursor

from cogg.kernel.store import statements
from cogg.kernel.store.database import T, Tx
from cogg.kernel.store.postgres import dialect
from cogg.kernel.store.postgres.dialect import DIALECT, FIRST_ROWS
from cogg.kernel.store.postgres.session import is_free, key
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import Row

_MOST_ROWS, _MOST_CHARACTERS = 1000, 2**23  # in one fetch, going by the rows of the last


class PostgresTx(Tx):
    """Values are sent apart from their statements, so that the server's log and its list of queries get no text."""

    def __init__(self, cursor: Cursor[Any], process: int) -> None:
        super().__init__()
        self._cursor = cursor
        self._process = process
        self._names = count()

    def each(self, sql: Sql[T], /, **parameters: object) -> Iterator[T]:
        rows = self._cursor.execute(sql.postgres.start, parameters).fetchall()
        make = self._maker(sql)
        if len(rows) < FIRST_ROWS or sql.postgres.start == sql.postgres.whole:
            return map(make, rows)
        name = f"rows_{next(self._names)}"
        self._cursor.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {sql.postgres.whole}", parameters, prepare=False)
        return map(make, self._fetched(name, rows))

    def all(self, sql: Sql[T], /, **parameters: object) -> list[T]:
        rows = self.tuples(sql, **parameters)
        return list(map(self._maker(sql), rows))

    def tuples(self, sql: Sql[Any], /, **parameters: object) -> list[Any]:
        return self._cursor.execute(sql.postgres.whole, parameters).fetchall()

    def one(self, sql: Sql[T], /, **parameters: object) -> T | None:
        row = self._cursor.execute(sql.postgres.first, parameters).fetchone()
        return None if row is None else self._maker(sql)(row)

    def scalar(self, sql: Sql[Any], /, **parameters: object) -> Any:
        row = self._cursor.execute(sql.postgres.first, parameters).fetchone()
        return row[0] if row else None

    def run(self, sql: Sql[None], /, **parameters: object) -> int:
        return self._cursor.execute(sql.postgres.whole, parameters).rowcount

    def run_many(self, sql: Sql[None], rows: Iterable[Mapping[str, object]], /) -> None:
        if listed := list(rows):  # making a row may take a query, and the connection runs one at a time
            self._cursor.executemany(sql.postgres.whole, listed)

    def insert(self, model: type[Row], /, **values: object) -> int:
        sql, defaults = statements.inserting(model)
        if numbering := dialect.numbering(model):
            return int(self.scalar(numbering, **defaults | values))
        self.run(sql, **defaults | values)
        return 0

    def create(self, models: Iterable[type[Row]]) -> None:
        self._cursor.execute(";".join(statements.creating(models, DIALECT)))

    @property
    def process(self) -> int:
        return self._process

    def is_alive(self, process: int) -> bool:
        gone = f"SELECT {is_free(key('process', process))}"
        return process == self._process or self._cursor.execute(gone, prepare=False).fetchall() != [(True,)]

    def _maker(self, sql: Sql[T]) -> Callable[[Any], T]:
        return sql.row or sql.row_maker(self._cursor.description or ())

    def _fetched(self, name: str, rows: list[Any]) -> Iterator[Any]:
        while rows:
            characters = sum(len(value) for row in rows for value in row if type(value) is str)
            size = min(2 * len(rows), _MOST_ROWS, 1 + len(rows) * _MOST_CHARACTERS // (characters + 1))
            yield from (rows := self._cursor.execute(f"FETCH {size} FROM {name}", prepare=False).fetchall())
        self._cursor.execute(f"CLOSE {name}", prepare=False)
