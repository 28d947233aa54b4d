"""What a tick made of the procedures that it recalled, and the attempts that follow from that."""

from fnmatch import fnmatchcase

from cogg.kernel.beliefs.reading import Reading
from cogg.kernel.chain.records import Entry
from cogg.kernel.core import Core
from cogg.kernel.memory import items
from cogg.kernel.seam.proposal import NoteType, Proposal, Transition
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.skills import attempts, book, labels, revisions, trials
from cogg.kernel.skills.attempts import Observation
from cogg.kernel.skills.records import Arm, Attempted, Decision, Observer, Result, SkillRecord
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Assignment, Note, Revision
from cogg.kernel.tick.present import Draft

_ACTS = (Transition.SPEECH, Transition.TOOL_ACTION)
# How the call ended, and never what it returned, which a model may have chosen.
_RESULTS = {
    ActionState.SUCCEEDED: Result.SUCCESS,
    ActionState.FAILED: Result.FAILURE,
    ActionState.OUTCOME_UNKNOWN: Result.UNKNOWN,
}


def record(core: Core, tx: Tx, draft: Draft, proposal: Proposal) -> None:
    """Runs in the commit's transaction, so an attempt is assigned before anything is dispatched or said."""
    cited = (*proposal.sources, *(proposal.action.sources if proposal.action else ()))
    result = draft.present.occasion.result
    if not (draft.manifest.procedures or cited or result):
        return
    episode = labels.episode(draft.occasion)
    if result:
        _grade(core, tx, episode, _RESULTS.get(result.state, Result.ABORTED), result.action.tool)
    _decide(core, tx, draft, proposal, episode, items.existing(tx, cited))
    if not proposal.action:
        _grade(core, tx, episode, Result.ABORTED)


def _decide(core: Core, tx: Tx, draft: Draft, proposal: Proposal, episode: int, used: tuple[int, ...]) -> None:
    retrieved, present = draft.manifest.procedures, draft.present
    notes = (tx.get(Note, item) for item in dict.fromkeys((*retrieved, *used)))
    procedures = [note for note in notes if note and note.type == NoteType.PROCEDURE]
    if not procedures:
        return
    known = {note.item: it for note in procedures if (it := book.revision_of(tx, note.text))}
    applied = [note.item for note in procedures if note.item in used and proposal.kind in _ACTS]
    shown = (item for item in (*present.pinned, *present.memory) if item.type is NoteType.PROCEDURE)
    decision = Decision(
        tick=tx.state.tick,
        episode=episode,
        transition=proposal.kind,
        retrieved=retrieved,
        shown=tuple(items.number(item.id) for item in shown),
        used=used,
        applied=tuple(applied),
        revisions=tuple(known[item].id for item in applied if item in known),
    )
    core.append(tx, Entry(skill=SkillRecord(decision=decision)))
    attempted = {row.revision for row in tx.all(book.OF_EPISODE, episode=episode)}
    for note in procedures:
        if (revision := known.get(note.item)) and revision.id not in attempted:
            attempted.add(revision.id)
            _assign(core, tx, draft, decision, note, revision)


def _assign(core: Core, tx: Tx, draft: Draft, decision: Decision, note: Note, revision: Revision) -> None:
    """What enters a trial is settled by the occasion alone. If the answer had a say, a model could pick its cases."""
    occasion = draft.present.occasion
    heard = occasion.result.request if occasion.result else f"{occasion.text or ''}\n{occasion.reason or ''}"
    when = revisions.scope(tx, revision).when
    matched, applied = not when or bool(revisions.mentioned(when, heard)), note.item in decision.applied
    arm, stratum = attempts.arm_of(revision, str(decision.episode)), 0
    enters = (
        matched
        and note.item in decision.retrieved
        and (revision.trial or 0) <= draft.manifest.seq
        and occasion.result is None
        and (arm is Arm.MONITOR or not note.pinned)
        and not Reading(tx).undermined(note)
    )
    if not enters:
        arm = None
    if arm:
        strata = list(trials.strata_of(tx, trials.trial_of(tx, revision.trial)).values())
        named = [place for place, name in enumerate(strata) if name == occasion.kind]
        stratum = min(named + revisions.mentioned(strata, heard), default=len(strata) - 1)
    if arm or applied:
        attempt = Attempted(
            trial=revision.trial if arm else None,
            arm=arm,
            stratum=stratum,
            episode=decision.episode,
            tick=decision.tick,
            matched=matched,
            applied=applied,
            by_model=draft.manifest.dialect is not None,
        )
        revisions.append(core, tx, revision, SkillRecord(attempt=attempt))
        trials.review(core, tx, revision.id)


def _grade(core: Core, tx: Tx, episode: int, status: Result, tool: str | None = None) -> None:
    """The first call of a skill's tool grades the attempt. Without `tool`, the episode has ended with no such call."""
    for row in tx.all(book.OF_EPISODE, episode=episode):
        wanted = revisions.scope(tx, tx.need(Revision, row.revision)).tool
        if wanted and (tool is None or fnmatchcase(tool, wanted)) and _is_open(tx, row):
            attempts.observe(core, tx, row, Observation(status, Observer.TOOL))


def _is_open(tx: Tx, attempt: Assignment) -> bool:
    seen = attempts.outcomes(tx, attempt).values()
    return len(seen) < attempts.MOST_OUTCOMES and not any(it.observer is Observer.TOOL for it in seen)
