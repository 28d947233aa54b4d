"""What a subject is doing, why, and when that will change."""

import enum
from collections.abc import Sequence
from datetime import tzinfo
from itertools import chain, islice

from cogg.kernel import clock, inbox, notices, outbox
from cogg.kernel.budgets import caps, usage
from cogg.kernel.budgets.caps import Charged
from cogg.kernel.chain.records import Clamp, EventType, Hold, Owner, WakeGrant
from cogg.kernel.core import Core
from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.proposal import WakeKind
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.locks import Phase
from cogg.kernel.store.tables import Health, Inbox, InboxState, Origin, OutboxState
from cogg.kernel.tick import health
from cogg.kernel.tick.agenda import Agenda
from cogg.kernel.values import Frozen, Moment
from cogg.kernel.wakes import book

_OPEN = (InboxState.PENDING, InboxState.HELD, InboxState.SET_ASIDE)
_LISTED = 1000
_EXCERPT = 200


class Lifecycle(enum.StrEnum):
    BOOTING = "booting"
    ACTIVE = "active"
    DELIBERATING = "deliberating"
    COMMITTING = "committing"
    SLEEPING = "sleeping"
    WAITING_EXTERNAL = "waiting_external"
    SUSPENDED = "suspended"
    DEGRADED = "degraded"
    RECOVERING = "recovering"
    STOPPED = "stopped"


class PendingOccasion(Frozen):
    id: str
    kind: OccasionKind
    state: InboxState
    at: Moment
    excerpt: str | None
    failure: FailureClass | None
    code: str | None  # of the last failure, or the reason of an abstention


class WakeStatus(Frozen):
    key: str
    kind: WakeKind
    owner: Owner
    reason: str
    due_at: Moment | None
    requested_at: Moment | None
    clamps: tuple[Clamp, ...]
    cron: str | None
    reminder: bool
    id: int  # opaque, and with `generation` safe to hand to a scheduler
    generation: int


class Allowance(Frozen):
    limit: float
    used: float
    left: float
    resets_at: Moment | None  # when the oldest charge leaves the window


class SubstrateStatus(Frozen):
    name: str
    model: str
    failure: FailureClass | None = None
    code: str | None = None
    parked: bool = False
    retry_at: Moment | None = None
    required_action: str | None = None


class NoticeStatus(Frozen):
    at: Moment
    type: EventType
    text: str


class Status(Frozen):
    subject: str
    tick: int = 0
    head: str | None = None  # None until it is born
    genesis: str | None = None
    lifecycle: Lifecycle = Lifecycle.BOOTING
    reason: str
    timezone: str
    next_wake_at: Moment | None = None
    pending: tuple[PendingOccasion, ...] = ()
    wakes: tuple[WakeStatus, ...] = ()
    budget: dict[str, Allowance]
    substrates: tuple[SubstrateStatus, ...]
    notices: tuple[NoticeStatus, ...] = ()  # of the last day
    undelivered: int = 0  # notifications that are still being tried
    undeliverable: int = 0  # and those that were given up on
    forgetting: bool = False  # an erasure has not reached every copy yet


_BUSY = {
    Phase.DELIBERATING: (Lifecycle.DELIBERATING, "A tick is running: a substrate has the present."),
    Phase.COMMITTING: (Lifecycle.COMMITTING, "A tick is running: its proposal is being committed."),
    Phase.DIED: (Lifecycle.RECOVERING, "A process died during a tick. The next tick recovers at once."),
}


def status(core: Core) -> Status:
    settings, zone = core.settings, core.settings.zone
    if not core.born:
        return Status(
            subject=core.name,
            reason="It has never run. Its first message or tick gives it a store and a key.",
            timezone=settings.timezone,
            budget=_budget(core, [], clock.now()),
            substrates=_substrates(core, {}),
        )
    with core.read() as tx:
        agenda = Agenda(tx, settings)
        at = agenda.next_at()
        lifecycle, reason = _BUSY.get(core.phase()) or (
            _resting(tx, agenda, at),
            agenda.explain().reason,
        )
        if not core.settings_recorded(tx):
            reason = f"cogg.yaml has changed, and the next tick takes that up. Until then: {reason}"
        return Status(
            subject=core.name,
            tick=tx.state.tick,
            head=tx.state.head,
            genesis=tx.state.genesis,
            lifecycle=lifecycle,
            reason=reason,
            timezone=settings.timezone,
            next_wake_at=clock.stamp_if_any(at, zone),
            pending=pending(tx, zone),
            wakes=wakes(tx, zone),
            budget=_budget(core, usage.charges(tx, Origin.SUBJECT), tx.now),
            substrates=_substrates(core, agenda.failing),
            notices=recent_notices(tx, zone, since=tx.now - clock.DAY, limit=10),
            undelivered=outbox.count(tx, OutboxState.PENDING),
            undeliverable=outbox.count(tx, OutboxState.FAILED),
            forgetting=bool(tx.state.erasing),
        )


