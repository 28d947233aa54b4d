"""Reading a bounded number of postings, so that a search costs the same however much is remembered."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cogg.kernel.memory.query import Query
from cogg.kernel.store import search
from cogg.kernel.store.database import Tx
from cogg.kernel.store.search import NOTES

_DATE_WORDS = 0.5  # their share of a term's usual weight


class Effort(NamedTuple):
    postings: int  # read in all, shared among the terms
    seeds: int  # matches that are scored in full, with their neighbours
    neighbours: int  # on each side
    deeper: int  # of the common terms, how many are followed further back
    reach: int  # and how many postings the database may pass over for each


class Weighing(dict[int, float]):
    """The weight of any set of terms. A set is a number, with one bit for each term."""

    def __missing__(self, terms: int) -> float:
        lowest = terms & -terms
        self[terms] = weight = self[lowest] + self[terms ^ lowest]
        return weight


class Matches(NamedTuple):
    turns: dict[int, int]  # the set of terms that each holds
    notes: dict[int, int]
    weight: Weighing
    rarity: dict[str, float]
    names: int  # the set of the terms that only name a speaker
    dated: list[int]  # the latest items in the query's periods


def find(tx: Tx, query: Query, effort: Effort) -> Matches:
    terms, total = [*query.terms, *query.date_terms, *query.names], tx.state.items
    share = effort.postings // max(1, len(terms))
    lists = dict(zip(terms, search.postings(tx, terms, share), strict=True))
    counts = {term: len(found) if len(found) < share else _estimate(found, total) for term, found in lists.items()}
    rarity = {term: math.log(1 + (total - min(count, total) + 0.5) / (count + 0.5)) for term, count in counts.items()}

    dated = [item for start, end in query.periods for item in search.dated(tx, start, end, effort.postings // 4)]
    present = sorted((term for term in query.terms if lists[term]), key=counts.__getitem__)
    for term in [term for term in present if len(lists[term]) == share][: effort.deeper]:
        last = min(lists[term][-1] - 1, total)
        if dated:
            bounds = (*dated, search.earliest(tx, min(query.periods)[0]))
            lists[term] += search.between(tx, term, min(bounds), min(max(bounds), last), share)
        lists[term] += _further_back(tx, term, last, present, counts, share, effort.reach)

    held: dict[int, int] = {}
    weight, names = Weighing({0: 0.0}), 0
    for place, term in enumerate(terms):
        bit = 1 << place
        weight[bit] = rarity[term] * (_DATE_WORDS if term in query.date_terms else 1)
        if query.terms and term in query.names:
            weight[bit], names = 0.0, names | bit
        for posting in lists[term]:
            held[posting] = held.get(posting, 0) | bit
    notes = {posting - NOTES: held.pop(posting) for posting in [it for it in held if it > NOTES]}
    return Matches(held, notes, weight, rarity, names, dated)


def _estimate(newest: Sequence[int], total: int) -> float:
    """How many items hold a term, judging by how far back its newest postings go."""
    turns = [posting for posting in newest if posting < NOTES]
    sample = turns if 2 * len(turns) >= len(newest) else newest[: len(newest) - len(turns)]
    return max(len(newest), len(sample) * total / max(1, total + 1 - sample[-1] % NOTES))


def _further_back(
    tx: Tx, term: str, last: int, rarest: Sequence[str], counts: dict[str, float], limit: int, reach: int
) -> list[int]:
    """Older turns that hold a common term together with another of the query's."""
    others = [other for other in rarest if other != term][:3]
    passed = counts[term] + sum(counts[other] for other in others)
    first = last - int(reach * tx.state.items / passed)
    return search.between(tx, term, first, last, limit, beside=others)
