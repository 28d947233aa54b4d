"""Making SQLite let go of text that no row holds any more."""

import time

from cogg.kernel.store import search
from cogg.kernel.store.database import BUSY_SECONDS, Database, Tx


def purge_index(tx: Tx) -> None:
    """A deleted term stays in the index's segments until they are all merged."""
    tx.connection.execute("DELETE FROM search_speaker WHERE speaker IN (SELECT id FROM payload WHERE salt IS NULL)")
    search.drop_stray_vectors(tx)
    tx.connection.execute("INSERT INTO search (search) VALUES ('optimize')")


def compact(database: Database, patience: float) -> bool:
    """Rewrite the file with only what its rows hold, and empty the WAL. False if a reader outlasted our patience."""
    with database.connection() as connection:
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
