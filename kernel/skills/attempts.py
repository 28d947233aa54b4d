"""Assigning attempts before their results are known, and recording what was observed of them."""

from typing import NamedTuple

import sqlalchemy as sa

from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError, denied
from cogg.kernel.skills import library, revisions, trials
from cogg.kernel.skills.records import Arm, Attempted, Observed, Observer, Purpose, Result, SkillRecord, Stage
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Assignment, Grading, Payload, Revision, table

MOST_OUTCOMES = 100  # of one attempt

_grading = table(Grading)
_OUTCOMES = Sql[Grading](
    sa.select(_grading)
    .where(_grading.c.revision == param("revision"), _grading.c.attempt == param("attempt"))
    .order_by(_grading.c.id)
)


class Observation(NamedTuple):
    status: Result
    observer: Observer
    by: str | None = None
    key: str | None = None
    comment: str | None = None
    terminal: bool = True
    severe: bool = False
    correct: bool = False


def arm_of(revision: Revision, unit: str) -> Arm | None:
    return Arm.MONITOR if revision.stage == Stage.ADOPTED else library.coin(revision, unit)


def begin(core: Core, tx: Tx, name: str, stratum: str | None) -> int:
    """An attempt that a host makes by itself. The host cannot choose its arm."""
    revision = revisions.selected(core, tx, name)
    trials.review(core, tx, revision.id)
    if (revision := tx.need(Revision, revision.id)).stage == Stage.REVOKED:
        raise denied("SKILL_REVOKED", f"{name!r} is revoked.", "Revise it, or put it on trial again.")
    arm, place = arm_of(revision, f"record {tx.state.seq + 1}"), 0
    if arm:
        strata = trials.strata_of(tx, trials.trial_of(tx, revision.trial))
        places = [place for place, it in strata.items() if it == stratum or (stratum is None and len(strata) == 1)]
        if not places:
            raise ConfigError("INVALID_ARGUMENT", f"`stratum` must be one of: {', '.join(strata.values())}.")
        place = places[0]
    attempt = Attempted(trial=revision.trial if arm else None, arm=arm, stratum=place, applied=arm is not Arm.BASELINE)
    return revisions.append(core, tx, revision, SkillRecord(attempt=attempt))


def need(tx: Tx, attempt: int) -> Assignment:
    row = tx.get(Assignment, attempt)
    if row is None or not tx.need(Payload, tx.need(Revision, row.revision).text).salt:
        raise unknown(attempt)
    return row


def unknown(attempt: int) -> ConfigError:
    action = "`cogg skills attempts NAME` lists them."
    return ConfigError("UNKNOWN_ATTEMPT", f"There is no attempt {attempt} at a skill.", action=action)


def outcomes(tx: Tx, attempt: Assignment) -> dict[int, Observed]:
    rows = tx.all(_OUTCOMES, revision=attempt.revision, attempt=attempt.id)
    return {row.id: outcome for row in rows if (outcome := revisions.read(tx, row.id).outcome)}


def observe(core: Core, tx: Tx, attempt: Assignment, seen: Observation) -> None:
    """However many outcomes an attempt has, it is one sample. If they disagree, its result is unknown."""
    earlier = list(outcomes(tx, attempt).values())
    if seen.key and any(payloads.read(tx, it.key) == seen.key for it in earlier):
        return
    if len(earlier) >= MOST_OUTCOMES:
        raise denied("TOO_MANY_OUTCOMES", f"Attempt {attempt.id} has {MOST_OUTCOMES} outcomes already.")
    policy = trials.trial_of(tx, attempt.trial).policy if attempt.trial else core.settings.skills
    observer = Observer.MODEL if _is_own_name(core, seen.by) else seen.observer
    trusted = observer in policy.observers
    in_time = tx.now < trials.closes_at(attempt, policy) or (seen.correct and attempt.result is not None)
    counted = trusted and seen.terminal and in_time
    agrees = seen.correct or attempt.result in (None, seen.status)
    outcome = Observed(
        attempt=attempt.id,
        status=seen.status,
        observer=observer,
        counted=counted,
        result=(seen.status if agrees else Result.UNKNOWN) if counted else None,
        terminal=seen.terminal,
        severe=seen.severe,
        corrects=seen.correct,
        by=payloads.put(tx, seen.by) if seen.by else None,
        key=payloads.put(tx, seen.key) if seen.key else None,
        comment=payloads.put(tx, seen.comment) if seen.comment else None,
    )
    revision = tx.need(Revision, attempt.revision)
    revisions.append(core, tx, revision, SkillRecord(outcome=outcome))
    if seen.severe and trusted and attempt.matched and attempt.arm != Arm.BASELINE:
        trials.revoke(core, tx, revision, Purpose.SAFETY, [tx.need(Assignment, attempt.id)])
    trials.review(core, tx, revision.id)


def _is_own_name(core: Core, name: str | None) -> bool:
    own = (core.name, *(it for step in core.settings.route for it in (step.name, step.model)))
    return (name or "").strip().casefold() in {it.casefold() for it in own if it}
