"""Reading turns and notes as the items that a present shows."""

import json
from collections.abc import Iterable, Sequence, Set
from datetime import UTC, tzinfo
from typing import Any

import sqlalchemy as sa

from cogg.kernel import clock
from cogg.kernel.seam.present import Item, ItemKind
from cogg.kernel.seam.proposal import NoteType
from cogg.kernel.store import payloads, tables
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, among, param
from cogg.kernel.store.tables import Note, Payload, table

_item, _note, _payload = table(tables.Item), table(Note), table(Payload)


def _text_of(column: sa.ColumnElement[Any]) -> sa.ScalarSelect[Any]:
    named = _payload.alias()
    return sa.select(named.c.text).where(named.c.id == column).scalar_subquery()


_SPAN = sa.case(
    (_item.c.length.is_(None), _payload.c.text),
    else_=sa.func.substr(_payload.c.text, _item.c.start + 1, _item.c.length),
)
_COLUMNS = (
    *(_item.c.id, _item.c.kind, _SPAN, _item.c.at, _text_of(_item.c.speaker), _text_of(_item.c.source)),
    *(_item.c.length, _text_of(_note.c.key), _note.c.type, _note.c.version, _note.c.pinned, _note.c.closed),
    *(_note.c.inferred, _note.c.due, _note.c.current),
)
_ITEMS = (
    sa.select(*_COLUMNS)
    .select_from(_item.join(_payload, _payload.c.id == _item.c.text).outerjoin(_note, _note.c.item == _item.c.id))
    .where(_payload.c.salt.is_not(None))
)
_TURNS = _ITEMS.where(_item.c.kind != ItemKind.NOTE.value, _item.c.start == 0, _item.c.id > param("after"))
# `substr` reads a long text again for each of its passages, so here they come without it.
_WHOLE = sa.case((_item.c.length.is_(None), _payload.c.text))
_BY_ID = Sql[Any](
    _ITEMS.with_only_columns(*(_WHOLE if it is _SPAN else it for it in _COLUMNS), _item.c.text, _item.c.start).where(
        among(_item.c.id, "ids")
    )
)
_NEWEST_TURNS = Sql[Any](_TURNS.order_by(_item.c.id.desc()).limit(param("limit")))
_OLDEST_OWN_TURNS = Sql[Any](
    _TURNS.where(_item.c.kind != ItemKind.IMPORTED.value).order_by(_item.c.id).limit(param("limit"))
)
_PINNED = Sql[Any](
    _ITEMS.where(_item.c.id.in_(sa.select(_note.c.item).where(_note.c.current == 1, _note.c.pinned == 1))).order_by(
        _item.c.id
    )
)
_CURRENT_NOTE = Sql[Any](
    _ITEMS.where(
        _item.c.id
        == sa.select(_note.c.item)
        .where(_note.c.key == param("key"))
        .order_by(_note.c.version.desc())
        .limit(1)
        .correlate(None)
        .scalar_subquery()
    )
)
_KINDS = {kind.value: kind for kind in ItemKind}


def handle(kind: ItemKind, item: int) -> str:
    return f"{'n' if kind is ItemKind.NOTE else 'm'}{item}"


def number(handle: str) -> int:
    return int(handle[1:])


def load(tx: Tx, ids: Iterable[int], zone: tzinfo = UTC, *, current_only: bool = False) -> list[Item]:
    """The items with these ids, in the same order. Erased ones are left out, and on request outdated notes."""
    wanted = list(ids)
    found, held, whole = {}, None, ""
    for row in tx.all(_BY_ID, ids=json.dumps(wanted)) if wanted else ():
        if current_only and (row.current == 0 or row.closed):
            continue
        *columns, payload, start = row
        if row.length is not None:
            if payload != held:
                held, whole = payload, payloads.read(tx, payload)
            columns[2] = whole[start : start + row.length]
        found[row.id] = _make(columns, zone)
    return [found[item] for item in wanted if item in found]


def existing(tx: Tx, handles: Sequence[str]) -> tuple[int, ...]:
    """The ids of those handles that name something, each once."""
    if not handles:
        return ()
    found = load(tx, dict.fromkeys(map(number, handles)))
    return tuple(number(item.id) for item in found if item.id in handles)


def missing(tx: Tx, handles: Set[str]) -> Set[str]:
    return handles - {item.id for item in load(tx, map(number, handles))}


def recent(tx: Tx, zone: tzinfo, *, limit: int, after: int = 0) -> list[Item]:
    """The newest turns, oldest first. A long turn is there by its first passage."""
    return [_make(row, zone) for row in reversed(tx.all(_NEWEST_TURNS, after=after, limit=limit))]


def unsummarised(tx: Tx, zone: tzinfo, *, limit: int) -> list[Item]:
    return [_make(row, zone) for row in tx.each(_OLDEST_OWN_TURNS, after=tx.state.summarised, limit=limit)]


def pinned(tx: Tx, zone: tzinfo = UTC) -> list[Item]:
    return [_make(row, zone) for row in tx.each(_PINNED)]


def current_note(tx: Tx, key: int | None) -> list[Item]:
    """The newest version under a key, if there is one."""
    return [_make(row, UTC) for row in tx.each(_CURRENT_NOTE, key=key)]


def wording(item: Item) -> str:
    """The text that an item is found by. A note's key often says what its text is about."""
    return item.text if item.key is None else f"{item.key}: {item.text}"


def _make(row: Any, zone: tzinfo) -> Item:
    item, kind, text, at, speaker, source, length, key, type_, version, is_pinned, closed, inferred, due, _ = row
    kind, moment = _KINDS[kind], clock.moment(at, zone)
    if kind is not ItemKind.NOTE:
        return Item(f"m{item}", kind, text, moment, speaker, source, length is not None)
    return Item(
        *(f"n{item}", kind, text, moment),
        key=key,
        type=NoteType(type_),
        version=version,
        pinned=bool(is_pinned),
        closed=bool(closed),
        inferred=bool(inferred),
        due=None if due is None else clock.moment(due, zone),
    )
