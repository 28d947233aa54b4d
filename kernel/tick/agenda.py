"""What a subject does next and when, or what stands in its way. Ticks, schedulers and `status` all ask here."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cogg.kernel import clock, inbox
from cogg.kernel.actions import journal
from cogg.kernel.budgets import usage
from cogg.kernel.chain.records import Hold
from cogg.kernel.failures import CoggError, ErrorEnvelope, FailureClass
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.settings import Settings
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Action, Health, Inbox, InboxState, Origin
from cogg.kernel.tick import health
from cogg.kernel.tick.health import NEVER
from cogg.kernel.wakes import book


class Wait(NamedTuple):
    until: int  # NEVER, if only a person can end it
    reason: str
    occasion: Inbox | None = None
    error: CoggError | None = None


class Agenda:
    def __init__(self, tx: Tx, settings: Settings) -> None:
        self._tx = tx
        self._settings = settings

    @cached_property
    def failing(self) -> dict[str, Health]:
        return health.failing(self._tx)

    @cached_property
    def _spaced_at(self) -> int:
        return usage.spaced_at(self._tx, self._settings.limits)

    @property
    def degraded(self) -> bool:
        return all(step.name in self.failing for step in self._settings.route)

    def ready(self, *, people_only: bool = False) -> Inbox | None:
        """The first occasion in the queue that nothing holds back."""
        for row in self._candidates():
            if (row.origin == Origin.PERSON or not people_only) and not self.obstacle(row, asked=True):
                return row
        return None

    def obstacle(self, row: Inbox, *, asked: bool = False) -> Wait | None:
        person, waits = row.origin == Origin.PERSON, []
        if row.unspoken:
            return Wait(row.deliver_by or 0, "A reminder is about to be delivered.", row)
        if row.not_before:
            limit = (row.code or "").lower()
            message = f"`{limit}` is spent until {self._spoken(row.not_before)}."
            error = CoggError(FailureClass.BUDGET_EXCEEDED, limit.upper(), message, action="Wait, or raise that limit.")
            waits.append(Wait(row.not_before, message, row, error))
        if self.degraded:
            route = [self.failing[step.name] for step in self._settings.route]
            until, first = min((health.usable_at(it, person=person, asked=asked), n) for n, it in enumerate(route))
            error = health.as_error(route[first])
            then = "" if until == NEVER else f" It is tried again at {self._spoken(until)}."
            waits.append(Wait(until, error.message + then, row, error))
        in_round = row.action and not row.code  # one that has failed is spaced like any other tick
        if not (person or in_round) and self._spaced_at > self._tx.now:
            reason = f"Self-started ticks are spaced, so the next can start at {self._spoken(self._spaced_at)}."
            waits.append(Wait(self._spaced_at, reason, row))
        return max((wait for wait in waits if wait.until > self._tx.now), key=lambda wait: wait.until, default=None)

    def next_at(self) -> int | None:
        """When a tick will next have something to do."""
        if self._tx.state.hold:
            return None
        wake, reminder = book.first_due(self._tx), inbox.first_reminder(self._tx)
        times = [NEVER if wake is None else wake, (reminder and reminder.deliver_by) or NEVER]
        times.append(journal.first_due(self._tx) or NEVER)
        for row in self._candidates():
            wait = self.obstacle(row)
            times.append(wait.until if wait else self._tx.now)
            if wait is None:
                break
        return None if min(times) == NEVER else min(times)

    def explain(self) -> Wait:
        """Why no tick is running."""
        tx = self._tx
        if tx.state.hold:
            why = "It was suspended." if tx.state.hold == Hold.SUSPENDED else "It stopped, as `auto_resume` is off."
            return Wait(NEVER, f"{why} `cogg resume` starts it again.")
        at = self.next_at()
        if at is not None and at <= tx.now:
            return Wait(at, "A tick is due. `cogg tick` runs it, and `cogg up` keeps the subject running.")
        if (first := next(inbox.queue(tx), None)) and (wait := self.obstacle(first)):
            return wait
        reason = "Waiting for a message." if at is None else f"Sleeping until {self._spoken(at)}."
        if undecided := journal.open_actions(tx):
            reason = " ".join([*map(waits_for, undecided[:3]), reason])
        if stuck := inbox.count(tx, InboxState.HELD) + inbox.count(tx, InboxState.SET_ASIDE):
            reason += f" Held or set aside: {stuck} (see `cogg inbox`)."
        return Wait(NEVER if at is None else at, reason)

    def envelope(self, error: CoggError, until: int) -> ErrorEnvelope:
        """The error, with the time at which another try can succeed."""
        if until == NEVER:
            return error.envelope.model_copy(update={"retryable": False, "retry_after": None})
        wait = max(0, until - self._tx.now)
        when = {"retry_after": wait / clock.SECOND, "retry_at": clock.stamp(self._tx.now + wait, self._settings.zone)}
        return error.envelope.model_copy(update={"retryable": True} | when)

    def _candidates(self) -> Iterator[Inbox]:
        """The queue without what stands behind its first self-started occasion, and so waits for the same limits."""
        for row in inbox.queue(self._tx):
            yield row
            if row.origin != Origin.PERSON and not row.unspoken:
                yield from (result for result in inbox.tool_results(self._tx) if result.id != row.id)
                yield from (last for last in inbox.put_last(self._tx) if last.origin == Origin.PERSON)
                return

    def _spoken(self, at: int) -> str:
        return clock.spoken(at, self._settings.zone)


def waits_for(action: Action) -> str:
    name = journal.name(action.id)
    if action.state == ActionState.AWAITING_APPROVAL:
        return f"Action {name} waits for `cogg approve {name}` or `cogg deny {name}`."
    if action.state == ActionState.OUTCOME_UNKNOWN:
        return f"The outcome of action {name} is unknown: `cogg actions settle {name}` records it."
    return f"Action {name} is {action.state}."
