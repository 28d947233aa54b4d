"""The policy of wakes: when one is asked for, and when it is granted."""

from collections.abc import Sequence
from datetime import tzinfo

from cronsim import CronSim

from cogg.kernel import clock
from cogg.kernel.budgets import caps
from cogg.kernel.budgets.caps import Charged
from cogg.kernel.budgets.limits import Limits
from cogg.kernel.chain.records import Clamp
from cogg.kernel.clock import HOUR, MINUTE
from cogg.kernel.seam.proposal import Wake, WakeKind

REMINDER_GRACE = MINUTE
FIRST_IDLE = 30 * MINUTE
LONGEST_IDLE = 12 * HOUR
_MOST_COUNTED = 10_000


def requested_at(wake: Wake, arrived: int, now: int, zone: tzinfo) -> int | None:
    """`after` counts from when the occasion arrived. A wake that waits for an event has no time."""
    if wake.after is not None:
        return arrived + clock.span(wake.after)
    if wake.at:
        return clock.local_instant(wake.at, zone)
    if wake.cron:
        return next_slot(wake.cron, now, now, zone)[0]
    return now if wake.kind is WakeKind.IMMEDIATE else None


def next_slot(cron: str, last: int, now: int, zone: tzinfo) -> tuple[int, int]:
    """The first slot after both `last` and `now`, and how many slots fell between them."""
    # Stepping on from the last slot, and not from now, is what keeps a repeated hour from running twice.
    for missed, slot in enumerate(map(clock.instant, CronSim(cron, clock.moment(last, zone)))):
        if slot > max(last, now):
            return slot, missed
        if missed == _MOST_COUNTED:
            break
    return next_slot(cron, now, now, zone)[0], _MOST_COUNTED


def grant(
    requested: int, limits: Limits, charges: Sequence[Charged] | None, now: int
) -> tuple[int | None, list[Clamp]]:
    """The earliest time at or after the request that the limits allow, or None if they allow none, and why.

    A reminder is given no charges: caps do not move it, since it can be delivered without a model.
    """
    floors: dict[Clamp, int | None] = {Clamp.MINIMUM_INTERVAL: now + limits.min_internal_wake_interval_ms}
    if charges is not None:
        for clamp, cap in zip((Clamp.HOURLY_TICKS, Clamp.DAILY_TICKS), caps.tick_caps(limits), strict=True):
            floors[clamp] = cap.frees_at(charges, 1, now)
    if never := [clamp for clamp, floor in floors.items() if floor is None]:
        return None, never
    late = {clamp: floor for clamp, floor in floors.items() if floor and floor > max(requested, now)}
    return max([requested, *late.values()]), list(late)


def idle_delay(streak: int, load: float) -> tuple[int, list[Clamp]]:
    """The pause doubles with each idle wake in a row, and again while the host has more work than cores."""
    clamps = [clamp for clamp, applies in ((Clamp.IDLE_BACKOFF, streak > 0), (Clamp.HOST_LOAD, load > 1)) if applies]
    return min(FIRST_IDLE << min(streak + (load > 1), 16), LONGEST_IDLE), clamps
