"""Scoring the candidates of a search. It is a weighted sum, and touches no store."""

from collections.abc import Iterable, Mapping
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from cogg.kernel import clock
from cogg.kernel.memory import cues
from cogg.kernel.memory.matches import Matches
from cogg.kernel.memory.query import Query
from cogg.kernel.seam.present import ItemKind
from cogg.kernel.store.search import Facts

PAUSE = 8 * clock.HOUR  # after which a turn no longer answers the one before it
_AFTERMATH = 7 * clock.DAY  # people tell of a day in the week after it
_BEFORE, _AFTER = 0.6, 0.45  # the worth of a term that only the two turns before, or the two after, hold
_STRETCH = 8  # turns on each side that count as the same stretch of talk
_USUAL_SIZE = 30  # terms; a text with more matches more by chance
_NOTE, _MESSAGE = ItemKind.NOTE.value, ItemKind.MESSAGE.value


class Weights(NamedTuple):
    words: float  # the query's terms in the turn and its neighbours, each counted once
    topic: float  # and in the stretch of talk around it
    speaker: float
    date: float
    aftermath: float
    opens: float  # the first turn after a pause brings the news
    asking: float
    personal: float
    specific: float
    says_when: float  # if the query asks when
    meaning: float = 0
    meaning_asked: float = 0  # of the question that it answers
    meaning_near: float = 0  # the best among itself and its neighbours


# Fitted by logistic regression on five conversations of LoCoMo (Maharana et al., 2024), and rounded.
BY_WORDS = Weights(5.1, 1.8, 2.6, 5.9, 3.0, 0.5, -0.6, 0.3, 0.6, 2.3)
WITH_MEANING = Weights(1.7, 1.0, 2.5, 5.2, 2.6, 0.7, -0.6, 0.2, 0.5, 2.2, 4.5, 2.0, 10.1)


def scores(
    candidates: Iterable[int],
    query: Query,
    matches: Matches,
    facts: Mapping[int, Facts],
    meanings: Mapping[int, float],
    weights: Weights,
) -> dict[int, float]:
    """`facts` and `meanings` cover the candidates and their neighbours."""
    held, weight, priors = matches.turns.get, matches.weight, _priors(weights, query.asks_when)
    best = max(map(weight.__getitem__, {*matches.turns.values(), *matches.notes.values()}), default=0) or 1.0
    scored = {}
    for item in candidates:
        if item not in facts:
            continue
        _, kind, at, speaker, size, marks = facts[item]
        score, asked = priors[marks], False
        if kind == _NOTE:
            own = earlier = near = wide = matches.notes.get(item, 0)
            around = []
            score += weights.speaker / 2  # it was thought worth writing down
        else:
            around = [
                other
                for other in (item - 1, item - 2, item + 1, item + 2)
                if (row := facts.get(other)) and row[1] != _NOTE and -PAUSE < row[2] - at < PAUSE
            ]
            own = earlier = near = held(item, 0)
            for other in around:
                near |= held(other, 0)
                if other < item:
                    earlier = near
            wide = reduce(or_, filter(None, map(held, range(item - _STRETCH, item + _STRETCH + 1))), 0)
            if not around or around[0] > item:
                score += weights.opens
            elif asked := bool(facts[around[0]][5] & cues.ASKS):
                own |= held(around[0], 0)
            if kind == _MESSAGE:
                score += weights.personal  # a person's own words, as against a model's
        words = (1 - _BEFORE) * weight[own] + (_BEFORE - _AFTER) * weight[earlier] + _AFTER * weight[near]
        if size > _USUAL_SIZE:
            words *= (_USUAL_SIZE / size) ** 0.25
        score += (weights.words * words + weights.topic * weight[wide]) / best
        if query.speakers:
            score += weights.speaker * (query.speakers.get(speaker, 0) if speaker else bool(own & matches.names))
        if query.periods:
            score += _dated(at, query, weights)
        if meanings:
            score += weights.meaning * meanings[item]
            score += weights.meaning_near * max(meanings[other] for other in (item, *around))
            score += weights.meaning_asked * meanings[around[0]] if asked else 0
        scored[item] = score
    return scored


def _dated(at: int, query: Query, weights: Weights) -> float:
    if any(start <= at < end for start, end in query.periods):
        return weights.date
    return weights.aftermath * any(end <= at < end + _AFTERMATH for _, end in query.periods)


@cache
def _priors(weights: Weights, asks_when: bool) -> list[float]:
    worth = {
        cues.ENDS_ASKING: weights.asking,
        cues.PERSONAL: weights.personal,
        cues.SPECIFIC: weights.specific,
        cues.DATED: weights.says_when * asks_when,
    }
    return [sum(value for cue, value in worth.items() if marks & cue) for marks in cues.EVERY]
