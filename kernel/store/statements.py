"""Core statements, compiled once and run on the driver's own cursor, which costs a tenth of going through an engine."""

from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite.base import SQLiteCompiler, SQLiteDialect
from sqlalchemy.schema import CreateIndex, CreateTable
from sqlalchemy.sql.compiler import SQLCompiler

from cogg.kernel.store.tables import Row, table

if TYPE_CHECKING:
    from cogg.kernel.store.postgres.dialect import Compiled

T_co = TypeVar("T_co", covariant=True)

DIALECT = SQLiteDialect(paramstyle="named")


class Among(sa.ColumnElement[bool]):
    """`column IN` the list that a parameter holds as JSON, so that one statement serves every length."""

    __visit_name__ = "among"
    inherit_cache = False

    def __init__(self, column: sa.ColumnElement[Any], name: str) -> None:
        self.column, self.listed = column, param(name)


class Compiler(SQLCompiler):
    """What both databases' compilers do."""

    def visit_bindparam(self, bindparam: sa.BindParameter[Any], *args: Any, **options: Any) -> Any:
        # Constants go into the SQL itself, or the planner could not use a partial index.
        options["literal_binds"] = not bindparam.required
        return super().visit_bindparam(bindparam, *args, **options)  # type: ignore[no-untyped-call]


class _SqliteCompiler(Compiler, SQLiteCompiler):
    def visit_among(self, among: Among, **options: Any) -> str:
        column, listed = self.process(among.column, **options), self.process(among.listed, **options)
        return f"{column} IN (SELECT value FROM json_each({listed}))"


class Sql(Generic[T_co]):
    """A statement whose rows are read-only tuples with the attributes of `T_co`.

    It is a Core statement, or text with `:name` parameters. `postgres` takes its place there, where they must differ.
    """

    def __init__(self, statement: sa.ClauseElement | str, *, postgres: str | None = None) -> None:
        self._statement = statement
        self._postgres = postgres
        self.row: Callable[[Sequence[Any]], T_co] | None = None

    @cached_property
    def text(self) -> str:
        statement = self._statement
        return statement if isinstance(statement, str) else _SqliteCompiler(DIALECT, statement).string

    @cached_property
    def postgres(self) -> "Compiled":
        from cogg.kernel.store.postgres import dialect

        statement = self._postgres or self._statement
        return dialect.compiled(sa.text(statement) if isinstance(statement, str) else statement)

    def row_maker(self, description: Sequence[Sequence[Any]]) -> Callable[[Sequence[Any]], T_co]:
        if self.row is None:
            self.row = cast(Any, _row_type(tuple(column[0] for column in description)))._make
        return self.row


@cache
def _row_type(names: tuple[str, ...]) -> type:
    return namedtuple("Row", names, rename=True)


def param(name: str) -> sa.BindParameter[Any]:
    return sa.bindparam(name)


def among(column: sa.ColumnElement[Any], name: str) -> sa.ColumnElement[bool]:
    return Among(column, name)


def creating(models: Iterable[type[Row]], dialect: sa.Dialect) -> Iterator[str]:
    for made in map(table, models):
        yield str(CreateTable(made).compile(dialect=dialect))
        yield from (str(CreateIndex(index).compile(dialect=dialect)) for index in made.indexes)


@cache
def inserting(model: type[Row]) -> tuple[Sql[None], dict[str, object]]:
    """The INSERT of a whole row, and the values of the columns that may be left out."""
    defaults = {name: None if field.is_required() else field.default for name, field in model.model_fields.items()}
    return Sql(sa.insert(table(model)).values({name: param(name) for name in defaults})), defaults


@cache
def getting(model: type[Row]) -> Sql[Any]:
    return Sql(sa.select(table(model)).where(_by_key(model)))


@cache
def updating(model: type[Row], names: tuple[str, ...]) -> Sql[None]:
    return Sql(sa.update(table(model)).where(_by_key(model)).values({name: param(name) for name in names}))


@cache
def deleting(model: type[Row]) -> Sql[None]:
    return Sql(sa.delete(table(model)).where(_by_key(model)))


def _by_key(model: type[Row]) -> sa.ColumnElement[bool]:
    return table(model).primary_key.columns[0] == param("primary_key")
