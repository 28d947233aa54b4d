"""Reserving budget before a call, and settling to the real use after it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

from cogg.kernel import clock
from cogg.kernel.budgets import caps, ledger, usage
from cogg.kernel.budgets.caps import Cap, Charged
from cogg.kernel.budgets.ledger import Ledger
from cogg.kernel.chain.records import Charge
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.substrate import Price, Profile, Usage
from cogg.kernel.settings import Settings
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import AttemptState, Origin, Spend

_FREE = Price()
_SECONDS_PER_HOUR = 3600


class Demand(NamedTuple):
    """What a call may use."""

    profile: Profile
    origin: Origin
    prompt_tokens: int
    new_tokens: int  # the part of the prompt that the subject has not been charged for before
    room: int  # the output limit
    ticks: int = 1  # a tool round is part of the tick that began it, and counts for none


class Reservation(NamedTuple):
    demand: Demand
    charge: Charge
    timeout: float
    metered: bool  # compute is capped
    spend: int | None  # its row in the shared ledger


def reserve(tx: Tx, shared: Ledger, settings: Settings, demand: Demand) -> Reservation:
    """Reserve the most that the call can use, or raise BUDGET_EXCEEDED with the time at which it will fit."""
    profile, charges = demand.profile, usage.charges(tx, demand.origin)
    # Attempts that run at once come to one commit at most, so they need room for one tick between them.
    charges = [cast(Any, row)._replace(ticks=0) if row.state == AttemptState.RUNNING else row for row in charges]
    binding = list(caps.binding(settings.limits, demand.origin))
    earlier = [row for row in charges if row.substrate == profile.name and row.state != AttemptState.RUNNING]

    output = demand.room if profile.window or profile.max_output_tokens else 0
    cost = (profile.price or _FREE).of(Usage(prompt_tokens=demand.prompt_tokens, output_tokens=output))
    tokens = demand.new_tokens + output
    if profile.window is None:
        # It reports its own use, so the best forecast is the most that it has reported.
        cost = max(cost, profile.max_cost_per_call, *(row.cost for row in earlier))
        tokens = max(tokens, *(row.tokens for row in earlier), 0)

    # Compute is not known beforehand. A call starts if one like the last fits, and is stopped where the cap is.
    timeout, rates = profile.timeout.total_seconds(), _per_second(profile)
    compute = [cap for cap in binding if rates.get(cap.meter)]
    settled = [row.seconds for row in earlier if row.state in (AttemptState.COMMITTED, AttemptState.HEARD)]
    expected = max(settled[-1] if settled else 0, 0.05)
    need = {"ticks": demand.ticks, "tokens": tokens, "cost": cost} | {
        cap.meter: expected * rates[cap.meter] for cap in compute
    }
    _require(tx, settings, binding, charges, need)
    for cap in compute:
        timeout = min(timeout, (cap.limit - cap.used(charges, tx.now)) / rates[cap.meter])

    spend = None
    if cost:
        with shared.write() as shared_tx:
            money = caps.money_caps(caps.SHARED, settings.shared_cost_per_day, demand.origin)
            _require(tx, settings, money, ledger.recent(shared_tx), need)
            spend = shared_tx.insert(Spend, at=tx.now, origin=demand.origin, cost=cost)
    charge = _charge(demand, 1, tokens, cost, timeout if compute else 0)
    return Reservation(demand, charge, timeout, bool(compute), spend)


def settle(reservation: Reservation, used: Usage | None, seconds: float, *, ticks: int) -> Charge:
    """The charge for a call that has ended. If its use is unknown, the reservation stands."""
    demand, reserved = reservation.demand, reservation.charge
    if used is None:
        return _charge(demand, ticks, reserved.tokens, reserved.cost, seconds)
    if demand.prompt_tokens:
        new_tokens = round(used.prompt_tokens * demand.new_tokens / demand.prompt_tokens)
    else:
        new_tokens = max(0, used.prompt_tokens - used.cached_tokens)
    return _charge(demand, ticks, new_tokens + used.output_tokens, (demand.profile.price or _FREE).of(used), seconds)


def settle_shared(shared: Ledger, reservation: Reservation, cost: float) -> None:
    if cost != reservation.charge.cost:
        with shared.write() as tx:
            if reservation.spend is None:
                tx.insert(Spend, at=tx.now, origin=reservation.demand.origin, cost=cost)
            else:
                tx.update(Spend, reservation.spend, cost=cost)


def _per_second(profile: Profile) -> dict[str, float]:
    return {"seconds": float(profile.local), "energy": profile.watts / _SECONDS_PER_HOUR}


def _charge(demand: Demand, ticks: int, tokens: int, cost: float, seconds: float) -> Charge:
    compute = {meter: round(rate * seconds, 6) for meter, rate in _per_second(demand.profile).items()}
    return Charge(
        ticks=0 if demand.origin is Origin.PERSON else ticks * demand.ticks, tokens=tokens, cost=cost, **compute
    )


def _require(
    tx: Tx, settings: Settings, binding: Iterable[Cap], charges: Sequence[Charged], need: dict[str, float]
) -> None:
    waits = [(cap.frees_at(charges, need[cap.meter], tx.now), cap) for cap in binding if need.get(cap.meter)]
    until, cap = max(waits, key=lambda wait: float("inf") if wait[0] is None else wait[0], default=(tx.now, None))
    if cap is None or until == tx.now:
        return
    name = f"`{cap.name}` ({cap.limit:g}{', ' if cap.share else ''}{cap.share})"
    if until is None:
        message = f"One call needs {need[cap.meter]:.4g}, which is more than all of {name}."
        action = "Raise that limit in cogg.yaml, or lower the substrate's `max_output_tokens`."
    else:
        message = f"{name} is spent until {clock.spoken(until, settings.zone)}."
        action = "Wait, or raise that limit in cogg.yaml."
    wait = (clock.DAY if until is None else until - tx.now) / clock.SECOND
    raise CoggError(FailureClass.BUDGET_EXCEEDED, cap.name.upper(), message, action=action, retry_after=wait)
