"""The search index. All of its SQL is here, since each database has its own.

Every table follows from the payloads, and so counts as content: `search` holds terms, `search_speaker` the terms of
names, and `search_gist` and `search_detail` hold vectors. An item is in the index while it has a row in `search_item`.
`search` is FTS5 on SQLite and a B-tree on PostgreSQL. Both only list postings, so the two rank alike.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql

# Added to a note's id, so that notes come before every turn in a term's postings however few of those are read.
NOTES = 2**40

_NOTHING = "SELECT 1"
_SCHEMA = (
    Sql[None](
        "CREATE VIRTUAL TABLE search USING fts5(terms, content='', detail=none, columnsize=0, tokenize='ascii')",
        postgres='CREATE TABLE search (term TEXT COLLATE "C", posting BIGINT, PRIMARY KEY (term, posting))',
    ),
    # A look-up scans one page of each segment, so both are kept small.
    Sql[None](
        "INSERT INTO search (search, rank) VALUES ('automerge', 2), ('crisismerge', 3), ('pgsz', 500)",
        postgres=_NOTHING,
    ),
    Sql[None]("CREATE TABLE search_item (item INTEGER PRIMARY KEY, size INTEGER NOT NULL, cues INTEGER NOT NULL)"),
    Sql[None](
        "CREATE TABLE search_speaker (term TEXT, speaker INTEGER, PRIMARY KEY (term, speaker)) WITHOUT ROWID",
        postgres='CREATE TABLE search_speaker (term TEXT COLLATE "C", speaker BIGINT, PRIMARY KEY (term, speaker))',
    ),
    *(
        Sql[None](text, postgres=text.replace("BLOB", "BYTEA"))
        for text in (
            "CREATE TABLE search_gist (item INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
            "CREATE TABLE search_detail (item INTEGER PRIMARY KEY, vectors BLOB NOT NULL)",
        )
    ),
)


def _listing(text: str, postgres: str | None = None) -> Sql[Any]:
    """`LISTED` stands for being among the ids in the parameter `ids`."""
    ids = "= ANY (ARRAY(SELECT CAST(json_array_elements_text(:ids) AS BIGINT)))"
    return Sql(
        text.replace("LISTED", "IN (SELECT value FROM json_each(:ids))"),
        postgres=(postgres or text).replace("LISTED", ids),
    )


_ADD_TERMS = Sql[None](
    "INSERT INTO search (rowid, terms) VALUES (:posting, :terms)",
    postgres="INSERT INTO search SELECT unnest(string_to_array(:terms, ' ')), :posting ON CONFLICT DO NOTHING",
)
_REMOVE_TERMS = Sql[None](
    "INSERT INTO search (search, rowid, terms) VALUES ('delete', :posting, :terms)",
    postgres="DELETE FROM search WHERE term = ANY (string_to_array(:terms, ' ')) AND posting = :posting",
)
_CLEAR_TERMS = Sql[None]("INSERT INTO search (search) VALUES ('delete-all')", postgres="DELETE FROM search")
_MERGE_TERMS = Sql[None]("INSERT INTO search (search) VALUES ('optimize')", postgres=_NOTHING)
_POSTINGS = Sql[Any](
    """SELECT (SELECT json_group_array(rowid) FROM (SELECT rowid FROM search WHERE search MATCH value
    ORDER BY rowid DESC LIMIT :most)) FROM json_each(:quoted)""",
    postgres="""SELECT CAST(array_to_json(ARRAY(SELECT posting FROM search WHERE term = btrim(value, '"')
    ORDER BY posting DESC LIMIT :most)) AS TEXT) FROM json_array_elements_text(:quoted)""",
)
_BETWEEN = Sql[Any](
    "SELECT rowid FROM search WHERE search MATCH :match AND rowid BETWEEN :first AND :last"
    " ORDER BY rowid DESC LIMIT :most",
    postgres="""SELECT posting FROM search WHERE term = :term AND posting BETWEEN :first AND :last
    AND (:beside = '' OR (SELECT true FROM search other WHERE other.term = ANY (string_to_array(:beside, ' '))
    AND other.posting = search.posting LIMIT 1)) ORDER BY posting DESC LIMIT :most""",
)
_ADD_ITEM = Sql[None]("INSERT INTO search_item VALUES (:item, :size, :cues)")
_REMOVE_ITEM = Sql[None]("DELETE FROM search_item WHERE item = :item")
_FACTS = _listing(
    """SELECT item.id, kind, at, speaker, size, cues FROM json_each(:ids)
    CROSS JOIN search_item ON search_item.item = value CROSS JOIN item ON item.id = value""",
    "SELECT id, kind, at, speaker, size, cues FROM search_item JOIN item ON id = search_item.item WHERE id LISTED",
)
_DATED = Sql[Any]("SELECT id FROM item WHERE at >= :first AND at < :after ORDER BY at DESC, id DESC LIMIT :most")
_EARLIEST = Sql[int]("SELECT id FROM item WHERE at >= :first ORDER BY at, id LIMIT 1")
_ADD_SPEAKER = Sql[None]("INSERT INTO search_speaker VALUES (:term, :speaker) ON CONFLICT DO NOTHING")
_SPEAKERS = Sql[Any](
    "SELECT term, speaker FROM json_each(:terms) CROSS JOIN search_speaker ON term = value LIMIT 256",
    postgres="""SELECT term, speaker FROM json_array_elements_text(:terms) WITH ORDINALITY
    JOIN search_speaker ON term = value ORDER BY ordinality, speaker LIMIT 256""",
)
_SPOKEN_BY = _listing("SELECT id FROM item WHERE speaker LISTED AND id > :after ORDER BY id DESC LIMIT :most")
_MISMATCHES = Sql[int](
    """SELECT count(*) FROM item LEFT JOIN payload ON payload.id = item.text
    LEFT JOIN note ON note.item = item.id LEFT JOIN search_item ON search_item.item = item.id
    WHERE (salt IS NOT NULL AND coalesce(current = 1 AND closed = 0, true)) != (size IS NOT NULL)"""
)
_WITHOUT_VECTORS = Sql[Any](
    """SELECT item FROM search_item WHERE item < :before
    AND NOT EXISTS (SELECT 1 FROM search_gist WHERE search_gist.item = search_item.item)
    ORDER BY item DESC LIMIT :most"""
)
_COUNT_WITHOUT_VECTORS = Sql[int]("SELECT (SELECT count(*) FROM search_item) - (SELECT count(*) FROM search_gist)")
_VECTORS = ("search_gist", "search_detail")
_ADD_VECTORS = [
    Sql[None](f"INSERT INTO {name} SELECT item, :blob FROM search_item WHERE item = :item ON CONFLICT DO NOTHING")
    for name in _VECTORS
]
_REMOVE_VECTORS = [Sql[None](f"DELETE FROM {name} WHERE item = :item") for name in _VECTORS]
_GISTS = Sql[Any]("SELECT item, vector FROM search_gist WHERE item > :after ORDER BY item LIMIT 4096")
_DETAILS = _listing("SELECT item, vectors FROM search_detail WHERE item LISTED ORDER BY item")


class Indexed(NamedTuple):
    posting: int  # the item's id, plus NOTES for a note
    terms: str  # joined by spaces
    size: int
    cues: int


Facts = tuple[int, str, int, int | None, int, int]  # an item's id, kind, time, speaker, size and cues


def create(tx: Tx) -> None:
    for statement in _SCHEMA:
        tx.run(statement)


def add(tx: Tx, new: Sequence[Indexed]) -> None:
    rows = [{"posting": at, "terms": terms, "item": at % NOTES, "size": n, "cues": cues} for at, terms, n, cues in new]
    tx.run_many(_ADD_TERMS, rows)
    tx.run_many(_ADD_ITEM, rows)


def remove(tx: Tx, old: Indexed) -> None:
    """Take an item out of every result. Its terms stay in the files until `purge` and a compaction."""
    item = old.posting % NOTES
    if tx.run(_REMOVE_ITEM, item=item):
        tx.run(_REMOVE_TERMS, posting=old.posting, terms=old.terms)
        for statement in _REMOVE_VECTORS:
            tx.run(statement, item=item)


def clear(tx: Tx) -> None:
    """Drop everything but the vectors, which take long to make again."""
    for statement in (_CLEAR_TERMS, Sql[None]("DELETE FROM search_item"), Sql[None]("DELETE FROM search_speaker")):
        tx.run(statement)


def purge(tx: Tx) -> None:
    """Let go of what followed from erased text. FTS5 keeps a deleted term until its segments are all merged."""
    tx.run(Sql("DELETE FROM search_speaker WHERE speaker IN (SELECT id FROM payload WHERE salt IS NULL)"))
    drop_stray_vectors(tx)
    tx.run(_MERGE_TERMS)


def drop_stray_vectors(tx: Tx) -> None:
    for name in _VECTORS:
        tx.run(Sql(f"DELETE FROM {name} WHERE NOT EXISTS (SELECT 1 FROM search_item WHERE item = {name}.item)"))


def postings(tx: Tx, terms: Sequence[str], limit: int) -> list[list[int]]:
    """For each term, the notes and then the turns that hold it, newest first."""
    rows = tx.tuples(_POSTINGS, most=limit, quoted=json.dumps([*map(_quoted, terms)], ensure_ascii=False))
    found: list[list[int]] = json.loads(f"[{','.join([row[0] for row in rows])}]")
    return found


def between(tx: Tx, term: str, first: int, last: int, limit: int, *, beside: Sequence[str] = ()) -> list[int]:
    """The newest postings of a term within a range: only those that also hold one of `beside`, if that is given."""
    match = f"{_quoted(term)} AND ({' OR '.join(map(_quoted, beside))})" if beside else _quoted(term)
    rows = tx.tuples(_BETWEEN, match=match, term=term, beside=" ".join(beside), first=first, last=last, most=limit)
    return [row[0] for row in rows]


def facts(tx: Tx, items: Iterable[int]) -> dict[int, Facts]:
    return {row[0]: row for row in tx.tuples(_FACTS, ids=json.dumps([*items]))}


def dated(tx: Tx, start: int, end: int, limit: int) -> list[int]:
    """The latest items from `start` until just before `end`."""
    return [row[0] for row in tx.tuples(_DATED, first=start, after=end, most=limit)]


def earliest(tx: Tx, start: int) -> int:
    return int(tx.scalar(_EARLIEST, first=start) or 0)


def add_speaker(tx: Tx, speaker: int, terms: Iterable[str]) -> None:
    tx.run_many(_ADD_SPEAKER, [{"term": term, "speaker": speaker} for term in terms])


def speakers(tx: Tx, terms: Sequence[str]) -> list[tuple[str, int]]:
    """Each of the terms that is part of a speaker's name, with that speaker."""
    return tx.tuples(_SPEAKERS, terms=json.dumps(terms, ensure_ascii=False))


