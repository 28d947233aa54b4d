"""Applying a record to the tables that follow from the chain. Appending, verifying and rebuilding all use this."""

import json

import sqlalchemy as sa

from cogg.kernel.chain.records import Entry, Hold, NoteVersion, Turn, WakeGrant
from cogg.kernel.seam.present import ItemKind
from cogg.kernel.seam.proposal import WakeKind
from cogg.kernel.skills import library
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Citation, Claim, Item, Merge, Note, Notice, Scope, State, Tombstone, Wake, table

_TIMED = (WakeKind.IMMEDIATE, WakeKind.AFTER, WakeKind.AT, WakeKind.CRON)

_note = table(Note)
_RETIRE = Sql[None](
    sa.update(_note)
    .where(_note.c.key == param("note_key"), _note.c.version == param("old"))
    .values(current=0, retired=param("by_seq"))
)


def apply(tx: Tx, signed: str, entry: Entry) -> None:
    if entry.genesis:
        start = {"seq": 0, "tip": signed, "tick": 0, "head": signed, "settings": entry.settings}
        tx.insert(State, genesis=signed, public_key=entry.genesis.public_key, **start)
    tx.set_state(**_state_after(tx.state, signed, entry))
    if entry.turns:
        tx.insert_many(Item, (row for turn in entry.turns for row in _turn_rows(turn)))
    for note in entry.notes:
        _write_note(tx, note, entry)
    if entry.skill:
        library.apply(tx, entry.skill, entry.seq, entry.at)
    if entry.merge:
        tx.insert(Merge, id=entry.seq, source=entry.merge.source, target=entry.merge.target)
    if entry.unmerge:
        tx.update(Merge, entry.unmerge, withdrawn=entry.seq)
    if entry.erasure:
        tx.insert_many(Tombstone, ({"digest": it} for it in entry.erasure.tombstones if not tx.get(Tombstone, it)))
    for key in entry.ended_wakes:
        tx.delete(Wake, key)
    for wake in entry.wakes:
        _set_wake(tx, wake, entry.seq)
    for notice in entry.notices:
        tx.insert(Notice, at=entry.at, type=notice.type, text=notice.text)


def last_item(entry: Entry, before: int) -> int:
    """The highest item id in use, once the entry is applied."""
    turn = entry.turns[-1].item + len(entry.turns[-1].passages[1:]) if entry.turns else 0
    return max(before, turn, entry.notes[-1].item if entry.notes else 0)


def _state_after(state: State, signed: str, entry: Entry) -> dict[str, object]:
    values: dict[str, object] = {"seq": entry.seq, "tip": signed, "items": last_item(entry, state.items)}
    if commit := entry.commit:
        summarised, covered = entry.summarised or (state.summarised, 0)
        unsummarised = state.unsummarised + len(entry.turns) - covered
        values |= {"tick": commit.tick, "head": signed, "summarised": summarised, "unsummarised": unsummarised}
        if state.self_grant:
            values["self_grant"] = None
        if commit.present and commit.present.notices:
            values["noticed"] = max(commit.present.notices)
    elif any(note.version > 1 for note in entry.notes):
        values["revised"] = entry.seq
    if entry.erasure:
        values["erasing"] = int(not entry.erasure.finished)
        if not entry.erasure.finished:
            values |= {"epoch": state.epoch + 1, "revised": entry.seq}
    if entry.self_grant and entry.self_grant.head == state.head:
        values["self_grant"] = entry.self_grant.occasion
    if entry.key:
        values["public_key"] = entry.key.public_key
    if entry.settings:
        values["settings"] = entry.settings
    if entry.hold:
        values["hold"] = None if entry.hold is Hold.RESUMED else entry.hold
    return values


def _turn_rows(turn: Turn) -> list[dict[str, object]]:
    shared = {"kind": turn.kind.value, "at": turn.at, "text": turn.text, "speaker": turn.speaker, "source": turn.source}
    return [
        {"id": item, "start": start, "length": length, **shared}
        for item, (start, length) in enumerate(turn.passages or [(0, None)], turn.item)
    ]


def _write_note(tx: Tx, note: NoteVersion, entry: Entry) -> None:
    claim = note.claim
    claimed = claim and f"{claim.subject}.{claim.predicate}.{claim.value}.{claim.stance}"
    tx.run(_RETIRE, note_key=note.key, old=note.version - 1, by_seq=entry.seq)
    tx.insert(Item, id=note.item, kind=ItemKind.NOTE, at=entry.at, text=note.text)
    tx.insert(Note, seq=entry.seq, claimed=claimed, **note.model_dump(exclude={"sources", "any_of", "claim"}))
    cited = dict.fromkeys(note.any_of, True) | dict.fromkeys(note.sources, False)
    tx.insert_many(Citation, ({"item": note.item, "source": it, "any_of": any_of} for it, any_of in cited.items()))
    if claim:
        tx.insert(Claim, item=note.item, **claim.model_dump() | {"contexts": json.dumps(claim.contexts)})
        tx.insert_many(Scope, [{"name": it} for it in claim.contexts if not tx.get(Scope, it)])


def _set_wake(tx: Tx, wake: WakeGrant, seq: int) -> None:
    tx.delete(Wake, wake.key)
    columns: dict[str, object] = {"due_at": wake.due_at}
    if watch := wake.watch:
        # Only a check can show that a file or a tool was silent, so such a watch does not fall due by itself.
        due_at = None if watch.silence and watch.source.polled else wake.due_at
        columns = {"due_at": due_at, "watch": watch.source.value, "cue": watch.cue, "own": int(wake.owner == "subject")}
    elif wake.kind not in _TIMED:
        columns["awaits"] = wake.kind
    body = wake.model_dump_json(exclude_defaults=True)
    tx.insert(Wake, key=wake.key, generation=seq, body=body, **columns)
