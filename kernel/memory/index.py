"""Keeping the search index in step with the items."""

from collections.abc import Iterable, Iterator

from cogg.kernel.memory import cues, items, words
from cogg.kernel.seam.present import Item, ItemKind
from cogg.kernel.store import payloads, search
from cogg.kernel.store.database import Tx
from cogg.kernel.store.search import Indexed

_BATCH = 1000
_SAMPLES = 200


def analyse(text: str, posting: int = 0) -> Indexed:
    """What the index keeps of a text. It needs no transaction."""
    terms = words.terms(text)
    return Indexed(posting, " ".join(terms), len(terms), cues.of(text))


def add(tx: Tx, new: Iterable[Item]) -> None:
    """Index items that this transaction is about to record. A note takes the place of its current version."""
    new = list(new)
    for item in new:
        if item.key is not None:
            remove(tx, items.current_note(tx, payloads.find(tx, item.key)))
    _add(tx, new)


def remove(tx: Tx, old: Iterable[Item]) -> None:
    """Take items out of every result. This needs their text; once that is erased, `rebuild` does it."""
    for item in old:
        search.remove(tx, _analysed(item))


def add_speaker(tx: Tx, speaker: int, name: str) -> None:
    search.add_speaker(tx, speaker, words.terms(name))


def rebuild(tx: Tx) -> None:
    """Index every item afresh, in flat memory. No term or vector of an erased text is left in any table."""
    search.clear(tx)
    for first in range(1, tx.state.items + 1, _BATCH):
        batch = items.load(tx, range(first, first + _BATCH), current_only=True)
        _add(tx, batch)
        for name in {item.speaker for item in batch if item.speaker}:
            if speaker := payloads.find(tx, name):
                add_speaker(tx, speaker, name)
    search.drop_stray_vectors(tx)


def problems(tx: Tx) -> Iterator[str]:
    """Every item's presence is checked, and the terms of an even sample."""
    sample = items.load(tx, range(tx.state.items, 0, -1 - tx.state.items // _SAMPLES), current_only=True)
    if search.mismatches(tx) or not all(_is_found(tx, _analysed(item)) for item in sample):
        yield "the search index differs from the turns and notes"


def _add(tx: Tx, new: Iterable[Item]) -> None:
    search.add(tx, sorted(_analysed(item) for item in new if not item.closed))


def _analysed(item: Item) -> Indexed:
    posting = items.number(item.id) + (search.NOTES if item.kind is ItemKind.NOTE else 0)
    return analyse(items.wording(item), posting)


def _is_found(tx: Tx, row: Indexed) -> bool:
    return all(search.between(tx, term, row.posting, row.posting, 1) for term in row.terms.split()[:3])