def spoken_by(tx: Tx, who: Iterable[int], after: int, limit: int) -> list[int]:
    return [row[0] for row in tx.tuples(_SPOKEN_BY, ids=json.dumps([*who]), after=after, most=limit)]


def mismatches(tx: Tx) -> int:
    """How many items are missing from the index, or are in it although their text is erased or outdated."""
    return int(tx.scalar(_MISMATCHES))


def without_vectors(tx: Tx, before: int, limit: int) -> list[int]:
    return [row[0] for row in tx.tuples(_WITHOUT_VECTORS, before=before, most=limit)]


def count_without_vectors(tx: Tx) -> int:
    return int(tx.scalar(_COUNT_WITHOUT_VECTORS))


def add_vectors(tx: Tx, vectors: Iterable[tuple[int, bytes, bytes]]) -> None:
    """An item that has left the index since its text was read gets none."""
    for item, *blobs in vectors:
        for statement, blob in zip(_ADD_VECTORS, blobs, strict=True):
            tx.run(statement, item=item, blob=blob)


def gists(tx: Tx) -> Iterator[list[tuple[int, bytes]]]:
    after = 0
    while rows := tx.tuples(_GISTS, after=after):
        yield rows
        after = rows[-1][0]


def details(tx: Tx, items: Iterable[int]) -> dict[int, bytes]:
    return dict(tx.tuples(_DETAILS, ids=json.dumps([*items])))


def _quoted(term: str) -> str:
    """As a string, which is never read as syntax."""
    return '"' + term.replace('"', '""') + '"'
