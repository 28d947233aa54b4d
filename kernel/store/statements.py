"""Core statements, compiled once and run on the driver's own cursor, which costs a tenth of going through an engine."""

from collections import namedtuple
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar, cast

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite.base import SQLiteCompiler, SQLiteDialect

from cogg.kernel.store.tables import Row, table

T_co = TypeVar("T_co", covariant=True)

DIALECT = SQLiteDialect(paramstyle="named")


class _Compiler(SQLiteCompiler):
    def visit_bindparam(self, bindparam: sa.BindParameter[Any], *args: Any, **options: Any) -> Any:
        # Constants go into the SQL itself, or the planner could not use a partial index.
        options["literal_binds"] = not bindparam.required
        return super().visit_bindparam(bindparam, *args, **options)  # type: ignore[no-untyped-call]


class Sql(Generic[T_co]):
    """A statement whose rows are read-only tuples with the attributes of `T_co`."""

    def __init__(self, statement: sa.ClauseElement) -> None:
        self._statement = statement
        self._row: Callable[[Sequence[Any]], T_co] | None = None

    @cached_property
    def text(self) -> str:
        return _Compiler(DIALECT, self._statement).string

    def row_maker(self, description: Sequence[Sequence[Any]]) -> Callable[[Sequence[Any]], T_co]:
        if self._row is None:
            self._row = cast(Any, _row_type(tuple(column[0] for column in description)))._make
        return self._row


@cache
def _row_type(names: tuple[str, ...]) -> type:
    return namedtuple("Row", names, rename=True)


def param(name: str) -> sa.BindParameter[Any]:
    return sa.bindparam(name)


def among(column: sa.ColumnElement[Any], name: str) -> sa.ColumnElement[bool]:
    """`column IN` the list that the parameter holds as JSON, so that one statement serves every length."""
    return column.in_(sa.select(sa.column("value")).select_from(sa.func.json_each(param(name))))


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
