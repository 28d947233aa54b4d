"""How often a trial promotes a skill of known effect: seeded simulations of the verdict rule, looks included."""

import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks import report
from cogg.kernel.skills import verdicts
from cogg.kernel.skills.policy import Rule, SkillPolicy
from cogg.kernel.skills.records import Arm, Inputs, Purpose, Result, Sample, Stage

TRIALS = 2000


class World(NamedTuple):
    """By stratum: the success rates without and with the skill, and how often it comes up. Weights are equal."""

    without: Sequence[float]
    with_skill: Sequence[float]
    mix: Sequence[float] = (1,)
    unrated: float = 0  # the share of the skill's failures, and of the baseline's successes, that get no outcome


def _attempt(world: World, number: int, dice: random.Random) -> Sample:
    arm = dice.choice((Arm.TREATMENT, Arm.BASELINE))
    (stratum,) = dice.choices(range(len(world.mix)), world.mix)
    success = dice.random() < (world.with_skill if arm is Arm.TREATMENT else world.without)[stratum]
    hidden = success == (arm is Arm.BASELINE) and dice.random() < world.unrated
    result = None if hidden else Result.SUCCESS if success else Result.FAILURE
    return Sample(attempt=number, arm=arm, stratum=stratum, result=result, applied=arm is Arm.TREATMENT)


def trial(world: World, policy: SkillPolicy, dice: random.Random) -> tuple[Stage, int]:
    """How it ended, and after how many attempts."""
    samples: list[Sample] = []
    fixed = {"policy": policy, "alpha": policy.alpha, "weights": [1 / len(world.mix)] * len(world.mix)}
    for look in range(1, len(verdicts.SHARES) + 1):
        samples += [_attempt(world, it, dice) for it in range(len(samples), verdicts.look_size(policy.quota, look))]
        finding = verdicts.judge(Inputs(purpose=Purpose.LOOK, stage=Stage.TRIALED, look=look, samples=samples, **fixed))
        if finding.final:
            break
    return finding.stage, len(samples)


def simulate(world: World, policy: SkillPolicy, trials: int) -> tuple[Counter[Stage], float]:
    """The share of trials that ended in each stage, and their mean length."""
    dice = random.Random(1)
    ends = [trial(world, policy, dice) for _ in range(trials)]
    shares = Counter({stage: count / trials for stage, count in Counter(stage for stage, _ in ends).items()})
    return shares, sum(length for _, length in ends) / trials


USELESS = {
    "50% either way": World([0.5], [0.5]),
    "90% either way": World([0.9], [0.9]),
    "two uneven strata": World([0.9, 0.3], [0.9, 0.3], (0.85, 0.15)),
    "a rater who hides bad news": World([0.5], [0.5], unrated=0.3),
}
BETTER = {
    "50% to 80%": World([0.5], [0.8]),
    "20% to 50%": World([0.2], [0.5]),
    "two strata, 30 points each": World([0.6, 0.3], [0.9, 0.6], (0.6, 0.4)),
}


def main() -> None:
    usual = SkillPolicy()
    for name, world in USELESS.items():
        report.target(
            f"No effect, {name}: promoted", 100 * simulate(world, usual, TRIALS)[0][Stage.ADOPTED], most=5, unit="%"
        )
    for name, world in BETTER.items():
        report.target(
            f"Better, {name}: promoted", 100 * simulate(world, usual, TRIALS)[0][Stage.ADOPTED], least=80, unit="%"
        )
    for name, world, policy in (
        ("50% to 80%", World([0.5], [0.8]), usual),
        ("50% to 70%", World([0.5], [0.7]), usual),
        ("50% to 70%, quota 300", World([0.5], [0.7]), SkillPolicy(quota=300)),
        ("50% to 20%", World([0.5], [0.2]), usual),
        ("50% either way, margin 0", World([0.5], [0.5]), SkillPolicy(margin=0)),
        ("50% to 80%, Hoeffding", World([0.5], [0.8]), SkillPolicy(rule=Rule.HOEFFDING)),
    ):
        shares, length = simulate(world, policy, TRIALS)
        ended = f"promoted {shares[Stage.ADOPTED]:.1%}, revoked {shares[Stage.REVOKED]:.1%}"
        report.row(name, f"{ended}, {length:.0f} attempts on average")
    report.row("Learning by a language model", "not_run")


if __name__ == "__main__":
    main()
