"""The ledger of paid calls that all subjects share, for `runtime.max_cost_per_day`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from cogg.kernel.clock import DAY
from cogg.kernel.store.database import Database, Tx
from cogg.kernel.store.sqlite import SqliteDatabase
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Spend, table

if TYPE_CHECKING:
    from cogg.kernel.store.postgres.server import Server

_spend = table(Spend)
_SINCE = Sql[Spend](sa.select(_spend).where(_spend.c.at > param("since"), _spend.c.cost > 0).order_by(_spend.c.at))


class Ledger:
    """It is made at the first paid call. It commits before the subject's store, so a crash overcounts."""

    def __init__(self, data_dir: Path, server: "Server | None" = None) -> None:
        self._database: Database = server.database() if server else SqliteDatabase(data_dir / "ledger.db")

    @contextmanager
    def write(self) -> Iterator[Tx]:
        if not self._database.exists():
            with self._database.locked("ledger"):
                if not self._database.exists():
                    with self._database.creating([Spend]):
                        pass
        with self._database.transaction(write=True) as tx:
            yield tx

    def charges(self) -> list[Spend]:
        if not self._database.exists():
            return []
        with self._database.transaction() as tx:
            return recent(tx)

    def close(self) -> None:
        self._database.close()


def recent(tx: Tx) -> list[Spend]:
    return tx.all(_SINCE, since=tx.now - DAY)
