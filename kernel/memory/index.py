"""Keeping the search index in step with the items."""

from collections.abc import Iterable

from cogg.kernel.memory import items, words
from cogg.kernel.seam.present import Item
from cogg.kernel.store import search
from cogg.kernel.store.database import Tx


def add(tx: Tx, new: Iterable[Item]) -> None:
    """Index items that this transaction wrote."""
    search.add(tx, ((items.number(item.id), " ".join(words.terms(f"{item.key or ''} {item.text}"))) for item in new))


def rebuild(tx: Tx) -> None:
    """Index every item afresh, in flat memory."""
    search.clear(tx)
    for first in range(1, tx.state.items + 1, 1000):
        add(tx, items.load(tx, range(first, first + 1000)))
