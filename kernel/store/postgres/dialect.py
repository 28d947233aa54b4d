"""Saying the kernel's tables, statements and values to PostgreSQL so that they mean what they do on SQLite."""

import re
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from psycopg import Connection, adapt, postgres
from psycopg.abc import Buffer
from psycopg.types.numeric import Int8Dumper
from sqlalchemy.dialects.postgresql.base import PGCompiler, PGDDLCompiler, PGTypeCompiler
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.sql.compiler import DDLCompiler

from cogg.kernel.store import statements
from cogg.kernel.store.statements import Among, Compiler, Sql, param
from cogg.kernel.store.tables import Row, table

FIRST_ROWS = 64

# A text column cannot hold NUL, so it is stored as U+FFFF and 0. That character itself is followed by 1.
_ESCAPE = "\uffff"
_ESCAPED = re.compile(f"{_ESCAPE}([01]?)")


class Compiled(NamedTuple):
    whole: str
    first: str  # only its first row
    start: str  # only its first FIRST_ROWS


class _Types(PGTypeCompiler):
    def visit_integer(self, type_: Any, **options: Any) -> str:
        return "BIGINT"

    def visit_string(self, type_: Any, **options: Any) -> str:
        return 'TEXT COLLATE "C"'


class _Tables(PGDDLCompiler):
    def get_column_specification(self, column: sa.Column[Any], **options: Any) -> str:
        """Without a sequence, whose gaps `verify` would take for deleted rows."""
        return DDLCompiler.get_column_specification(self, column, **options)

    def visit_create_index(self, create: Any, *args: Any, **options: Any) -> str:
        dialects = create.element.dialect_options
        dialects["postgresql"]["where"] = dialects["sqlite"]["where"]
        return super().visit_create_index(create, *args, **options)  # type: ignore[no-any-return,no-untyped-call]


class _Statements(Compiler, PGCompiler):
    def visit_among(self, among: Among, **options: Any) -> str:
        column, listed = self.process(among.column, **options), self.process(among.listed, **options)
        kind = "BIGINT" if isinstance(among.column.type, sa.Integer) else "TEXT"
        return f"{column} = ANY (ARRAY(SELECT CAST(json_array_elements_text({listed}) AS {kind})))"

    def visit_substr_func(self, call: Any, **options: Any) -> str:
        text, *bounds = (self.process(it, **options) for it in call.clauses)
        return f"substr({text}, {', '.join(f'CAST({it} AS INTEGER)' for it in bounds)})"


class Dialect(PGDialect_psycopg):
    """Alembic runs the migrations through it too."""

    supports_statement_cache = False
    bind_typing = sa.engine.BindTyping.NONE
    ddl_compiler = _Tables
    type_compiler_cls = _Types
    _backslash_escapes = False


DIALECT = Dialect(paramstyle="pyformat")  # type: ignore[no-untyped-call]
sa.dialects.registry.register("postgresql.cogg", __name__, "Dialect")


def compiled(statement: sa.ClauseElement) -> Compiled:
    text = _Statements(DIALECT, statement).string
    if not text.startswith(("SELECT", "WITH")):
        return Compiled(text, text, text)
    return Compiled(text, *(f"SELECT * FROM ({text}) AS rows LIMIT {most}" for most in (1, FIRST_ROWS)))


@cache
def numbering(model: type[Row]) -> Sql[int] | None:
    """The INSERT that takes the next key and returns it, if the key is one number. Writers take turns."""
    key, *others = table(model).primary_key.columns
    if others or not isinstance(key.type, sa.Integer):
        return None
    following = sa.select(sa.func.coalesce(sa.func.max(key), 0) + 1).correlate(None).scalar_subquery()
    values: dict[str, Any] = {name: param(name) for name in statements.inserting(model)[1]}
    values[key.name] = sa.func.coalesce(values[key.name], following)
    return Sql(sa.insert(table(model)).values(values).returning(key))


class _TextDumper(adapt.Dumper):
    def dump(self, text: str) -> bytes:
        return text.replace(_ESCAPE, f"{_ESCAPE}1").replace("\0", f"{_ESCAPE}0").encode()


class _TextLoader(adapt.Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return _ESCAPED.sub(lambda it: "\0" if it[1] == "0" else _ESCAPE, text) if _ESCAPE in text else text


class _FlagDumper(adapt.Dumper):
    oid = postgres.types["int8"].oid

    def dump(self, flag: bool) -> bytes:
        return b"1" if flag else b"0"


class _SumLoader(adapt.Loader):
    def load(self, data: Buffer) -> float:
        text = bytes(data)
        return float(text) if b"." in text else int(text)


def adapt_values(connection: Connection[Any]) -> None:
    for kind, dumper in ((str, _TextDumper), (bool, _FlagDumper), (int, Int8Dumper)):
        connection.adapters.register_dumper(kind, dumper)
    connection.adapters.register_loader("text", _TextLoader)
    connection.adapters.register_loader("numeric", _SumLoader)
