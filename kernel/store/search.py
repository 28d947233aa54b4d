"""The search index. All of its SQL is here, since each database has its own.

Every table follows from the payloads, and so counts as content: `search` holds terms, `search_speaker` the terms of
names, and `search_gist` and `search_detail` hold vectors. An item is in the index while it has a row in `search_item`.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cogg.kernel.store.database import Tx

# Added to a note's id, so that notes come before every turn in a term's postings however few of those are read.
NOTES = 2**40

_SCHEMA = (
    "CREATE VIRTUAL TABLE search USING fts5(terms, content='', detail=none, columnsize=0, tokenize='ascii')",
    # A look-up scans one page of each segment, so both are kept small.
    "INSERT INTO search (search, rank) VALUES ('automerge', 2), ('crisismerge', 3), ('pgsz', 500)",
    "CREATE TABLE search_item (item INTEGER PRIMARY KEY, size INTEGER NOT NULL, cues INTEGER NOT NULL)",
    "CREATE TABLE search_speaker (term TEXT, speaker INTEGER, PRIMARY KEY (term, speaker)) WITHOUT ROWID",
    "CREATE TABLE search_gist (item INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
    "CREATE TABLE search_detail (item INTEGER PRIMARY KEY, vectors BLOB NOT NULL)",
)
_LISTED = "(SELECT value FROM json_each(?))"


class Indexed(NamedTuple):
    posting: int  # the item's id, plus NOTES for a note
    terms: str  # joined by spaces
    size: int
    cues: int


Facts = tuple[int, str, int, int | None, int, int]  # an item's id, kind, time, speaker, size and cues


def create(tx: Tx) -> None:
    for statement in _SCHEMA:
        tx.connection.execute(statement)


def add(tx: Tx, new: Sequence[Indexed]) -> None:
    tx.connection.executemany("INSERT INTO search (rowid, terms) VALUES (?, ?)", [row[:2] for row in new])
    rows = [(row.posting % NOTES, row.size, row.cues) for row in new]
    tx.connection.executemany("INSERT INTO search_item VALUES (?, ?, ?)", rows)


def remove(tx: Tx, old: Indexed) -> None:
    """Take an item out of every result. Its terms stay in the file until their segments are merged."""
    item = (old.posting % NOTES,)
    if tx.connection.execute("DELETE FROM search_item WHERE item = ?", item).rowcount:
        tx.connection.execute("INSERT INTO search (search, rowid, terms) VALUES ('delete', ?, ?)", old[:2])
        tx.connection.execute("DELETE FROM search_gist WHERE item = ?", item)
        tx.connection.execute("DELETE FROM search_detail WHERE item = ?", item)


def clear(tx: Tx) -> None:
    """Drop everything but the vectors, which take long to make again."""
    tx.connection.execute("INSERT INTO search (search) VALUES ('delete-all')")
    tx.connection.execute("DELETE FROM search_item")
    tx.connection.execute("DELETE FROM search_speaker")


def drop_stray_vectors(tx: Tx) -> None:
    for name in ("search_gist", "search_detail"):
        tx.connection.execute(f"DELETE FROM {name} WHERE item NOT IN (SELECT item FROM search_item)")


def postings(tx: Tx, terms: Sequence[str], limit: int) -> list[list[int]]:
    """For each term, the notes and then the turns that hold it, newest first."""
    rows = tx.connection.execute(
        "SELECT (SELECT json_group_array(rowid) FROM"
        " (SELECT rowid FROM search WHERE search MATCH value ORDER BY rowid DESC LIMIT ?)) FROM json_each(?)",
        (limit, json.dumps([*map(_quoted, terms)], ensure_ascii=False)),
    )
    found: list[list[int]] = json.loads(f"[{','.join([row[0] for row in rows])}]")
    return found


def between(tx: Tx, term: str, first: int, last: int, limit: int, *, beside: Sequence[str] = ()) -> list[int]:
    """The newest postings of a term within a range: only those that also hold one of `beside`, if that is given."""
    match = f"{_quoted(term)} AND ({' OR '.join(map(_quoted, beside))})" if beside else _quoted(term)
    query = "SELECT rowid FROM search WHERE search MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid DESC LIMIT ?"
    return [row[0] for row in tx.connection.execute(query, (match, first, last, limit))]


def facts(tx: Tx, items: Iterable[int]) -> dict[int, Facts]:
    query = """SELECT item.id, kind, at, speaker, size, cues FROM json_each(?)
        CROSS JOIN search_item ON search_item.item = value CROSS JOIN item ON item.id = value"""
    return {row[0]: row for row in tx.connection.execute(query, (json.dumps([*items]),))}


def dated(tx: Tx, start: int, end: int, limit: int) -> list[int]:
    """The latest items from `start` until just before `end`."""
    query = "SELECT id FROM item WHERE at >= ? AND at < ? ORDER BY at DESC LIMIT ?"
    return [row[0] for row in tx.connection.execute(query, (start, end, limit))]


def earliest(tx: Tx, start: int) -> int:
    row = tx.connection.execute("SELECT id FROM item WHERE at >= ? ORDER BY at LIMIT 1", (start,)).fetchone()
    return int(row[0]) if row else 0


def add_speaker(tx: Tx, speaker: int, terms: Iterable[str]) -> None:
    tx.connection.executemany("INSERT OR IGNORE INTO search_speaker VALUES (?, ?)", [(it, speaker) for it in terms])


def speakers(tx: Tx, terms: Sequence[str]) -> list[tuple[str, int]]:
    """Each of the terms that is part of a speaker's name, with that speaker."""
    query = "SELECT term, speaker FROM json_each(?) CROSS JOIN search_speaker ON term = value LIMIT 256"
    return tx.connection.execute(query, (json.dumps(terms, ensure_ascii=False),)).fetchall()


