"""A store's format: marking a new one, and bringing an old one up to this release's."""

import sqlalchemy as sa

from cogg.kernel.failures import FailureClass, StoreError
from cogg.kernel.store.database import Database, Tx
from cogg.kernel.store.statements import Sql

REVISION = "0001"
MIGRATIONS = "cogg.kernel.store:migrations"


def stamp(tx: Tx) -> None:
    tx.run(Sql("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
    tx.run(Sql("INSERT INTO alembic_version VALUES (:revision)"), revision=REVISION)


def is_behind(database: Database) -> bool:
    """Whether a store needs `upgrade`. One that a newer cogg wrote is refused."""
    with database.transaction() as tx:
        revision: str = tx.scalar(Sql("SELECT max(version_num) FROM alembic_version")) or ""
    if revision > REVISION:
        raise StoreError(
            FailureClass.INCOMPATIBLE_SCHEMA,
            "STORE_TOO_NEW",
            f"{database.where} is in format {revision}, and this cogg reads up to {REVISION}.",
            action="Upgrade cogg.",
        )
    return revision < REVISION


def in_use(database: Database) -> StoreError:
    message = f"{database.where} needs an upgrade, but another cogg process has it open."
    return StoreError(FailureClass.CONFLICT, "STORE_IN_USE", message, action="Stop that process, then try again.")


def upgrade(connection: sa.Connection) -> None:
    """Run the migrations in the connection's transaction. The caller is the store's only user."""
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", MIGRATIONS)
    settings.attributes["connection"] = connection
    command.upgrade(settings, "head")
