"""The full-text index: which items hold which terms. All of its SQL is here, since each database has its own."""

from collections.abc import Iterable

from cogg.kernel.store.database import Tx


def create(tx: Tx) -> None:
    tx.connection.execute(
        "CREATE VIRTUAL TABLE search USING fts5(terms, content='', detail=none, columnsize=0, tokenize='ascii')"
    )


def add(tx: Tx, entries: Iterable[tuple[int, str]]) -> None:
    """Index items, each given with its terms joined by spaces."""
    tx.connection.executemany("INSERT INTO search (rowid, terms) VALUES (?, ?)", entries)


def newest(tx: Tx, term: str, limit: int) -> list[int]:
    query = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?"
    return [row[0] for row in tx.connection.execute(query, (f'"{term}"', limit))]


def clear(tx: Tx) -> None:
    tx.connection.execute("INSERT INTO search (search) VALUES ('delete-all')")
