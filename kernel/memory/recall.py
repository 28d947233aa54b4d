"""Ranking turns and notes against a query."""

import math
from collections import defaultdict
from collections.abc import Container
from datetime import tzinfo

from cogg.kernel.memory import items, words
from cogg.kernel.seam.present import Item
from cogg.kernel.store import search
from cogg.kernel.store.database import Tx


def recall(
    tx: Tx, query: str, zone: tzinfo, *, limit: int, skip: Container[int] = (), quick: bool = False
) -> list[Item]:
    """The best items for the query, without those in `skip`. `quick` is the effort that each tick can afford."""
    scores: dict[int, float] = defaultdict(float)
    for term in words.terms(query)[:32]:
        found = search.newest(tx, term, 32 if quick else 2000)
        for item in found:
            scores[item] += math.log(1 + tx.state.items / len(found))
    best = sorted((item for item in scores if item not in skip), key=lambda item: (-scores[item], -item))
    return items.load(tx, best[: 2 * limit], zone, current_only=True)[:limit]
