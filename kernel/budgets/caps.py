"""Which caps bind a call, and when each has room for it. Every window slides."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, Protocol

from cogg.kernel.budgets.limits import Limits
from cogg.kernel.clock import DAY, HOUR
from cogg.kernel.store.tables import Origin

Meter = Literal["ticks", "tokens", "cost", "seconds", "energy"]

SHARED = "runtime.max_cost_per_day"

_ALL = frozenset(Origin)
_SELF_STARTED = _ALL - {Origin.PERSON}
_IDLE_SHARE = 0.75
_ROUNDING = 1e-9


class Charged(Protocol):
    """A row with an attribute for each meter that its caps read."""

    at: int
    origin: str


class Cap(NamedTuple):
    name: str  # its key in cogg.yaml
    meter: Meter
    window: int
    limit: float
    counts: frozenset[Origin] = _ALL
    share: str = ""  # which part of the configured limit this is

    def amounts(self, charges: Sequence[Charged], now: int) -> list[tuple[int, float]]:
        """Charges dated after `now` count too, so a clock that goes back refunds nothing."""
        inside = (row for row in charges if row.at > now - self.window and row.origin in self.counts)
        return sorted((row.at, amount) for row in inside if (amount := getattr(row, self.meter)))

    def used(self, charges: Sequence[Charged], now: int) -> float:
        return math.fsum(amount for _, amount in self.amounts(charges, now))

    def frees_at(self, charges: Sequence[Charged], need: float, now: int) -> int | None:
        """The first time from `now` on with room for `need`, or None if the whole cap is too small."""
        if need > self.limit + _ROUNDING:
            return None
        amounts = self.amounts(charges, now)
        excess, at = math.fsum(amount for _, amount in amounts) + need - self.limit, now
        for charged_at, amount in amounts:
            if excess <= _ROUNDING:
                break
            excess, at = excess - amount, charged_at + self.window
        return at


def tick_caps(limits: Limits) -> tuple[Cap, Cap]:
    return (
        Cap("max_internal_ticks_per_hour", "ticks", HOUR, limits.max_internal_ticks_per_hour, _SELF_STARTED),
        Cap("max_internal_ticks_per_day", "ticks", DAY, limits.max_internal_ticks_per_day, _SELF_STARTED),
    )


def money_caps(name: str, limit: float, origin: Origin) -> Iterator[Cap]:
    yield Cap(name, "cost", DAY, limit)
    if origin is not Origin.PERSON:
        yield Cap(name, "cost", DAY, limit / 2, _SELF_STARTED, "the half for self-started ticks")
    if origin is Origin.IDLE:
        yield Cap(name, "cost", DAY, limit / 10, frozenset({origin}), "the tenth for idle wakes")


def binding(limits: Limits, origin: Origin) -> Iterator[Cap]:
    """The caps of one subject that bind a tick of this origin."""
    if origin is not Origin.PERSON:
        for cap in (
            *tick_caps(limits),
            Cap("max_tokens_per_hour", "tokens", HOUR, limits.max_tokens_per_hour, _SELF_STARTED),
            Cap("max_tokens_per_day", "tokens", DAY, limits.max_tokens_per_day, _SELF_STARTED),
        ):
            yield _as_seen_by(origin, cap)
    yield from money_caps("max_cost_per_day", limits.max_cost_per_day, origin)
    if limits.max_gpu_seconds_per_hour is not None:
        yield _as_seen_by(origin, Cap("max_gpu_seconds_per_hour", "seconds", HOUR, limits.max_gpu_seconds_per_hour))
    if limits.max_energy_budget_wh is not None:
        yield _as_seen_by(origin, Cap("max_energy_budget_wh", "energy", DAY, limits.max_energy_budget_wh))


def _as_seen_by(origin: Origin, cap: Cap) -> Cap:
    if origin is not Origin.IDLE:
        return cap
    return cap._replace(limit=cap.limit * _IDLE_SHARE, share="the three quarters that idle wakes may use")
