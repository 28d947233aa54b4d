"""Remembering what was said."""

from cogg.kernel import clock
from cogg.kernel.chain.projections import last_item
from cogg.kernel.chain.records import Entry, Turn
from cogg.kernel.memory import index, items, passages
from cogg.kernel.seam.present import Item, ItemKind
from cogg.kernel.store.database import Tx


def remember(tx: Tx, entry: Entry, kind: ItemKind, payload: int, text: str, at: int) -> int:
    """Add a turn whose text is stored to the entry and to the index. Return its first item's id."""
    turn = Turn(
        item=last_item(entry, tx.state.items) + 1, kind=kind, at=at, text=payload, passages=passages.split(text)
    )
    entry.turns.append(turn)
    spans = enumerate(turn.passages or [(0, len(text))], turn.item)
    moment = clock.moment(at)
    index.add(tx, (Item(items.handle(kind, item), kind, text[a : a + n], moment) for item, (a, n) in spans))
    return turn.item
