"""Importing turns from elsewhere, as signed records that move neither `tick` nor `head`."""

import json
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from cogg.kernel import clock
from cogg.kernel.chain.records import Entry, Turn
from cogg.kernel.core import Core
from cogg.kernel.erasure import tombstones
from cogg.kernel.memory import index, passages
from cogg.kernel.seam.present import ItemKind
from cogg.kernel.store import payloads, search
from cogg.kernel.store.database import Tx
from cogg.kernel.store.search import Indexed
from cogg.kernel.store.statements import Sql, among
from cogg.kernel.store.tables import Item, Payload, table
from cogg.kernel.values import Frozen

_BATCH_TURNS, _BATCH_CHARACTERS = 500, 250_000
_SAME_TIME = 27 * clock.HOUR  # the same clock time in any two zones

_item, _source, _text, _speaker = table(Item), *(table(Payload).alias() for _ in range(3))
_KNOWN = Sql[Any](
    sa.select(_source.c.text, _item.c.at, sa.case((_item.c.speaker.is_(None), ""), else_=_speaker.c.text), _text.c.text)
    .select_from(
        _source.join(_item, _item.c.source == _source.c.id)
        .join(_text, _text.c.id == _item.c.text)
        .outerjoin(_speaker, _speaker.c.id == _item.c.speaker)
    )
    .where(among(_source.c.tag, "tags"), _item.c.start == 0)
)


class Said(NamedTuple):
    """A checked row."""

    id: str
    at: int
    speaker: str | None
    text: str


class Imported(Frozen):
    imported: int = 0
    skipped: int = 0  # here already, or forgotten
    empty: int = 0  # rows without text
    reused_ids: int = 0  # imported, although another turn has the same id


class _Stored(NamedTuple):
    """What has been erased is None, and stands for anything."""

    at: int
    speaker: str | None
    text: str | None


class _Prepared(NamedTuple):
    said: Said
    passages: tuple[tuple[int, int], ...]
    indexed: list[Indexed]


def run(core: Core, rows: Iterable[Said]) -> Imported:
    """Each batch is one transaction. Reading and analysing the next leaves the store free for a running subject."""
    counts: Counter[str] = Counter()
    for batch in _batches(rows, counts):
        with core.write() as tx:
            if new := list(_unknown(tx, batch, counts)):
                core.append(tx, _store(tx, new))
    return Imported(**counts)


def _batches(rows: Iterable[Said], counts: Counter[str]) -> Iterator[list[_Prepared]]:
    batch, size = [], 0
    for said in rows:
        if not said.text.strip():
            counts["empty"] += 1
            continue
        spans = passages.split(said.text)
        texts = [said.text[start : start + length] for start, length in spans] or [said.text]
        batch.append(_Prepared(said, spans, [index.analyse(text) for text in texts]))
        size += len(said.text)
        if len(batch) == _BATCH_TURNS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _unknown(tx: Tx, batch: list[_Prepared], counts: Counter[str]) -> Iterator[_Prepared]:
    """An id alone does not make two turns the same, since two files may both count from 1."""
    known: dict[str, list[_Stored]] = defaultdict(list)
    for source, *rest in tx.each(_KNOWN, tags=json.dumps([payloads.tag(row.said.id) for row in batch])):
        known[source].append(_Stored(*rest))
    for row in batch:
        said, namesakes = row.said, known[row.said.id]
        if tombstones.is_buried(tx, said.id) or any(_is_same(stored, said) for stored in namesakes):
            counts["skipped"] += 1
            continue
        counts["imported"] += 1
        counts["reused_ids"] += bool(namesakes)
        namesakes.append(_Stored(said.at, said.speaker or "", said.text))
        yield row


def _is_same(stored: _Stored, said: Said) -> bool:
    if abs(stored.at - said.at) >= _SAME_TIME:
        return False
    pairs = ((stored.speaker, said.speaker or ""), (stored.text, said.text))
    return all(old in (None, new) or _plain(old or "") == _plain(new) for old, new in pairs)


def _plain(text: str) -> list[str]:
    """What stays the same when another program saves the file."""
    return unicodedata.normalize("NFC", text).split()


def _store(tx: Tx, new: list[_Prepared]) -> Entry:
    speakers = {name: payloads.intern(tx, name) for name in dict.fromkeys(row.said.speaker for row in new) if name}
    for name, speaker in speakers.items():
        index.add_speaker(tx, speaker, name)
    entry, item, indexed = Entry(), tx.state.items + 1, []
    for said, spans, analysed in new:
        turn = Turn(
            item=item,
            kind=ItemKind.IMPORTED,
            at=said.at,
            text=payloads.put(tx, said.text),
            passages=spans,
            speaker=speakers.get(said.speaker or ""),
            source=payloads.intern(tx, said.id),
        )
        entry.turns.append(turn)
        indexed += [Indexed(posting, *row[1:]) for posting, row in enumerate(analysed, item)]
        item += len(analysed)
    search.add(tx, indexed)
    return entry
