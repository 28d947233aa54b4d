"""The ledger of paid calls that all subjects share, for `runtime.max_cost_per_day`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from cogg.kernel.clock import DAY
from cogg.kernel.store import locks, schema
from cogg.kernel.store.database import Database, Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Spend, table

_spend = table(Spend)
_SINCE = Sql[Spend](sa.select(_spend).where(_spend.c.at > param("since"), _spend.c.cost > 0))


class Ledger:
    """Its file is made at the first paid call. It commits before the subject's store, so a crash overcounts."""

    def __init__(self, data_dir: Path) -> None:
        self._database = Database(data_dir / "ledger.db")

    @contextmanager
    def write(self) -> Iterator[Tx]:
        path = self._database.path
        if not path.exists():
            with locks.locked(path.with_suffix(".lock")):
                if not path.exists():
                    with schema.creating(path, [Spend]):
                        pass
        with self._database.transaction(write=True) as tx:
            yield tx

    def charges(self) -> list[Spend]:
        if not self._database.path.exists():
            return []
        with self._database.transaction() as tx:
            return recent(tx)

    def close(self) -> None:
        self._database.close()


def recent(tx: Tx) -> list[Spend]:
    return tx.all(_SINCE, since=tx.now - DAY)
