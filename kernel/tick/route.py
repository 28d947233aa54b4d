"""Walking a route within one tick: which substrate is asked next, and what becomes of the occasion if none answers."""

from collections.abc import Iterator, Sequence

from cogg.kernel import clock, inbox, notices
from cogg.kernel.actions.intents import ROUND_LIMIT
from cogg.kernel.chain.records import Entry, EventType
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, StoreError
from cogg.kernel.retries import Reaction
from cogg.kernel.seam.substrate import OUTPUT_CUT, Substrate, Usage
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Attempt, Inbox, InboxState, Origin
from cogg.kernel.tick import commit, crashes, health, reports
from cogg.kernel.tick.attempt import MACHINE_SLEPT
from cogg.kernel.tick.fitting import TOO_LARGE
from cogg.kernel.tick.occasion import Chosen
from cogg.kernel.tick.present import Ask
from cogg.kernel.tick.results import REPAIR_FOLLOWS, TickResult

_OUTAGES = (Reaction.RETRY, Reaction.NEXT, Reaction.PARK)
_REFUSALS = (Reaction.REPAIR, Reaction.REFIT)
_BE_BRIEF = "The last answer was cut off at the output limit. Give a much shorter one."


class Route:
    """Yields what to ask. After each failure, the loop that drives it calls `failed`."""

    def __init__(self, core: Core, chosen: Chosen, substrates: Sequence[Substrate]) -> None:
        self._core = core
        self._chosen = chosen
        self._substrates = substrates
        self._tokens_left = core.settings.limits.max_tokens_per_tick
        self._errors: dict[str, CoggError] = {}  # each substrate's last
        self._ask: Ask | None = None
        self._follow_up: Ask | None = None
        self._repairs = 0

    @property
    def tokens_left(self) -> int:
        return self._tokens_left

    @property
    def stopped(self) -> CoggError | None:
        reaction = self._core.settings.reaction
        return next((it for it in list(self._errors.values()) if reaction(it.failure_class) is Reaction.STOP), None)

    def branch(self, substrate: Substrate, tokens: int) -> "Route":
        """One substrate, to be asked beside others. What fails there counts in this route's `give_up`."""
        branch = Route(self._core, self._chosen, [substrate])
        branch._tokens_left, branch._errors = tokens, self._errors
        return branch

    def __iter__(self) -> Iterator[Ask]:
        row, calls = self._chosen.occasion, self._core.settings.limits.max_recursive_cogg_rounds
        if self._chosen.verbatim:
            return
        # If one substrate's endless answer used up the last tick's tokens, another starts this one.
        was_cut = row.code == OUTPUT_CUT
        start = row.strikes % len(self._substrates) if was_cut else 0
        for substrate in (*self._substrates[start:], *self._substrates[:start]):
            failing = self._chosen.failing.get(substrate.profile.name)
            if self._tokens_left <= 0:
                return
            if failing and health.usable_at(failing, person=row.origin == Origin.PERSON, asked=True) > clock.now():
                continue
            self._follow_up, self._repairs = Ask(substrate, self._tokens_left, _BE_BRIEF if was_cut else None), 0
            while self._follow_up and calls and self._tokens_left > 0 and not self.stopped:
                self._ask, self._follow_up, calls = self._follow_up, None, calls - 1
                yield self._ask

    def failed(self, error: CoggError) -> None:
        if isinstance(error, StoreError) or self._ask is None:
            raise error
        core, substrate = self._core, self._ask.substrate
        reaction = core.settings.reaction(error.failure_class)
        if error.code != TOO_LARGE or self._ask.smaller_than is None:
            self._errors[substrate.profile.name] = error
        if reaction in _OUTAGES:
            with core.write() as tx:
                health.record_failure(core, tx, substrate.profile.name, error)
        elif reaction in _REFUSALS and error.code != TOO_LARGE:
            self._try_again(substrate, error, reaction)

    def give_up(self) -> TickResult:
        """No substrate answered. The occasion waits, or is set aside; an overdue reminder is delivered as it is."""
        core, row = self._core, self._chosen.occasion
        if stopped := self.stopped:
            with core.write() as tx:
                if stopped.code != MACHINE_SLEPT:
                    self._count_as_tick(tx)
                    if row.action:
                        tx.update(Inbox, row.id, code=stopped.code)
                if inbox.is_late(row, tx.now) and tx.need(Inbox, row.id).open:
                    inbox.expire(tx, row.id)
                    return reports.settled(core, tx, tx.need(Inbox, row.id))
                return reports.failed(core, tx, tx.need(Inbox, row.id), stopped)
        if row.deliver_by and (self._chosen.verbatim or row.deliver_by <= clock.now()):
            return commit.deliver(core, row)
        with core.write() as tx:
            row = tx.need(Inbox, row.id)
            if not (self._errors and row.open):
                return reports.waiting(core, tx, row) if row.open else reports.settled(core, tx, row)
            error = self._hold_back(tx, row)
            result = reports.failed(core, tx, tx.need(Inbox, row.id), error)
        if self._follow_up and self._tokens_left <= 0 and result.error and result.error.retryable:
            return result.model_copy(update={"waiting_for": REPAIR_FOLLOWS})
        return result

    def _try_again(self, substrate: Substrate, error: CoggError, reaction: Reaction) -> None:
        with self._core.read() as tx:
            made = tx.all(commit.ATTEMPTS, occasion=self._chosen.occasion.id)
        if (last := next((it for it in made if it.substrate == substrate.profile.name), None)) is None:
            return
        self._tokens_left -= Usage.model_validate_json(last.usage or "{}").output_tokens
        self._repairs += 1
        if self._repairs > self._core.settings.policy(error.failure_class).repairs:
            return
        if reaction is Reaction.REPAIR:
            cut_at = last.room if error.code == OUTPUT_CUT else 0
            self._follow_up = Ask(substrate, self._tokens_left, error.envelope.message[:600], more_room_than=cut_at)
        elif last.prompt_tokens:
            self._follow_up = Ask(substrate, self._tokens_left, smaller_than=last.prompt_tokens)

    def _hold_back(self, tx: Tx, row: Inbox) -> CoggError:
        """Record on the occasion why it failed, and return the error that says so best."""
        settings, errors = self._core.settings, list(self._errors.values())
        refused = [error for error in errors if settings.reaction(error.failure_class) in _REFUSALS]
        waits = [error for error in errors if settings.reaction(error.failure_class) is Reaction.WAIT]
        error = refused[-1] if refused else min(waits, key=lambda it: it.retry_after or 0) if waits else errors[-1]
        tx.update(Inbox, row.id, failure=error.failure_class, code=error.code, not_before=None)
        if refused:
            tx.update(Inbox, row.id, strikes=row.strikes + 1)
            self._count_as_tick(tx)
            rejected = [it for it in refused if settings.reaction(it.failure_class) is Reaction.REFIT]
            hopeless = len(rejected) == len(self._substrates) or error.code == ROUND_LIMIT
            if hopeless or row.strikes + 1 >= settings.policy(error.failure_class).set_aside_after:
                self._set_aside(tx, row, error)
        elif waits:
            self._wait(tx, row, error)
        elif error.failure_class in crashes.CRASHES and crashes.is_to_blame(tx, row):
            for substrate in self._errors:
                health.record_success(tx, substrate)
            self._set_aside(tx, row, error)
        return error

    def _count_as_tick(self, tx: Tx) -> None:
        """No backoff follows a tick that failed like this, so the spacing and the caps must."""
        last = tx.one(commit.ATTEMPTS, occasion=self._chosen.occasion.id)
        if last and last.origin != Origin.PERSON and last.tick == tx.state.tick:
            tx.update(Attempt, last.id, ticks=1)

    def _wait(self, tx: Tx, row: Inbox, error: CoggError) -> None:
        until = tx.now + round((error.retry_after or 60) * clock.SECOND)
        # A substrate that is only down, and may cost nothing, could be back before the budget is.
        unaffordable = {name for name, it in self._errors.items() if it.failure_class is error.failure_class}
        others = {step.name for step in self._core.settings.route} - unaffordable
        back = [health.usable_at(it, person=False) for name, it in health.failing(tx).items() if name in others]
        tx.update(Inbox, row.id, not_before=min([until, *(max(at, tx.now + clock.SECOND) for at in back)]))
        told = notices.newest(tx, limit=1, after=tx.state.noticed)
        if row.code != error.code and not (told and told[0].type == EventType.BUDGET_EXHAUSTED):
            self._core.append(tx, notices.tell(tx, Entry(), EventType.BUDGET_EXHAUSTED, error.message))

    def _set_aside(self, tx: Tx, row: Inbox, error: CoggError) -> None:
        if row.state == InboxState.PENDING:
            tx.update(Inbox, row.id, state=InboxState.SET_ASIDE)
            why = error.message if error.code == TOO_LARGE else f"{error.failure_class} ({error.code})."
            news = f"Occasion {row.id} ({row.kind}) was set aside: {why}"
            self._core.append(tx, notices.tell(tx, Entry(), EventType.OCCASION_SET_ASIDE, news))
        error.action = f"{error.action or ''} It is set aside: `cogg inbox retry {row.id}` tries it again.".strip()
