"""A subject's history: the timeline, and one tick explained."""

import json
from datetime import tzinfo
from typing import Annotated

from pydantic import JsonValue, SkipValidation

from cogg.kernel import clock, configure
from cogg.kernel.actions import journal
from cogg.kernel.actions.journal import ActionStatus
from cogg.kernel.chain import log
from cogg.kernel.chain.log import Signed
from cogg.kernel.chain.records import Binding, Commit, EventType
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.present import OccasionKind, Present
from cogg.kernel.seam.proposal import NoteType, Transition
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Action, Inbox, Item, Notice
from cogg.kernel.tick import context, present
from cogg.kernel.values import Frozen, Moment
from cogg.kernel.views.status import NoticeStatus, WakeStatus, recent_notices, wake_status

_MOST_NOTICES = 50


class WrittenNote(Frozen):
    id: str
    key: str
    type: NoteType
    version: int
    text: str
    closed: bool


class CommitSummary(Frozen):
    tick: int
    id: str
    at: Moment
    occasion: str
    occasion_kind: OccasionKind
    heard: str | None  # the message, or the reason for waking
    kind: Transition
    speech: str | None
    action: ActionStatus | None  # as it stands now
    unprompted: bool  # nobody was waiting for it
    substrate: str | None  # None where the kernel delivered a reminder by itself
    notes: tuple[WrittenNote, ...]
    wakes: tuple[WakeStatus, ...]
    cancelled_wakes: tuple[str, ...]


class Timeline(Frozen):
    subject: str
    commits: tuple[CommitSummary, ...] = ()  # oldest first
    notices: tuple[NoticeStatus, ...] = ()  # from the same stretch of time


class CausalEvent(Frozen):
    id: str
    type: EventType
    at: Moment
    parents: tuple[str, ...]
    attempt: int | None


class PromptMessage(Frozen):
    role: str
    content: str


class Replay(CommitSummary):
    parent: str
    text: str | None  # also of a transition that is not speech
    uncertainties: tuple[str, ...]
    attempts: tuple[Binding, ...]
    deliberation: JsonValue  # how it was chosen, where there were several answers
    events: tuple[CausalEvent, ...]
    frontier: tuple[str, ...]
    notices: tuple[str, ...]
    dialect: str | None
    unavailable: str | None  # why `present` and `prompt` cannot be given
    present: Annotated[Present | None, SkipValidation]  # its channels hold what this tick added to the context
    prompt: tuple[PromptMessage, ...] | None = None  # exactly what a model was given


def timeline(core: Core, *, limit: int, before: int | None = None) -> Timeline:
    """The newest `limit` commits, or those just before a tick."""
    if not core.born:
        return Timeline(subject=core.name)
    zone = core.settings.zone
    with core.read() as tx:
        last = tx.state.tick if before is None else min(tx.state.tick, before - 1)
        first = max(1, last - limit + 1)
        commits = [summary(tx, signed, zone) for signed in log.commits(tx, first, last)]
        since = clock.instant(commits[0].at) if first > 1 and commits else 0
        told = recent_notices(tx, zone, since=since, limit=_MOST_NOTICES)
        return Timeline(subject=core.name, commits=tuple(commits), notices=told)


def replay(core: Core, tick: int) -> Replay:
    if core.born:
        with core.read() as tx:
            if 0 < tick <= tx.state.tick:
                return _replay(core, tx, next(log.commits(tx, tick, tick)))
    raise ConfigError(
        "UNKNOWN_TICK", f"{core.name} has no commit at tick {tick}.", action="`cogg timeline` lists them."
    )


def _commit(signed: Signed) -> Commit:
    assert signed.entry.commit
    return signed.entry.commit


def summary(tx: Tx, signed: Signed, zone: tzinfo) -> CommitSummary:
    entry, commit = signed.entry, _commit(signed)
    notes = [
        WrittenNote(
            id=f"n{note.item}",
            key=payloads.read(tx, note.key),
            type=note.type,
            version=note.version,
            text=payloads.read(tx, note.text),
            closed=note.closed,
        )
        for note in entry.notes
    ]
    return CommitSummary(
        tick=commit.tick,
        id=signed.id,
        at=clock.stamp(entry.at, zone),
        occasion=str(commit.occasion.id),
        occasion_kind=commit.occasion.kind,
        heard=payloads.read(tx, commit.occasion.text or commit.occasion.reason),
        kind=commit.transition,
        speech=payloads.read(tx, commit.text) if commit.transition is Transition.SPEECH else None,
        action=journal.status(tx, tx.need(Action, commit.action.id), zone) if commit.action else None,
        unprompted=not commit.awaited,
        substrate=commit.bindings[-1].substrate if commit.present else None,
        notes=tuple(notes),
        wakes=tuple(wake_status(tx, wake, entry.seq, zone) for wake in entry.wakes),
        cancelled_wakes=tuple(payloads.read(tx, key) for key in commit.cancelled),
    )


