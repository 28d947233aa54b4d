"""What a tick made of the procedures that it recalled, and the attempts that follow from that."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from cogg.kernel.beliefs.reading import Reading
from cogg.kernel.chain.records import Entry
from cogg.kernel.core import Core
from cogg.kernel.memory import items
from cogg.kernel.seam.present import Occasion
from cogg.kernel.seam.proposal import NoteType, Proposal, Transition
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.skills import attempts, labels, library, revisions, trials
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


def enrol(core: Core, tx: Tx, draft: Draft) -> None:
    """Runs at admission, so the occasion alone settles what enters a trial.

    If the answer had a say, a model could pick its cases, if only by abstaining from the hard ones.
    """
    occasion = draft.present.occasion
    if not draft.manifest.procedures or occasion.result:
        return
    episode = labels.episode(draft.occasion)
    for note, revision in _unattempted(tx, episode, draft.manifest.procedures):
        arm = attempts.arm_of(revision, str(episode))
        if (
            arm
            and (revision.trial or 0) <= draft.manifest.seq
            and (arm is Arm.MONITOR or not note.pinned)
            and _matches(tx, revision, occasion)
            and not Reading(tx).undermined(note)
        ):
            strata = list(trials.strata_of(tx, trials.trial_of(tx, revision.trial)).values())
            named = [place for place, name in enumerate(strata) if name == occasion.kind]
            stratum = min(named + revisions.mentioned(strata, _heard(occasion)), default=len(strata) - 1)
            _assign(core, tx, draft, revision, trial=revision.trial, arm=arm, stratum=stratum)


def record(core: Core, tx: Tx, draft: Draft, proposal: Proposal) -> None:
    """Runs in the commit's transaction, so the decision is signed before anything is dispatched or said."""
    cited = (*proposal.sources, *(proposal.action.sources if proposal.action else ()))
    result = draft.present.occasion.result
    if not (draft.manifest.procedures or cited or result):
        return
    _grade_call(core, tx, draft)
    _decide(core, tx, draft, proposal, items.existing(tx, cited))
    if not proposal.action:
        _grade(core, tx, labels.episode(draft.occasion), Result.ABORTED)


def abstained(core: Core, tx: Tx, draft: Draft) -> None:
    if draft.manifest.procedures or draft.present.occasion.result:
        _grade_call(core, tx, draft)
        _grade(core, tx, labels.episode(draft.occasion), Result.ABORTED)


def _decide(core: Core, tx: Tx, draft: Draft, proposal: Proposal, used: tuple[int, ...]) -> None:
    retrieved, present = draft.manifest.procedures, draft.present
    procedures = _procedures(tx, (*retrieved, *used))
    if not procedures:
        return
    shown = [items.number(it.id) for it in (*present.pinned, *present.memory) if it.type is NoteType.PROCEDURE]
    # A model that has no way to cite is taken to follow what it is shown. The trial then judges whether showing helps.
    followed = used if draft.ask.substrate.profile.cites else shown
    applied = [note for note in procedures if note.item in followed and proposal.kind in _ACTS]
    decision = Decision(
        tick=tx.state.tick,
        episode=labels.episode(draft.occasion),
        transition=proposal.kind,
        retrieved=retrieved,
        shown=tuple(shown),
        used=used,
        applied=tuple(note.item for note in applied),
        revisions=tuple(it.id for note in applied if (it := library.revision_of(tx, note.text))),
    )
    core.append(tx, Entry(skill=SkillRecord(decision=decision)))
    for _, revision in _unattempted(tx, decision.episode, decision.applied):
        matched = _matches(tx, revision, present.occasion)
        _assign(core, tx, draft, revision, tick=decision.tick, matched=matched, applied=True)


def _procedures(tx: Tx, among: Iterable[int]) -> list[Note]:
    notes = (tx.get(Note, item) for item in dict.fromkeys(among))
    return [note for note in notes if note and note.type == NoteType.PROCEDURE]


def _unattempted(tx: Tx, episode: int, among: Iterable[int]) -> Iterator[tuple[Note, Revision]]:
    """The skills among these items at which the episode has no attempt yet."""
    for note in _procedures(tx, among):
        if (revision := library.revision_of(tx, note.text)) and not library.assignment(tx, revision, episode):
            yield note, revision


def _heard(occasion: Occasion) -> str:
    return occasion.result.request if occasion.result else f"{occasion.text or ''}\n{occasion.reason or ''}"


def _matches(tx: Tx, revision: Revision, occasion: Occasion) -> bool:
    when = revisions.scope(tx, revision).when
    return not when or bool(revisions.mentioned(when, _heard(occasion)))


def _assign(core: Core, tx: Tx, draft: Draft, revision: Revision, **how: object) -> None:
    attempt = Attempted(episode=labels.episode(draft.occasion), by_model=draft.manifest.dialect is not None, **how)
    revisions.append(core, tx, revision, SkillRecord(attempt=attempt))
    trials.review(core, tx, revision.id)


def _grade_call(core: Core, tx: Tx, draft: Draft) -> None:
    if result := draft.present.occasion.result:
        _grade(core, tx, labels.episode(draft.occasion), _RESULTS.get(result.state, Result.ABORTED), result.action.tool)


def _grade(core: Core, tx: Tx, episode: int, status: Result, tool: str | None = None) -> None:
    """The first call of a skill's tool grades the attempt. Without `tool`, the episode has ended with no such call."""
    for row in tx.all(library.OF_EPISODE, episode=episode):
        wanted = revisions.scope(tx, tx.need(Revision, row.revision)).tool
        if wanted and (tool is None or fnmatchcase(tool, wanted)) and _is_open(tx, row):
            attempts.observe(core, tx, row, Observation(status, Observer.TOOL))


def _is_open(tx: Tx, attempt: Assignment) -> bool:
    seen = attempts.outcomes(tx, attempt).values()
    return len(seen) < attempts.MOST_OUTCOMES and not any(it.observer is Observer.TOOL for it in seen)
