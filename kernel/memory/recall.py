"""Finding the turns and notes that bear on a query: read it, find matches, take their neighbours, and rank them."""

from collections.abc import Container, Iterable
from datetime import tzinfo

from cogg.kernel.memory import items, matches, query, ranking, vectors
from cogg.kernel.memory.matches import Effort, Matches
from cogg.kernel.memory.query import Query
from cogg.kernel.seam.embedder import Embedder
from cogg.kernel.seam.present import Item, ItemKind
from cogg.kernel.store import search
from cogg.kernel.store.database import Tx

MOST = 1000

_TERMS, _QUICK_TERMS = 32, 8
_THOROUGH = Effort(postings=3000, seeds=120, neighbours=2, deeper=6, reach=60_000)
# A look-up costs most, so a tick can afford to read more about a few terms than about many.
_QUESTION = Effort(postings=192, seeds=12, neighbours=2, deeper=2, reach=2000)
_REMARK = Effort(postings=48, seeds=3, neighbours=1, deeper=0, reach=0)


def recall(
    tx: Tx,
    text: str,
    zone: tzinfo,
    *,
    limit: int,
    skip: Container[int] = (),
    quick: bool = False,
    embedder: Embedder | None = None,
) -> list[Item]:
    """The best items for the text, without those in `skip`. `quick` is the effort that each tick can afford."""
    asked = query.read(tx, text, zone, _QUICK_TERMS if quick else _TERMS)
    if not (asked.terms or asked.names or asked.periods):
        return []
    effort = _THOROUGH if not quick else _QUESTION if len(asked.terms) < _QUICK_TERMS else _REMARK
    found = matches.find(tx, asked, effort)
    room = effort.seeds if quick else max(effort.seeds, limit)
    # A speaker's name alone does not make a turn relevant: it is mostly a greeting. It does a note.
    seeds = _best({item: terms for item, terms in found.turns.items() if terms & ~found.names}, found, room, skip)
    notes = _best(found.notes, found, room, skip)
    probe = vectors.probe(embedder, asked, found.rarity) if embedder else None
    if probe:
        seeds += vectors.nearest(tx, probe, room // 2, supported=bool(seeds or notes))
    alone = _without_words(tx, asked, found, room)
    if not (nearby := {*notes, *alone, *_around(seeds, effort)}):
        return []

    # A tick does not read the neighbours of neighbours.
    facts = search.facts(tx, nearby if quick else _around(nearby, effort))
    notes += [seed for seed in seeds if seed in facts and facts[seed][1] == ItemKind.NOTE]
    candidates = {*notes, *alone, *_conversing(seeds, facts)}
    meanings = vectors.meanings(tx, probe, facts) if probe else {}
    weights = ranking.WITH_MEANING if meanings else ranking.BY_WORDS
    scores = ranking.scores(candidates, asked, found, facts, meanings, weights)
    ranked = sorted((item for item in scores if item not in skip), key=lambda item: (-scores[item], -item))
    best = items.load(tx, _with_notes(ranked, set(notes), min(limit, MOST)), zone, current_only=True)
    return _distinct(best) if quick else best


def _best(held: dict[int, int], found: Matches, count: int, skip: Container[int]) -> list[int]:
    """The items with the weightiest terms: the newest among equals, and the first mention as well."""
    weight, dated = found.weight, set(found.dated)
    ranked = sorted(
        [(item in dated, weight[terms], item) for item, terms in held.items() if item not in skip],
        reverse=True,
    )
    if len(ranked) <= count:
        return [item for _, _, item in ranked]
    chosen = ranked[:count]
    if dated:
        chosen += sorted(ranked[count:], key=lambda row: row[1:])[-count // 2 :]
    first = next(row for row in reversed(ranked) if row[1] == ranked[0][1])
    return [item for _, _, item in (*chosen, first)]


def _without_words(tx: Tx, asked: Query, found: Matches, count: int) -> list[int]:
    """What a day or a speaker calls to mind by itself. "Today" in passing calls nothing to mind."""
    if asked.periods:
        past = len(asked.terms) < _QUICK_TERMS and all(end <= tx.now for _, end in asked.periods)
        return found.dated[:count] if past or not asked.terms else []
    if asked.speakers and not asked.terms:
        return search.spoken_by(tx, asked.speakers, tx.state.items - 200 * count, count)
    return []


def _around(centres: Iterable[int], effort: Effort) -> set[int]:
    steps = range(-effort.neighbours, effort.neighbours + 1)
    return {centre + step for centre in centres for step in steps}


def _conversing(seeds: list[int], facts: dict[int, search.Facts]) -> list[int]:
    """The seeds, and the turns that were said next to them."""
    note = ItemKind.NOTE.value
    return [
        item
        for seed in seeds
        if (centre := facts.get(seed)) and centre[1] != note
        for item in range(seed - 2, seed + 3)
        if (row := facts.get(item)) and row[1] != note and abs(row[2] - centre[2]) < ranking.PAUSE
    ]


def _with_notes(ranked: list[int], notes: set[int], limit: int) -> list[int]:
    """The first `limit`, with a quarter of the places kept for notes if any match."""
    kept = [item for item in ranked if item in notes][: limit // 4] if notes else []
    chosen = {*kept, *[item for item in ranked if item not in kept][: limit - len(kept)]}
    return [item for item in ranked if item in chosen]


def _distinct(found: list[Item]) -> list[Item]:
    """A window is too small to show the same words twice."""
    first: dict[tuple[str | None, str | None, str], Item] = {}
    for item in found:
        first.setdefault((item.key, item.speaker, item.text), item)
    return list(first.values())
