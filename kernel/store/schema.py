"""Creating a database, and bringing one up to this release's format."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy.schema import CreateIndex, CreateTable

from cogg.kernel.failures import FailureClass, StoreError
from cogg.kernel.store import files
from cogg.kernel.store.database import Database, Tx
from cogg.kernel.store.statements import DIALECT
from cogg.kernel.store.tables import Row, table

REVISION = "0001"


@contextmanager
def creating(path: Path, models: Iterable[type[Row]]) -> Iterator[Tx]:
    """Make a database with these tables. It appears at `path` complete with what the block wrote, or not at all.

    The caller holds a lock that keeps other creators out.
    """
    draft = path.with_suffix(".new")
    for leftover in path.parent.glob(f"{draft.name}*"):
        leftover.unlink()
    draft.touch(mode=0o600)
    with closing(Database(draft)) as database:
        with database.transaction(write=True) as tx:
            create_tables(tx, models)
            tx.connection.execute("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
            tx.connection.execute("INSERT INTO alembic_version VALUES (?)", (REVISION,))
            yield tx
        with database.connection() as connection:
            connection.execute("PRAGMA journal_mode=WAL")
    files.publish(draft, path)


def create_tables(tx: Tx, models: Iterable[type[Row]]) -> None:
    for model in models:
        tx.connection.execute(str(CreateTable(table(model)).compile(dialect=DIALECT)))
        for index in table(model).indexes:
            tx.connection.execute(str(CreateIndex(index).compile(dialect=DIALECT)))


def is_behind(database: Database) -> bool:
    """Whether a store needs `upgrade`. One that a newer cogg wrote is refused."""
    with database.connection() as connection:
        revision: str = max((row[0] for row in connection.execute("SELECT * FROM alembic_version")), default="")
    if revision > REVISION:
        raise StoreError(
            FailureClass.INCOMPATIBLE_SCHEMA,
            "STORE_TOO_NEW",
            f"{database.path} is in format {revision}, and this cogg reads up to {REVISION}.",
            action="Upgrade cogg.",
        )
    return revision < REVISION


def upgrade(path: Path) -> None:
    """Run the migrations in one transaction. The caller is the store's only user."""
    import sqlalchemy as sa
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", "cogg.kernel.store:migrations")
    url = sa.URL.create("sqlite", database=str(path))
    with sa.create_engine(url, poolclass=sa.NullPool, connect_args={"isolation_level": None}).begin() as connection:
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        settings.attributes["connection"] = connection
        command.upgrade(settings, "head")