def spoken_by(tx: Tx, who: Iterable[int], after: int, limit: int) -> list[int]:
    query = f"SELECT id FROM item WHERE speaker IN {_LISTED} AND id > ? ORDER BY id DESC LIMIT ?"
    return [row[0] for row in tx.connection.execute(query, (json.dumps([*who]), after, limit))]


def mismatches(tx: Tx) -> int:
    """How many items are missing from the index, or are in it although their text is erased or outdated."""
    query = """SELECT count(*) FROM item LEFT JOIN payload ON payload.id = item.text
        LEFT JOIN note ON note.item = item.id LEFT JOIN search_item ON search_item.item = item.id
        WHERE (salt IS NOT NULL AND coalesce(current AND NOT closed, 1)) != (size IS NOT NULL)"""
    return int(tx.connection.execute(query).fetchone()[0])


def without_vectors(tx: Tx, before: int, limit: int) -> list[int]:
    query = """SELECT item FROM search_item WHERE item < ? AND item NOT IN (SELECT item FROM search_gist)
        ORDER BY item DESC LIMIT ?"""
    return [row[0] for row in tx.connection.execute(query, (before, limit))]


def count_without_vectors(tx: Tx) -> int:
    query = "SELECT (SELECT count(*) FROM search_item) - (SELECT count(*) FROM search_gist)"
    return int(tx.connection.execute(query).fetchone()[0])


def add_vectors(tx: Tx, vectors: Iterable[tuple[int, bytes, bytes]]) -> None:
    """An item that has left the index since its text was read gets none."""
    for item, gist, detail in vectors:
        for name, blob in (("search_gist", gist), ("search_detail", detail)):
            query = f"INSERT OR IGNORE INTO {name} SELECT item, ? FROM search_item WHERE item = ?"
            tx.connection.execute(query, (blob, item))


def gists(tx: Tx) -> Iterator[list[tuple[int, bytes]]]:
    cursor = tx.connection.execute("SELECT item, vector FROM search_gist")
    while rows := cursor.fetchmany(4096):
        yield rows


def details(tx: Tx, items: Iterable[int]) -> dict[int, bytes]:
    query = f"SELECT item, vectors FROM search_detail WHERE item IN {_LISTED}"
    return dict(tx.connection.execute(query, (json.dumps([*items]),)))


def _quoted(term: str) -> str:
    """As a string, which is never read as syntax."""
    return '"' + term.replace('"', '""') + '"'