def pending(tx: Tx, zone: tzinfo) -> tuple[PendingOccasion, ...]:
    rows = chain.from_iterable(islice(inbox.queue(tx, state), _LISTED) for state in _OPEN)
    return tuple(pending_occasion(tx, row, zone) for row in rows)


def wakes(tx: Tx, zone: tzinfo) -> tuple[WakeStatus, ...]:
    return tuple(wake_status(tx, wake, generation, zone) for wake, generation in book.coming(tx))


def wake_status(tx: Tx, wake: WakeGrant, generation: int, zone: tzinfo) -> WakeStatus:
    return WakeStatus(
        key=payloads.read(tx, wake.key),
        kind=wake.kind,
        owner=wake.owner,
        reason=payloads.read(tx, wake.reason) or "",
        due_at=clock.stamp_if_any(wake.due_at, zone),
        requested_at=clock.stamp_if_any(wake.requested_at, zone),
        clamps=wake.clamps,
        cron=wake.cron,
        reminder=wake.reminder,
        id=wake.key,
        generation=generation,
    )


def recent_notices(tx: Tx, zone: tzinfo, *, since: int, limit: int) -> tuple[NoticeStatus, ...]:
    return tuple(
        NoticeStatus(at=clock.stamp(row.at, zone), type=EventType(row.type), text=payloads.read(tx, row.text))
        for row in notices.newest(tx, limit=limit)
        if row.at >= since
    )


def _resting(tx: Tx, agenda: Agenda, next_at: int | None) -> Lifecycle:
    if tx.state.hold:
        return Lifecycle.SUSPENDED if tx.state.hold == Hold.SUSPENDED else Lifecycle.STOPPED
    if agenda.degraded:
        return Lifecycle.DEGRADED
    if next_at is None:
        return Lifecycle.WAITING_EXTERNAL
    return Lifecycle.ACTIVE if next_at <= tx.now else Lifecycle.SLEEPING


def pending_occasion(tx: Tx, row: Inbox, zone: tzinfo) -> PendingOccasion:
    text = payloads.read(tx, row.text or row.reason)
    fields = {"id": str(row.id), "at": clock.stamp(row.at, zone), "excerpt": text and text[:_EXCERPT]}
    return PendingOccasion.model_validate(
        {name: getattr(row, name) for name in ("kind", "state", "failure", "code")} | fields
    )


def _budget(core: Core, charges: Sequence[Charged], now: int) -> dict[str, Allowance]:
    own = [(cap, charges) for cap in caps.binding(core.settings.limits, Origin.SUBJECT) if not cap.share]
    shared = next(caps.money_caps(caps.SHARED, core.settings.shared_cost_per_day, Origin.PERSON))
    budget = {}
    for cap, counted in (*own, (shared, core.ledger.charges())):
        used, amounts = round(cap.used(counted, now), 9), cap.amounts(counted, now)
        resets_at = clock.stamp_if_any(amounts[0][0] + cap.window if amounts else None, core.settings.zone)
        budget[cap.name] = Allowance(
            limit=cap.limit, used=used, left=max(0, round(cap.limit - used, 9)), resets_at=resets_at
        )
    return budget


def _substrates(core: Core, failing: dict[str, Health]) -> tuple[SubstrateStatus, ...]:
    def one(name: str, model: str, row: Health | None) -> SubstrateStatus:
        if row is None:
            return SubstrateStatus(name=name, model=model)
        return SubstrateStatus(
            name=name,
            model=model,
            failure=FailureClass(row.failure),
            code=row.code,
            parked=row.retry_at is None,
            retry_at=clock.stamp_if_any(row.retry_at and health.usable_at(row, person=False), core.settings.zone),
            required_action=row.action,
        )

    return tuple(one(step.name, step.model, failing.get(step.name)) for step in core.settings.route)
