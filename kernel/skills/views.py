"""Skills, their attempts and their verdicts, as a person reads them."""

from itertools import islice
from typing import Literal

import sqlalchemy as sa

from cogg.kernel import clock
from cogg.kernel.beliefs import standing
from cogg.kernel.beliefs.reading import Reading
from cogg.kernel.chain import log
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.memory import items, notes
from cogg.kernel.seam.present import Standing
from cogg.kernel.seam.proposal import NoteType, Transition
from cogg.kernel.skills import attempts, library, revisions, trials, verdicts
from cogg.kernel.skills.policy import SkillPolicy
from cogg.kernel.skills.records import Arm, Comparison, Finding, Inputs, Observer, Result, Stage
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Assignment, Grading, Note, Payload, Record, Revision, table
from cogg.kernel.values import Frozen, Moment

_assignment, _grading = table(Assignment), table(Grading)
_NEWEST = sa.select(_assignment).where(_assignment.c.revision == param("revision")).order_by(_assignment.c.id.desc())
_ATTEMPTS = Sql[Assignment](_NEWEST.limit(param("limit")))
_PENDING = Sql[Assignment](
    _NEWEST.where(_assignment.c.result.is_(None), _assignment.c.at > param("since")).limit(param("limit"))
)
_VERDICTS = Sql[Grading](
    sa.select(_grading)
    .where(_grading.c.revision == param("revision"), _grading.c.attempt.is_(None))
    .order_by(_grading.c.id)
)


class OpenTrial(Frozen):
    id: int
    attempts: int
    quota: int
    next_look: int  # the attempts that must have settled before it
    strata: tuple[tuple[str, float], ...]


class Skill(Frozen):
    name: str
    id: str  # the handle of its note
    text: str
    label: Standing
    stage: Stage = Stage.PROPOSED
    revision: int | None = None  # None until a host gives this text a family or a trial
    family: str | None = None
    when: tuple[str, ...] = ()
    tool: str | None = None
    trial: OpenTrial | None = None
    verdict: int | None = None  # this revision's newest
    finding: Finding | None = None


class Skills(Frozen):
    skills: tuple[Skill, ...] = ()  # oldest first


class SkillOutcome(Frozen):
    id: int
    status: Result
    observer: Observer
    counted: bool
    corrected: bool
    by: str | None
    comment: str | None


class SkillAttempt(Frozen):
    id: int
    skill: str
    revision: int
    at: Moment
    trial: int | None
    arm: Arm | None
    stratum: str | None
    occasion: int | None  # None for a host's attempt
    tick: int | None  # None until its occasion is answered
    procedure: str | None  # what to follow; None in the baseline arm
    applied: bool
    result: Result | None
    outcomes: tuple[SkillOutcome, ...]


class SkillAttempts(Frozen):
    attempts: tuple[SkillAttempt, ...] = ()  # oldest first


class SkillDecision(Frozen):
    tick: int
    transition: Transition
    retrieved: tuple[str, ...]
    shown: tuple[str, ...]
    used: tuple[str, ...]
    applied: tuple[str, ...]


class Tally(Frozen):
    stratum: str
    weight: float
    arm: Arm
    successes: int
    missing: int
    attempts: int


class Explanation(Frozen):
    verdict: int
    skill: str
    revision: int
    trial: int | None
    at: Moment
    finding: Finding
    replay: Literal["reproduced", "differs", "unavailable"]
    learning: Comparison | Literal["not_run"]  # `not_run` unless a language model made every attempt
    tallies: tuple[Tally, ...] = ()
    inputs: Inputs | None = None
    verdicts: tuple[int, ...]  # all of this revision's


def listing(core: Core, limit: int) -> Skills:
    if not core.born:
        return Skills()
    with core.read() as tx:
        rows = notes.all_current(tx, type=NoteType.PROCEDURE)
        return Skills(skills=tuple(skill(tx, note) for note in reversed(list(islice(rows, limit)))))


def skill(tx: Tx, note: Note) -> Skill:
    plain = Skill(
        name=payloads.read(tx, note.key),
        id=f"n{note.item}",
        text=payloads.read(tx, note.text),
        label=standing.of(Reading(tx), note.item) or Standing.UNPROVEN,
    )
    revision = library.revision_of(tx, note.text)
    if revision is None:
        before = tx.one(library.OF_KEY, key=note.key)
        return plain.model_copy(update=revisions.scope(tx, before)._asdict()) if before else plain
    standing_now = {
        "stage": Stage(revision.stage),
        "revision": revision.id,
        "trial": _open_trial(tx, revision) if revision.open else None,
        "verdict": revision.verdict,
        "finding": trials.verdict_of(tx, revision.verdict).finding if revision.verdict else None,
    }
    return plain.model_copy(update=revisions.scope(tx, revision)._asdict() | standing_now)