def _replay(core: Core, tx: Tx, signed: Signed) -> Replay:
    entry, commit, zone = signed.entry, _commit(signed), core.settings.zone
    cause = commit.occasion.cause
    roots = (commit.parent, *(() if cause is None else (log.at_seq(tx, cause).id,)))
    events = [
        CausalEvent(
            id=f"{commit.tick}.{place}",
            type=event.type,
            at=clock.stamp(event.at, zone),
            parents=tuple(f"{commit.tick}.{before}" for before in event.after) or tuple(dict.fromkeys(roots)),
            attempt=event.attempt,
        )
        for place, event in enumerate(commit.events)
    ]
    erased, deliberation = _lost_to_erasure(tx, commit), payloads.read(tx, commit.deliberation)
    return Replay(
        **dict(summary(tx, signed, zone)),
        parent=commit.parent,
        text=payloads.read(tx, commit.text),
        uncertainties=tuple(payloads.read(tx, doubt) for doubt in commit.uncertainties),
        attempts=commit.bindings,
        deliberation=json.loads(deliberation) if deliberation and deliberation != payloads.ERASED else None,
        events=tuple(events),
        frontier=tuple(events[place].id for place in commit.frontier),
        notices=tuple(payloads.read(tx, notice.text) for notice in entry.notices),
        dialect=commit.present.dialect if commit.present else None,
        unavailable="Its replay is unavailable, because some of what it saw or said was erased." if erased else None,
        present=None if erased else _present_then(core, tx, commit),
    )


def _lost_to_erasure(tx: Tx, commit: Commit) -> bool:
    """Whether anything is gone that this tick, or an earlier one of its context, showed or wrote."""
    if tx.state.epoch == (commit.present.epoch if commit.present else 0):
        return False
    for signed in log.commits(tx, commit.present.first if commit.present else commit.tick, commit.tick):
        said, shown = _commit(signed), _commit(signed).present
        texts = [*signed.entry.payloads, said.text, said.occasion.reason, said.occasion.wake]
        if said.occasion.action:
            action = tx.need(Action, said.occasion.action)
            root = tx.need(Inbox, action.root)
            texts += [action.tool, action.args, root.text, root.reason]
        if shown:
            seen = {*shown.pinned, *shown.recent, *shown.memory, *shown.again}
            texts += [shown.settings, *shown.woken, *(part for wake in shown.wakes for part in (wake.key, wake.reason))]
            texts += [tx.need(Notice, notice).text for notice in shown.notices]
            texts += [part for item in seen for row in [tx.need(Item, item)] for part in (row.text, row.speaker)]
        if any(row.text is None for row in payloads.rows(tx, filter(None, texts)).values()):
            return True
    return False


def _present_then(core: Core, tx: Tx, commit: Commit) -> Present | None:
    if (shown := commit.present) is None:
        return None
    then = configure.recorded(tx, shown.settings)
    earlier = context.load(tx, shown.first, commit.tick - 1, then.zone)
    block = context.block_of(tx, commit.occasion, shown, then.zone)
    blocks = (*earlier.blocks, block)
    return Present(
        subject=core.name,
        context=present.context_name(tx.state),
        tick=commit.tick - 1,
        now=block.at,
        persona=present.briefed(then.persona, payloads.read(tx, shown.brief)),
        occasion=block.occasion,
        pinned=block.pinned,
        recent=block.recent,
        memory=block.memory,
        wakes=block.wakes,
        notices=block.notices,
        inputs=block.inputs,
        tools=present.callable_tools(blocks, blocks[0].tools),
        self_update_granted=block.self_update_granted,
        coverage=present.coverage(blocks),
        blocks=blocks,
        repair=payloads.read(tx, shown.repair),
    )
