"""Opening trials, and taking the verdicts that are due. Only a verdict or a new trial moves a revision's stage."""

import math
import secrets
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from cogg.kernel import notices
from cogg.kernel.chain.records import Entry, EventType
from cogg.kernel.core import Core
from cogg.kernel.failures import denied
from cogg.kernel.skills import revisions, verdicts
from cogg.kernel.skills.policy import SkillPolicy
from cogg.kernel.skills.records import Arm, Inputs, Judged, Purpose, Sample, SkillRecord, Stage, Trial
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Assignment, Revision, table

EVERYTHING = {"all": 1.0}
_MOST_HALVINGS = 20
_NEWS = {
    Stage.ADOPTED: "did better than going without it, and is now validated",
    Stage.TRIALED: "has stopped doing better than going without it, and is on trial again",
    Stage.REVOKED: "is revoked",
}

_assignment = table(Assignment)
_OF_TRIAL = sa.select(_assignment).where(_assignment.c.trial == param("trial")).limit(param("limit"))
_COMPARED = Sql[Assignment](_OF_TRIAL.where(_assignment.c.arm != Arm.MONITOR.value).order_by(_assignment.c.id))
_MONITORED = Sql[Assignment](
    _OF_TRIAL.where(_assignment.c.arm == Arm.MONITOR.value, _assignment.c.graded > param("after")).order_by(
        _assignment.c.graded
    )
)


def trial_of(tx: Tx, seq: int | None) -> Trial:
    trial = revisions.read(tx, seq or 0).trial
    assert trial
    return trial


def verdict_of(tx: Tx, seq: int | None) -> Judged:
    verdict = revisions.read(tx, seq or 0).verdict
    assert verdict
    return verdict


def strata_of(tx: Tx, trial: Trial) -> dict[int, str]:
    return {place: payloads.read(tx, name) for place, name in enumerate(trial.strata)}


def closes_at(attempt: Assignment, policy: SkillPolicy) -> int:
    return attempt.at + policy.window_ms


def begin(core: Core, tx: Tx, name: str, strata: Mapping[str, float], seed: str | None = None) -> None:
    revision = revisions.selected(core, tx, name)
    if revisions.procedure(tx, name).pinned:
        message = f"{name!r} is pinned, so a trial could not withhold it."
        raise denied("SKILL_PINNED", message, "Unpin it with `cogg memory pin NAME --off`.")
    review(core, tx, revision.id)
    if (revision := tx.need(Revision, revision.id)).open:
        message = f"{name!r} is on trial already, in trial {revision.trial}."
        raise denied("TRIAL_OPEN", message, "Let it end, or end it with `cogg skills withdraw NAME`.")
    total = math.fsum(strata.values())
    names = [payloads.put(tx, it) for it in strata]
    _open(core, tx, revision, names, [weight / total for weight in strata.values()], seed)


def _open(
    core: Core, tx: Tx, revision: Revision, strata: Sequence[int], weights: Sequence[float], seed: str | None
) -> None:
    """Each further try has half the alpha of the last, so that trying until luck strikes does not pay."""
    policy = core.settings.skills
    alpha = policy.alpha / 2 ** min(revision.tries, _MOST_HALVINGS)
    trial = Trial(
        policy=policy, alpha=alpha, seed=seed or secrets.token_hex(16), strata=tuple(strata), weights=tuple(weights)
    )
    revisions.append(core, tx, revision, SkillRecord(trial=trial))


def review(core: Core, tx: Tx, revision_id: int, *, asked: bool = False) -> None:
    """Take every verdict that is due. Asking gives a trial no extra look; it only brings a monitoring check forward."""
    before = tx.need(Revision, revision_id)
    if not revisions.is_current(tx, before):
        return
    while (revision := tx.need(Revision, revision_id)).open and (inputs := _due_look(core, tx, revision)):
        _decide(core, tx, revision, inputs)
    if before.stage == Stage.ADOPTED:
        _monitor(core, tx, revision, asked=asked)


def revoke(core: Core, tx: Tx, revision: Revision, purpose: Purpose, cause: Sequence[Assignment] = ()) -> None:
    if revision.stage != Stage.REVOKED and revisions.is_current(tx, revision):
        samples = tuple(map(_sample, cause))
        inputs = Inputs(purpose=purpose, stage=Stage(revision.stage), policy=core.settings.skills, samples=samples)
        _decide(core, tx, revision, inputs)


def _due_look(core: Core, tx: Tx, revision: Revision) -> Inputs | None:
    """A look takes the first attempts in order of assignment, once all have settled: quick outcomes get no say."""
    trial, look = trial_of(tx, revision.trial), revision.looks + 1
    policy, size = trial.policy, verdicts.look_size(trial.policy.quota, look)
    current = policy == core.settings.skills
    if current and policy.quota - revision.places < size:
        return None
    attempts = tx.all(_COMPARED, trial=revision.trial, limit=size)
    if current and any(it.result is None and closes_at(it, policy) > tx.now for it in attempts):
        return None
    return Inputs(
        purpose=Purpose.LOOK,
        stage=Stage(revision.stage),
        policy=policy,
        policy_current=current,
        alpha=trial.alpha,
        look=look,
        weights=trial.weights,
        samples=tuple(map(_sample, attempts)),
    )


def _monitor(core: Core, tx: Tx, revision: Revision, *, asked: bool) -> None:
    policy = core.settings.skills
    attempts = tx.all(_MONITORED, trial=revision.trial, after=revision.monitored, limit=policy.monitor_every)
    if len(attempts) < policy.monitor_every and not asked:
        return
    adoption = verdict_of(tx, revision.adoption).inputs
    cells = (
        verdicts.cell(adoption.samples, Arm.BASELINE, it, missing_succeed=True) for it in range(len(adoption.weights))
    )
    inputs = Inputs(
        purpose=Purpose.MONITORING,
        stage=Stage.ADOPTED,
        policy=policy,
        weights=adoption.weights,
        samples=tuple(map(_sample, attempts)),
        baseline=tuple(cell.rate for cell in cells),
    )
    if _decide(core, tx, revision, inputs) is Stage.TRIALED:
        trial = trial_of(tx, revision.trial)
        _open(core, tx, revision, trial.strata, trial.weights, f"{trial.seed}+")


def _decide(core: Core, tx: Tx, revision: Revision, inputs: Inputs) -> Stage:
    finding, entry = verdicts.judge(inputs), Entry()
    if finding.stage != revision.stage:
        news = f"The skill {payloads.read(tx, revision.key)!r} {_NEWS[finding.stage]}."
        notices.tell(tx, entry, EventType.SKILL_JUDGED, news)
    verdict = Judged(trial=revision.trial, inputs=inputs, finding=finding)
    revisions.append(core, tx, revision, SkillRecord(verdict=verdict), entry)
    return finding.stage


def _sample(attempt: Assignment) -> Sample:
    return Sample(
        attempt=attempt.id,
        arm=attempt.arm or Arm.MONITOR,
        stratum=attempt.stratum,
        result=attempt.result,
        outcome=attempt.graded,
        applied=bool(attempt.applied),
        by_model=bool(attempt.by_model),
    )
