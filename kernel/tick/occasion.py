"""The first step of a tick: recover from a crash, fire the wakes that are due, and choose the occasion."""

from dataclasses import dataclass

import sqlalchemy as sa

from cogg.kernel import inbox, notices
from cogg.kernel.actions import journal
from cogg.kernel.chain.records import Entry, EventType, Hold
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.evidence import Evidence
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.store.database import Tx
from cogg.kernel.store.locks import Phase, TickLock
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import Attempt, AttemptState, Health, Inbox, InboxState, table
from cogg.kernel.tick import crashes, reports
from cogg.kernel.tick.agenda import Agenda
from cogg.kernel.tick.results import TickResult
from cogg.kernel.wakes import book, firing

_attempt = table(Attempt)
RUNNING = Sql[Attempt](sa.select(_attempt).where(_attempt.c.state == AttemptState.RUNNING.value))

_RECOVERED = "The subject's process stopped without warning during a tick. Nothing that was committed is lost."


@dataclass(frozen=True, slots=True)
class Chosen:
    occasion: Inbox
    failing: dict[str, Health]
    evidence: Evidence | None = None
    verbatim: bool = False  # an overdue reminder, for which no model will be asked


def occasion(
    core: Core, lock: TickLock, *, evidence: Evidence | None = None, until: int | None = None
) -> Chosen | TickResult:
    """Choose what to tick, or say why nothing can be. With nothing to do, this writes nothing.

    `until` is an occasion that a person waits for: only people's occasions run, and once it is settled, none.
    """
    with core.read() as tx:
        due = None if tx.state.hold else book.first_due(tx)
        tidy = not (lock.holder_died or _interrupted(tx) or (due is not None and due <= tx.now))
        chosen = _choose(core, tx, evidence, until) if tidy and core.settings_recorded(tx) else None
    if chosen is None:
        with core.write() as tx:
            _recover(core, tx, died=lock.holder_died)
            if not tx.state.hold and (entry := firing.fire(tx, core.settings)):
                core.append(tx, entry)
            chosen = _choose(core, tx, evidence, until)
    while isinstance(chosen, Chosen) and inbox.is_late(chosen.occasion, tx.now):
        with core.write() as tx:
            inbox.expire(tx, chosen.occasion.id)
            chosen = _choose(core, tx, evidence, until)
    lock.enter(Phase.DELIBERATING if isinstance(chosen, Chosen) else Phase.NONE)
    return chosen


def _choose(core: Core, tx: Tx, evidence: Evidence | None, until: int | None) -> Chosen | TickResult:
    awaited, action = (None, None) if until is None else journal.follow(tx, until)
    if awaited and action:
        return reports.stopped_at(core, tx, awaited, action)
    if awaited and awaited.state != InboxState.PENDING:
        return reports.settled(core, tx, awaited)
    if tx.state.hold:
        return reports.waiting(core, tx, awaited)
    agenda = Agenda(tx, core.settings)
    row = agenda.ready(people_only=awaited is not None)
    if awaited and awaited.action and not (row or agenda.obstacle(awaited, asked=True)):
        row = awaited  # rounds that the subject began, whose action this person has decided on
    if evidence:
        return _bound(core, tx, agenda, evidence, row)
    reminder = inbox.first_reminder(tx)
    if reminder and (reminder.deliver_by or 0) <= tx.now:
        # After a long sleep the model gets one chance to word it, unless that would make anyone wait.
        untried = reminder.failure is None and not reminder.crashes
        return Chosen(reminder, agenda.failing, verbatim=not (row and row.id == reminder.id and untried))
    return Chosen(row, agenda.failing) if row else reports.waiting(core, tx, awaited)


def _bound(core: Core, tx: Tx, agenda: Agenda, evidence: Evidence, ready: Inbox | None) -> Chosen | TickResult:
    """Evidence revives a held occasion, or goes with the next one. It never moves to another head or occasion."""
    row = inbox.get_open(tx, evidence.occasion)
    if evidence.head != tx.state.head:
        problem = "a head that is no longer the subject's"
    elif row is None or (row.state == InboxState.PENDING and ready and ready.id != row.id):
        problem = "an occasion that is neither held nor next in the inbox"
    elif agenda.obstacle(row, asked=True):
        return reports.waiting(core, tx, row)
    else:
        return Chosen(row, agenda.failing, evidence)
    action = "Bind it again to the head and occasion in `cogg status`."
    error = CoggError(FailureClass.CONFLICT, "STALE_EVIDENCE", f"The evidence is bound to {problem}.", action=action)
    return reports.failed(core, tx, None, error)


def _interrupted(tx: Tx) -> list[Attempt]:
    """The caller holds the tick lock, so an attempt that is still running has lost its process."""
    return [row for row in tx.each(RUNNING) if not row.hosted]


def _recover(core: Core, tx: Tx, *, died: bool) -> None:
    interrupted = _interrupted(tx)
    for attempt in interrupted:
        # What it used is unknown, so its reservation stands as its charge. It was no tick, though.
        tx.update(Attempt, attempt.id, state=AttemptState.INTERRUPTED, ended_at=tx.now, ticks=0)
    for served in {attempt.occasion for attempt in interrupted}:
        crashes.count_kill(tx, tx.need(Inbox, served))
    if interrupted or died:
        entry = Entry(hold=None if core.settings.auto_resume or tx.state.hold else Hold.STOPPED)
        core.append(tx, notices.tell(tx, entry, EventType.RECOVERY_STARTED, "Recovered after a crash."))
        inbox.report(tx, OccasionKind.SYSTEM_RECOVERY, _RECOVERED)
