"""Searching by meaning. Vectors are made after the commit, by whoever has the time; recall does without the rest."""

import heapq
import statistics
from collections.abc import Callable, Collection, Mapping

from cogg.kernel.memory import items, words
from cogg.kernel.memory.query import Query
from cogg.kernel.seam.embedder import Embedder, Probe
from cogg.kernel.store import search
from cogg.kernel.store.database import Database, Tx

# The cosine from which a text counts as related: where some words matched too, and where nothing else did.
_RELATED, _SURELY_RELATED = 0.2, 0.4
_STOP_WORD, _RAREST = 1.5, 6.0
_BATCH = 64


def catch_up(
    database: Database,
    embedder: Embedder,
    *,
    stop: Callable[[], bool] = bool,
    progress: Callable[[int, int], None] | None = None,
) -> int:
    """Embed what has no vectors, newest first, and return how many that was. No lock is held while the model runs."""
    with database.transaction() as tx:
        total, before, done = search.count_without_vectors(tx), tx.state.items + 1, 0
    while done < total and not stop():
        with database.transaction() as tx:
            wanted = search.without_vectors(tx, before, _BATCH)
            batch = items.load(tx, wanted)
        if not wanted:
            break
        made = [(items.number(item.id), *embedder.embed(items.wording(item))) for item in batch]
        with database.transaction(write=True) as tx:
            search.add_vectors(tx, made)
        before, done = wanted[-1], done + len(wanted)
        if progress:
            progress(done, total)
    return done


def probe(embedder: Embedder, query: Query, rarity: Mapping[str, float]) -> Probe | None:
    """The query as the embedder compares it: without speakers' names, and with its rare words counting most."""
    weighted = []
    for word in query.text.split():
        terms = words.terms(word)
        if not (terms and set(terms) <= set(query.names)):
            weight = max((min(rarity.get(term, _RAREST), _RAREST) for term in terms), default=_STOP_WORD)
            weighted.append((word, weight))
    return embedder.probe(weighted) if query.terms else None


def nearest(tx: Tx, asked: Probe, count: int, *, supported: bool) -> list[int]:
    floor = _RELATED if supported else _SURELY_RELATED
    related = (
        (cosine, item)
        for rows in search.gists(tx)
        for cosine, (item, _) in zip(asked.cosines([gist for _, gist in rows]), rows, strict=True)
        if cosine >= floor
    )
    return [item for _, item in heapq.nlargest(count, related)]


def meanings(tx: Tx, asked: Probe, wanted: Collection[int]) -> dict[int, float]:
    """How well each item answers the query. One without vectors yet counts as typical; most must have them."""
    details = search.details(tx, wanted)
    if 2 * len(details) < len(wanted) or not details:
        return {}
    known = dict(zip(details, asked.matches(list(details.values())), strict=True))
    return dict.fromkeys(wanted, statistics.median(known.values())) | known
