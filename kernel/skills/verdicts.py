"""A verdict is a pure function of its inputs, which its record keeps. Changing anything here needs a new `Rule`."""

import math
from collections.abc import Sequence

from cogg.kernel.skills import comparison
from cogg.kernel.skills.comparison import Cell, Stratum
from cogg.kernel.skills.records import Arm, Comparison, Finding, Ground, Inputs, Purpose, Result, Sample, Stage

# A trial is looked at after each quarter of its quota and at no other time. Each look spends its share of alpha.
SHARES = (0.1, 0.2, 0.3, 0.4)
_PLACES = 6


def look_size(quota: int, look: int) -> int:
    return math.ceil(quota * look / len(SHARES))


def judge(inputs: Inputs) -> Finding:
    match inputs.purpose:
        case Purpose.LOOK if inputs.stage is Stage.TRIALED:
            return _look(inputs)
        case Purpose.MONITORING if inputs.stage is Stage.ADOPTED:
            return _monitor(inputs)
        case Purpose.SAFETY:
            return Finding(comparison=Comparison.SAFETY_FAILURE, ground=Ground.SEVERE, stage=Stage.REVOKED)
        case Purpose.WITHDRAWAL:
            return Finding(comparison=Comparison.WITHDRAWAL, ground=Ground.WITHDRAWN, stage=Stage.REVOKED)
    raise ValueError(f"a skill that is {inputs.stage} has no {inputs.purpose}")


def is_missing(sample: Sample) -> bool:
    return sample.result in (None, Result.UNKNOWN)


def cell(samples: Sequence[Sample], arm: Arm, stratum: int, *, missing_succeed: bool) -> Cell:
    """Every attempt is in the total, whatever became of it."""
    own = [it for it in samples if it.arm is arm and it.stratum == stratum]
    return Cell(sum(it.result is Result.SUCCESS or (missing_succeed and is_missing(it)) for it in own), len(own))


def _strata(inputs: Inputs, *, for_the_skill: bool) -> list[Stratum]:
    """With each missing outcome taken wholly for the skill, or wholly against it."""
    return [
        Stratum(
            weight,
            cell(inputs.samples, Arm.TREATMENT, number, missing_succeed=for_the_skill),
            cell(inputs.samples, Arm.BASELINE, number, missing_succeed=not for_the_skill),
        )
        for number, weight in enumerate(inputs.weights)
    ]


def _look(inputs: Inputs) -> Finding:
    policy, alpha = inputs.policy, inputs.alpha * SHARES[inputs.look - 1]
    last = inputs.look == len(SHARES) or not inputs.policy_current
    treated, withheld = ([it for it in inputs.samples if it.arm is arm] for arm in (Arm.TREATMENT, Arm.BASELINE))
    worst = _strata(inputs, for_the_skill=False)
    if lack := _lack(inputs, worst, treated, withheld):
        return Finding(comparison=Comparison.INSUFFICIENT, ground=lack, stage=Stage.TRIALED, final=last)
    lower = comparison.lower_bound(policy.rule, worst, alpha)
    upper = comparison.upper_bound(policy.rule, _strata(inputs, for_the_skill=True), alpha)
    if upper < 0:
        found, ground, stage = Comparison.NOT_IMPROVED, Ground.WORSE, Stage.REVOKED
    elif lower <= policy.margin:
        found, ground, stage = Comparison.NOT_IMPROVED, Ground.UNCLEAR, Stage.TRIALED
    elif sum(it.applied for it in treated) < policy.min_applied * len(treated):
        found, ground, stage = Comparison.INSUFFICIENT, Ground.NOT_APPLIED, Stage.TRIALED
    else:
        found, ground, stage = Comparison.IMPROVED, Ground.BETTER, Stage.ADOPTED
    return Finding(
        comparison=found,
        ground=ground,
        stage=stage,
        final=last or stage is not Stage.TRIALED,
        effect=round(comparison.effect(worst), _PLACES),
        lower=round(lower, _PLACES),
        upper=round(upper, _PLACES),
    )


def _lack(inputs: Inputs, strata: Sequence[Stratum], *arms: Sequence[Sample]) -> Ground | None:
    """Why the arms cannot be compared."""
    if not inputs.policy_current:
        return Ground.POLICY_CHANGED
    if min(map(len, arms)) < inputs.policy.min_attempts:
        return Ground.TOO_FEW
    if not all(it.treatment.total and it.baseline.total for it in strata):
        return Ground.EMPTY_STRATUM
    if any(sum(map(is_missing, arm)) > inputs.policy.max_missing * len(arm) for arm in arms):
        return Ground.MISSING
    return None


def _monitor(inputs: Inputs) -> Finding:
    """Demotion needs no confidence, so it is easier than promotion. Holding on claims no new improvement."""
    known = [it for it in inputs.samples if not is_missing(it)]
    if len(known) < inputs.policy.min_attempts:
        return Finding(comparison=Comparison.INSUFFICIENT, ground=Ground.TOO_FEW, stage=Stage.ADOPTED)
    gain = round(sum((it.result is Result.SUCCESS) - inputs.baseline[it.stratum] for it in known) / len(known), _PLACES)
    if gain > inputs.policy.margin:
        return Finding(comparison=Comparison.INSUFFICIENT, ground=Ground.HOLDING, stage=Stage.ADOPTED, effect=gain)
    return Finding(comparison=Comparison.NOT_IMPROVED, ground=Ground.DEGRADED, stage=Stage.TRIALED, effect=gain)
