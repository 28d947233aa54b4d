"""The tables that follow from skill records, and the look-ups that a present needs."""

import hashlib

import sqlalchemy as sa

from cogg.kernel.skills.records import Arm, Attempted, Judged, Purpose, SkillRecord, Stage
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Assignment, Grading, Revision, table

_revision, _assignment = table(Revision), table(Assignment)
_NEWEST = sa.select(_revision).order_by(_revision.c.id.desc())
_OF_TEXT = Sql[Revision](_NEWEST.where(_revision.c.text == param("text")).limit(1))
OF_KEY = Sql[Revision](_NEWEST.where(_revision.c.key == param("key")))
OF_EPISODE = Sql[Assignment](
    sa.select(_assignment).where(_assignment.c.episode == param("episode")).order_by(_assignment.c.id)
)


def revision_of(tx: Tx, text: int) -> Revision | None:
    """A version of a note that only pins or revalidates it has the same text, and so the same revision."""
    return tx.one(_OF_TEXT, text=text)


def assignment(tx: Tx, revision: Revision, episode: int) -> Assignment | None:
    return next((row for row in tx.all(OF_EPISODE, episode=episode) if row.revision == revision.id), None)


def coin(revision: Revision, unit: str) -> Arm | None:
    """The arm of an episode or of a host's attempt, while a trial takes attempts. A retry gets the same one."""
    if not revision.places:
        return None
    return Arm.TREATMENT if hashlib.sha256(f"{revision.seed}:{unit}".encode()).digest()[0] & 1 else Arm.BASELINE


def apply(tx: Tx, record: SkillRecord, seq: int, at: int) -> None:
    if decision := record.decision:
        for row in tx.all(OF_EPISODE, episode=decision.episode):
            applied = row.applied or row.revision in decision.revisions
            tx.update(Assignment, row.id, tick=row.tick or decision.tick, applied=int(applied))
        return
    if record.revised:
        tx.insert(Revision, id=seq, key=record.revised.key, text=record.procedure, stage=Stage.PROPOSED.value)
        return
    revision = tx.need(Revision, record.revision)
    if trial := record.trial:
        opened = {"trial": seq, "open": 1, "seed": trial.seed, "places": trial.policy.quota, "looks": 0}
        tx.update(Revision, revision.id, stage=Stage.TRIALED.value, tries=revision.tries + 1, adoption=None, **opened)
    elif record.attempt:
        _assign(tx, revision, record.attempt, seq, at)
    elif outcome := record.outcome:
        tx.insert(Grading, id=seq, revision=revision.id, attempt=outcome.attempt)
        if outcome.counted and outcome.result:
            tx.update(Assignment, outcome.attempt, result=outcome.result.value, graded=seq)
    elif record.verdict:
        tx.insert(Grading, id=seq, revision=revision.id)
        _move(tx, revision, record.verdict, seq)


def _assign(tx: Tx, revision: Revision, attempt: Attempted, seq: int, at: int) -> None:
    flags = {name: int(getattr(attempt, name)) for name in ("matched", "applied", "by_model")}
    tx.insert(Assignment, id=seq, revision=revision.id, at=at, **attempt.model_dump(mode="json") | flags)
    if attempt.arm in (Arm.TREATMENT, Arm.BASELINE):
        tx.update(Revision, revision.id, places=revision.places - 1)


def _move(tx: Tx, revision: Revision, verdict: Judged, seq: int) -> None:
    finding = verdict.finding
    values: dict[str, object] = {"stage": finding.stage.value, "verdict": seq}
    if verdict.inputs.purpose is Purpose.LOOK:
        values["looks"] = verdict.inputs.look
        if finding.stage is Stage.ADOPTED:
            values |= {"adoption": seq, "tries": 0}
    elif len(samples := verdict.inputs.samples) >= verdict.inputs.policy.monitor_every:
        values["monitored"] = samples[-1].outcome
    if finding.final:
        values |= {"open": 0, "places": 0}
    tx.update(Revision, revision.id, **values)
