"""What a tick reports."""

import enum

from cogg.kernel.actions.journal import ActionStatus
from cogg.kernel.failures import ErrorEnvelope
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.proposal import Abstention, Transition
from cogg.kernel.seam.substrate import Usage
from cogg.kernel.values import Frozen, Moment

REPAIR_FOLLOWS = "The answer used all of `max_tokens_per_tick`, so its repair is left to the next tick."


class TickStatus(enum.StrEnum):
    COMMITTED = "committed"
    WAITING = "waiting"
    ABSTAINED = "abstained"
    FAILED = "failed"
    CONFLICT = "conflict"
    BUDGET_EXHAUSTED = "budget_exhausted"
    SUSPENDED = "suspended"
    CANCELLED = "cancelled"


class TickResult(Frozen):
    status: TickStatus
    subject: str
    tick: int
    head: str
    occasion: str | None = None  # its id
    occasion_kind: OccasionKind | None = None
    began: str | None = None  # for a tool_result, the occasion that began its rounds
    kind: Transition | None = None
    action: ActionStatus | None = None
    speech: str | None = None
    unprompted: bool = False  # nobody was waiting for this speech
    earlier_speech: tuple[str, ...] = ()  # unprompted speech from ticks that ran first, such as an overdue reminder
    unperceived: tuple[str, ...] = ()  # for each file of the message that was not seen or heard, why
    substrate: str | None = None
    usage: Usage | None = None
    next_wake_at: Moment | None = None  # when there will next be something to do
    waiting_for: str | None = None  # why nothing was done
    abstention: Abstention | None = None
    receipt: str | None = None  # of the abstention
    error: ErrorEnvelope | None = None

    def follows_from(self, occasion: int) -> bool:
        return str(occasion) in (self.occasion, self.began)
