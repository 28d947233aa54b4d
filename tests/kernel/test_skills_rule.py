"""The verdict rule as a pure function. A number is that of a KIP scenario."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import skills as simulation
from cogg.kernel.skills import comparison, verdicts
from cogg.kernel.skills.comparison import Cell, Stratum
from cogg.kernel.skills.policy import Rule, SkillPolicy
from cogg.kernel.skills.records import Inputs, Sample, Stage


def samples(arm, *cells, applied=True):
    """Each cell is a stratum's successes, failures and, if there are any, missing outcomes."""
    return [
        Sample(attempt=0, arm=arm, stratum=stratum, result=result, applied=applied)
        for stratum, counts in enumerate(cells)
        for result, count in zip(("success", "failure", None), counts, strict=False)
        for _ in range(count)
    ]


def look(treatment, baseline, *, applied=True, stage="trialed", **policy):
    drawn = samples("treatment", *treatment, applied=applied) + samples("baseline", *baseline)
    weights = [1 / len(treatment)] * len(treatment)
    fixed = {"policy": SkillPolicy(**policy), "alpha": 0.05, "look": 4, "weights": weights}
    return verdicts.judge(Inputs(purpose="look", stage=stage, samples=drawn, **fixed))


@pytest.mark.parametrize("rule", Rule)
def test_004_an_easier_mix_of_tasks_is_no_improvement(rule):
    found = look([(72, 18), (3, 7)], [(9, 1), (36, 54)], rule=rule)
    assert (found.comparison, found.effect, found.stage) == ("not_improved", -0.1, "trialed")
    assert look([(75, 25)], [(45, 55)], rule=rule).comparison == "improved"  # the same attempts, pooled


@pytest.mark.parametrize("rule", Rule)
@pytest.mark.parametrize(
    ("treatment", "baseline", "ground"),
    [
        ([(50, 0)], [], "too_few"),
        ([(4, 0)], [(0, 50)], "too_few"),
        ([(50, 0), (50, 0)], [(0, 50), ()], "empty_stratum"),
        ([(70, 0, 30)], [(0, 100)], "missing_outcomes"),
        ([(100, 0)], [(0, 70, 30)], "missing_outcomes"),
    ],
)
def test_019_neither_rule_claims_a_gain_without_comparable_arms(rule, treatment, baseline, ground):
    found = look(treatment, baseline, rule=rule)
    assert (found.comparison, found.ground, found.stage, found.effect) == ("insufficient", ground, "trialed", None)


def test_missing_outcomes_count_against_the_skill_but_do_not_condemn_it():
    assert look([(50, 30, 20)], [(30, 50, 20)]).effect == 0
    assert look([(30, 50, 20)], [(50, 30, 20)]).stage == "trialed"
    assert look([(30, 70)], [(70, 30)]).stage == "revoked"


def test_a_skill_that_was_only_retrieved_gets_no_credit_unless_the_policy_says_so():
    assert look([(50, 0)], [(0, 50)], applied=False).ground == "not_applied"
    assert look([(50, 0)], [(0, 50)], applied=False, min_applied=0).stage == "adopted"


@pytest.mark.parametrize("stage", ["proposed", "revoked"])
def test_018_only_a_skill_on_trial_can_be_promoted(stage):
    with pytest.raises(ValueError, match=stage):
        look([(50, 0)], [(0, 50)], stage=stage)


@pytest.mark.parametrize(
    ("treatment", "baseline", "bounds"),
    [((56, 70), (48, 80), (0.0524, 0.3339)), ((9, 10), (3, 10), (0.1705, 0.8090)), ((10, 10), (0, 20), (0.6791, 1))],
)
def test_the_wilson_rule_gives_newcombes_intervals(treatment, baseline, bounds):
    strata = [Stratum(1, Cell(*treatment), Cell(*baseline))]
    found = [bound(Rule.WILSON, strata, 0.025) for bound in (comparison.lower_bound, comparison.upper_bound)]
    assert found == pytest.approx(bounds, abs=1e-4)


cells = st.tuples(st.integers(0, 30), st.integers(1, 30))


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=3), st.sampled_from(Rule))
def test_the_bounds_hold_the_effect_and_one_more_success_never_lowers_it(strata, rule):
    treatment, baseline = map(list, zip(*strata, strict=True))
    (successes, failures), *rest = treatment
    before, after = (look(it, baseline, rule=rule) for it in (treatment, [(successes + 1, failures - 1), *rest]))
    if before.effect is not None:
        assert -1 <= before.lower <= before.effect <= before.upper <= 1
        assert after.effect > before.effect


@pytest.mark.parametrize("world", simulation.USELESS.values(), ids=simulation.USELESS)
def test_a_useless_skill_is_promoted_in_at_most_one_trial_of_twenty(world):
    assert simulation.simulate(world, SkillPolicy(), 300)[0][Stage.ADOPTED] <= 0.05


@pytest.mark.parametrize("world", simulation.BETTER.values(), ids=simulation.BETTER)
def test_a_clearly_better_skill_is_promoted_in_at_least_four_of_five(world):
    assert simulation.simulate(world, SkillPolicy(), 300)[0][Stage.ADOPTED] >= 0.8
