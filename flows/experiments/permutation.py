"""A permutation test of whether a series depends on any of several others."""

import math
import random
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from operator import mul
from typing import NamedTuple

PERMUTATIONS = 1999
FEWEST = 12  # observations
_FEWEST_UNUSUAL = 4  # values other than a series' commonest; with fewer, one coincidence would decide
_NOTHING = 1e-6


class Association(NamedTuple):
    correlation: float
    p: float  # allowing for the other features that were tested


def dependence(outcome: Sequence[float], features: Mapping[str, Sequence[float]], seed: int) -> dict[str, Association]:
    """Rank correlations, for the features that vary. With too few observations or a constant outcome, there are none.

    Successive ticks resemble each other, which would pass for dependence if single ticks were shuffled. So each series
    loses its trend and its likeness to the tick before, and runs of ticks are moved together. Each feature is compared
    with the strongest of any feature in a permutation.
    """
    if len(outcome) < FEWEST or (series := _standardised(outcome)) is None:
        return {}
    varying = {name: found for name, values in features.items() if (found := _standardised(values))}
    if not varying:
        return {}
    length, generator, strongest = round(math.sqrt(len(series))), random.Random(seed), []
    runs = [series[start : start + length] for start in range(0, len(series), length)]
    for _ in range(PERMUTATIONS):
        generator.shuffle(runs)
        shuffled = [value for run in runs for value in run]
        turn = generator.randrange(len(series))  # so that a run can land anywhere
        shuffled = shuffled[turn:] + shuffled[:turn]
        strongest.append(max(abs(sum(map(mul, shuffled, values))) for values in varying.values()))
    observed = {name: sum(map(mul, series, values)) for name, values in varying.items()}
    return {
        name: Association(r, (1 + sum(it >= abs(r) - 1e-9 for it in strongest)) / (1 + PERMUTATIONS))
        for name, r in observed.items()
    }


def _standardised(values: Sequence[float]) -> list[float] | None:
    """Ranks less their trend and less what each owes to the one before, at unit length. None if nothing is left."""
    if len(values) - values.count(statistics.mode(values)) < _FEWEST_UNUSUAL:
        return None
    ordered = sorted(values)
    ranks = [(bisect_left(ordered, it) + bisect_right(ordered, it)) / 2 for it in values]
    level = _residuals(ranks, range(len(ranks)))
    if math.hypot(*level) < _NOTHING:
        return None
    rest = _residuals(level[1:], level[:-1])
    return [it / size for it in rest] if (size := math.hypot(*rest)) > _NOTHING else None


def _residuals(values: Sequence[float], by: Sequence[float]) -> list[float]:
    slope, intercept = statistics.linear_regression(by, values)
    return [value - intercept - slope * other for value, other in zip(values, by, strict=True)]