def _open_trial(tx: Tx, revision: Revision) -> OpenTrial:
    trial = trials.trial_of(tx, revision.trial)
    quota = trial.policy.quota
    return OpenTrial(
        id=revision.trial,
        attempts=quota - revision.places,
        quota=quota,
        next_look=verdicts.look_size(quota, revision.looks + 1),
        strata=tuple(zip(trials.strata_of(tx, trial).values(), trial.weights, strict=True)),
    )


def attempts_of(core: Core, tx: Tx, name: str, *, limit: int, pending: bool) -> SkillAttempts:
    revision = library.revision_of(tx, revisions.procedure(tx, name).text)
    if revision is None:
        return SkillAttempts()
    if pending:
        policy: SkillPolicy = trials.trial_of(tx, revision.trial).policy if revision.trial else core.settings.skills
        rows = tx.all(_PENDING, revision=revision.id, since=tx.now - policy.window_ms, limit=limit)
    else:
        rows = tx.all(_ATTEMPTS, revision=revision.id, limit=limit)
    return SkillAttempts(attempts=tuple(attempt(core, tx, row) for row in reversed(rows)))


def attempt(core: Core, tx: Tx, row: Assignment) -> SkillAttempt:
    revision, seen = tx.need(Revision, row.revision), attempts.outcomes(tx, row)
    correction = max((seq for seq, it in seen.items() if it.corrects and it.counted), default=0)
    return SkillAttempt(
        id=row.id,
        skill=payloads.read(tx, revision.key),
        revision=revision.id,
        at=clock.stamp(row.at, core.settings.zone),
        trial=row.trial,
        arm=row.arm,
        stratum=trials.strata_of(tx, trials.trial_of(tx, row.trial))[row.stratum] if row.trial else None,
        occasion=row.episode,
        tick=row.tick,
        procedure=None if row.arm == Arm.BASELINE else payloads.read(tx, revision.text),
        applied=bool(row.applied),
        result=row.result,
        outcomes=tuple(
            SkillOutcome(
                id=seq,
                status=it.status,
                observer=it.observer,
                counted=it.counted,
                corrected=seq < correction,
                by=payloads.read(tx, it.by),
                comment=payloads.read(tx, it.comment),
            )
            for seq, it in seen.items()
        ),
    )


def decision(tx: Tx, tick: int) -> SkillDecision | None:
    """A decision is among the skill records that directly follow its commit."""
    commit = next(log.commits(tx, tick, tick), None)
    seq = commit.entry.seq if commit else tx.state.seq
    while (row := tx.get(Record, seq := seq + 1)) and (record := log.parse(row).entry.skill):
        if made := record.decision:
            parts = ("retrieved", "shown", "used", "applied")
            handles = {part: tuple(it.id for it in items.load(tx, getattr(made, part))) for part in parts}
            return SkillDecision(tick=made.tick, transition=made.transition, **handles)
    return None


def explain(core: Core, tx: Tx, which: str | int) -> Explanation:
    """A verdict by its id, or a skill's newest, worked out again from the inputs that its record keeps."""
    seq = which if isinstance(which, int) else skill(tx, revisions.procedure(tx, which)).verdict
    row = tx.get(Grading, seq) if seq else None
    if row is None or row.attempt is not None:
        raise no_verdict(which)
    revision, verdict = tx.need(Revision, row.revision), trials.verdict_of(tx, row.id)
    inputs, kept = verdict.inputs, bool(tx.need(Payload, revision.text).salt)
    by_models = inputs.samples and all(it.by_model for it in inputs.samples)
    return Explanation(
        verdict=row.id,
        skill=payloads.read(tx, revision.key),
        revision=revision.id,
        trial=verdict.trial,
        at=clock.stamp(log.at_seq(tx, row.id).entry.at, core.settings.zone),
        finding=verdict.finding,
        replay="unavailable" if not kept else "reproduced" if verdicts.judge(inputs) == verdict.finding else "differs",
        learning=verdict.finding.comparison if by_models else "not_run",
        tallies=_tallies(tx, verdict.trial, inputs) if kept and inputs.weights else (),
        inputs=inputs if kept else None,
        verdicts=tuple(it.id for it in tx.each(_VERDICTS, revision=revision.id)),
    )


def no_verdict(which: str | int) -> ConfigError:
    message = f"There is no verdict {which}." if isinstance(which, int) else f"{which!r} has no verdict yet."
    return ConfigError("UNKNOWN_VERDICT", message, action="`cogg skills` shows how far each trial is.")


def _tallies(tx: Tx, trial: int | None, inputs: Inputs) -> tuple[Tally, ...]:
    tallies = []
    for place, name in trials.strata_of(tx, trials.trial_of(tx, trial)).items():
        for arm in (Arm.MONITOR,) if inputs.baseline else (Arm.TREATMENT, Arm.BASELINE):
            least, most = (verdicts.cell(inputs.samples, arm, place, missing_succeed=it) for it in (False, True))
            counts = {"successes": least.successes, "missing": most.successes - least.successes}
            tallies.append(Tally(stratum=name, weight=inputs.weights[place], arm=arm, attempts=least.total, **counts))
    return tuple(tallies)
