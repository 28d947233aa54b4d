"""When each claim of a slot holds. Intervals include their start and not their end."""

import enum
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from itertools import groupby, pairwise

from cogg.kernel.seam.proposal import Mode, Stance
from cogg.kernel.store.tables import Claim

ALWAYS = 2**62
COUNTED = (Mode.OBSERVED, Mode.STATED, Mode.INFERRED)

Interval = tuple[int, int]


class Policy(enum.StrEnum):
    STRUCTURAL = "structural"  # every claim holds for the interval that it gives
    SUCCESSION = "succession"  # and an actor's later word ends their earlier one


def intervals(
    claims: Sequence[Claim], policy: Policy, *, functional: bool, resolve: Callable[[int], int]
) -> dict[int, Interval]:
    """The interval of each claim, by item. The claims are in the order in which they were made."""
    held = {
        claim.item: (
            -ALWAYS if claim.valid_from is None else claim.valid_from,
            ALWAYS if claim.valid_until is None else claim.valid_until,
        )
        for claim in claims
    }
    if policy is Policy.SUCCESSION:
        lines: dict[Hashable, list[Claim]] = defaultdict(list)
        for claim in claims:
            # Only an actor's own word counts, or a model could end it by putting another in their mouth.
            if claim.trusted and claim.mode in COUNTED:
                voice = resolve(claim.actor), claim.by_host, claim.contexts
                lines[voice, claim.value].append(claim)
                if functional and claim.stance == Stance.SUPPORT:
                    lines[voice].append(claim)
        for line in lines.values():
            if len(line) > 1:
                _succeed(line, held)
    return held


def _succeed(line: Sequence[Claim], held: dict[int, Interval]) -> None:
    # A claim without a start began no later than it was made, and before any lasting change that was reported since.
    starts, bound = {}, ALWAYS
    for claim in reversed(line):
        latest = min(claim.asserted_at, bound, ALWAYS if claim.valid_until is None else claim.valid_until - 1)
        starts[claim.item] = latest if claim.valid_from is None else claim.valid_from
        if claim.valid_until is None:
            bound = min(bound, starts[claim.item])
    ordered = sorted(line, key=lambda claim: starts[claim.item])
    runs = [list(run) for _, run in groupby(ordered, key=lambda claim: (claim.value, claim.stance))]
    for earlier, later in pairwise(runs):
        for claim in earlier:
            held[claim.item] = held[claim.item][0], min(held[claim.item][1], starts[later[0].item])
        ended = max(held[claim.item][1] for claim in earlier)
        for claim in later:
            held[claim.item] = max(held[claim.item][0], ended), held[claim.item][1]
