"""The arithmetic of a stratified comparison: the weighted gain in success rate, and bounds on it."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple

from cogg.kernel.skills.policy import Rule


class Cell(NamedTuple):
    successes: int
    total: int

    @property
    def rate(self) -> float:
        return self.successes / self.total


class Stratum(NamedTuple):
    weight: float
    treatment: Cell
    baseline: Cell


def effect(strata: Sequence[Stratum]) -> float:
    """The weights were fixed beforehand, so an arm gains nothing by having had the easier tasks."""
    return sum(it.weight * (it.treatment.rate - it.baseline.rate) for it in strata)


def lower_bound(rule: Rule, strata: Sequence[Stratum], alpha: float) -> float:
    """The true effect is below this with a probability of at most `alpha`."""
    return max(-1.0, effect(strata) - _SLACK[rule](strata, alpha))


def upper_bound(rule: Rule, strata: Sequence[Stratum], alpha: float) -> float:
    return -lower_bound(rule, [Stratum(it.weight, it.baseline, it.treatment) for it in strata], alpha)


def _wilson_slack(strata: Sequence[Stratum], alpha: float) -> float:
    """Newcombe's method: each cell's distance to the unfavourable end of its Wilson interval, added in quadrature."""
    z = NormalDist().inv_cdf(1 - alpha)

    def distance(cell: Cell, side: int) -> float:
        rate, total = cell.rate, cell.total
        spread = z * math.sqrt(total * rate * (1 - rate) + z * z / 4)
        return (cell.successes + z * z / 2 + side * spread) / (total + z * z) - rate

    return math.hypot(*(it.weight * math.hypot(distance(it.treatment, -1), distance(it.baseline, 1)) for it in strata))


def _hoeffding_slack(strata: Sequence[Stratum], alpha: float) -> float:
    squared_ranges = sum(it.weight**2 * (1 / it.treatment.total + 1 / it.baseline.total) for it in strata)
    return math.sqrt(squared_ranges * math.log(1 / alpha) / 2)


_SLACK: dict[Rule, Callable[[Sequence[Stratum], float], float]] = {
    Rule.WILSON: _wilson_slack,
    Rule.HOEFFDING: _hoeffding_slack,
}
