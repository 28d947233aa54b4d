"""An attempt: admission in one short transaction, then the call, during which no database lock is held."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol

from cogg.kernel import clock, inbox
from cogg.kernel.budgets import reservations
from cogg.kernel.budgets.reservations import Demand, Reservation
from cogg.kernel.chain.records import Charge
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, FailureClass, StoreError
from cogg.kernel.seam.substrate import Answer, Call, SubstrateError, Usage
from cogg.kernel.skills import deciding
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Attempt, AttemptState, Inbox, InboxState, Origin
from cogg.kernel.tick.present import Draft

MACHINE_SLEPT = "MACHINE_SLEPT"
_SLEEP_THRESHOLD = 20  # seconds by which wall time outran running time
_LATE_REMINDER_SECONDS = 30
_LOOK_EVERY = 0.25  # seconds
_CONFLICTS = {
    "HEAD_MOVED": "Another commit came first.",
    "OCCASION_GONE": "The occasion was dropped or cancelled meanwhile.",
    inbox.EXPIRED: "The occasion's deadline passed meanwhile.",
    "ERASED_MEANWHILE": "Something was forgotten while the present was in use.",
    "SUSPENDED": "The subject was suspended meanwhile.",
}


class Reserved(Protocol):
    """A running attempt, whether for a proposal or for an observation."""

    @property
    def id(self) -> int: ...
    @property
    def reservation(self) -> Reservation: ...


@dataclass(frozen=True, slots=True)
class Admission:
    """An attempt whose budget is reserved and whose inputs are frozen."""

    id: int
    draft: Draft
    reservation: Reservation
    evidence: int | None
    timeout: float


@dataclass(frozen=True, slots=True)
class Emission:
    admission: Admission
    answer: Answer
    seconds: float


def admit(core: Core, draft: Draft, *, hosted: bool = False) -> Admission:
    profile, row = draft.ask.substrate.profile, draft.occasion
    with core.write() as tx:
        check_anchors(tx, draft)
        core.signing_key(tx)  # nothing is paid for that could not be signed
        demand = Demand(
            profile, Origin(row.origin), draft.manifest.tokens, draft.new_tokens, draft.room, int(not row.action)
        )
        reservation = reservations.reserve(tx, core.ledger, core.settings, demand)
        evidence = payloads.put(tx, draft.evidence.model_dump_json()) if draft.evidence else None
        attempt = begin(tx, row, reservation, hosted=hosted, evidence=evidence, seals=payloads.take_seals(tx))
        deciding.enrol(core, tx, draft)
        timeout = reservation.timeout
        if row.deliver_by:
            timeout = min(timeout, max((row.deliver_by - tx.now) / clock.SECOND, _LATE_REMINDER_SECONDS))
    return Admission(attempt, draft, reservation, evidence, timeout)


def begin(tx: Tx, row: Inbox, reservation: Reservation, **more: object) -> int:
    demand = reservation.demand
    return tx.insert(
        Attempt,
        occasion=row.id,
        tick=tx.state.tick,
        substrate=demand.profile.name,
        model=demand.profile.model,
        origin=row.origin,
        at=tx.now,
        prompt_tokens=demand.prompt_tokens,
        room=demand.room,
        **_account(reservation, reservation.charge),
        **more,
    )


def respond(core: Core, admission: Admission, cancelled: Callable[[], bool] = bool) -> Emission:
    draft, started, wall = admission.draft, clock.running(), clock.now()
    person = draft.occasion.origin == Origin.PERSON
    stop = or_dropped(core, draft.occasion.id, cancelled)
    call = Call(draft.room, started + admission.timeout, stop, person, draft.occasion.urgency)
    try:
        answer = draft.ask.substrate.respond(draft.present, call)
    except BaseException as raised:
        error = call_failed(core, admission, raised, started, wall)
        if error is raised or not isinstance(raised, Exception):
            raise
        raise error from raised
    finally:
        drop_if_erased(core, draft)
    return Emission(admission, answer, clock.running() - started)


def call_failed(core: Core, admission: Reserved, raised: BaseException, started: float, wall: int) -> CoggError:
    """End the attempt whose call began at these times, and return its failure."""
    seconds = clock.running() - started
    error = _typed(raised, slept=(clock.now() - wall) / clock.SECOND - seconds > _SLEEP_THRESHOLD)
    fail(core, admission, error, error.usage if isinstance(error, SubstrateError) else None, seconds)
    return error


def attempt(core: Core, draft: Draft, cancelled: Callable[[], bool] = bool) -> Emission:
    return respond(core, admit(core, draft), cancelled)


def drop_if_erased(core: Core, draft: Draft) -> None:
    """A present that was built before an erasure may have reached its substrate after the contexts were dropped."""
    if draft.ask.substrate.profile.window:
        with core.read() as tx:
            erased = tx.state.epoch != draft.state.epoch
        if erased:
            draft.ask.substrate.drop(draft.present.context)


def check_anchors(tx: Tx, draft: Draft) -> Inbox:
    """Raise CONFLICT unless the head, the occasion and the erasure epoch are as the present found them."""
    row = tx.need(Inbox, draft.occasion.id)
    if tx.state.head != draft.state.head:
        code = "HEAD_MOVED"
    elif not row.open or row.posted > draft.occasion.posted:
        code = "OCCASION_GONE"
    elif inbox.is_late(row, tx.now):
        code = inbox.EXPIRED
    elif tx.state.epoch != draft.state.epoch:
        code = "ERASED_MEANWHILE"
    elif tx.state.hold:
        code = "SUSPENDED"
    else:
        return row
    raise conflict(code)


def conflict(code: str) -> CoggError:
    return CoggError(FailureClass.CONFLICT, code, _CONFLICTS[code])


@contextmanager
def failing(core: Core, emission: Emission) -> Iterator[None]:
    """If the block raises, the attempt ends as failed, and is charged for what it used."""
    try:
        yield
    except (CoggError, KeyboardInterrupt) as raised:
        with suppress(StoreError):  # then the next tick finds the attempt interrupted
            fail(core, emission.admission, _typed(raised), emission.answer.usage, emission.seconds)
        raise


def fail(core: Core, admission: Reserved, error: CoggError, used: Usage | None, seconds: float) -> None:
    state = AttemptState.SUPERSEDED if error.failure_class is FailureClass.CONFLICT else AttemptState.FAILED
    with core.write() as tx:
        stored = tx.need(Attempt, admission.id)
        if stored.state == AttemptState.SUPERSEDED and stored.code is None:
            state = AttemptState.SUPERSEDED  # a rival's commit ended it, and its use is known only now
        elif stored.state != AttemptState.RUNNING:
            return
        charge = end(tx, admission, state, used, seconds, failure=error.failure_class, code=error.code)
    reservations.settle_shared(core.ledger, admission.reservation, charge.cost)


def end(tx: Tx, admission: Reserved, state: AttemptState, used: Usage | None, seconds: float, **more: object) -> Charge:
    """Settle an attempt. Only one that was answered counts as a tick."""
    ticks = int(state in (AttemptState.COMMITTED, AttemptState.ABSTAINED))
    charge = reservations.settle(admission.reservation, used, seconds, ticks=ticks)
    usage = used.model_dump_json(exclude_defaults=True) if used else None
    account = _account(admission.reservation, charge)
    tx.update(Attempt, admission.id, state=state, ended_at=tx.now, usage=usage, **account, **more)
    return charge


def or_dropped(core: Core, occasion: int, cancelled: Callable[[], bool]) -> Callable[[], bool]:
    """Any process may cancel the occasion, so a call that takes a while looks at the store now and then."""
    looked, dropped = clock.running(), False

    def poll() -> bool:
        nonlocal looked, dropped
        if not dropped and clock.running() - looked >= _LOOK_EVERY:
            with suppress(StoreError), core.read() as tx:
                row = tx.need(Inbox, occasion)
                dropped = row.state == InboxState.DROPPED or inbox.is_late(row, tx.now)
            looked = clock.running()
        return dropped or cancelled()

    return poll


def _account(reservation: Reservation, charge: Charge) -> dict[str, object]:
    return {**vars(charge), "metered": reservation.metered or charge.cost > 0}


def _typed(raised: BaseException, *, slept: bool = False) -> CoggError:
    if not isinstance(raised, Exception):
        return CoggError(FailureClass.CANCELLED, "CANCELLED", "The attempt was cancelled.")
    if not isinstance(raised, CoggError):
        return CoggError(FailureClass.INTERNAL_ERROR, "SUBSTRATE_BUG", f"The substrate raised {raised!r}.")
    if slept and raised.failure_class in (FailureClass.DEADLINE_EXCEEDED, FailureClass.DEPENDENCY_FAILED):
        used = raised.usage if isinstance(raised, SubstrateError) else None
        return SubstrateError(FailureClass.CANCELLED, MACHINE_SLEPT, "The machine slept during the call.", usage=used)
    return raised
