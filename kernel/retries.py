"""The one table that says what follows each class of failure."""

import enum
import random
from datetime import timedelta

from pydantic import Field

from cogg.kernel import clock
from cogg.kernel.failures import FailureClass
from cogg.kernel.values import Count, Duration, Frozen, Positive


class Reaction(enum.StrEnum):
    RETRY = "retry"  # go to the next substrate, and come back after a backoff that a waiting person sits out
    NEXT = "next"  # the same, but the person is told at once
    REPAIR = "repair"  # show the model its error, then go to the next substrate
    REFIT = "refit"  # send a smaller present, then go to the next substrate
    PARK = "park"  # go to the next substrate, and leave this one until something changes
    WAIT = "wait"  # go to the next substrate; the occasion waits if none can take it
    STOP = "stop"


class Policy(Frozen):
    action: Reaction | None = Field(None, description="Default: the action of the class.")
    repairs: Count = Field(1, le=16, description="For repair and refit: further attempts on the same substrate.")
    set_aside_after: Positive = Field(2, description="For repair and refit: failed ticks before it is set aside.")
    first_delay: Duration = Field(timedelta(seconds=1), description="For retry and next: the backoff, which doubles.")
    max_delay: Duration = Field(timedelta(minutes=5), description="For retry and next: the longest backoff.")

    def backoff(self, failures: int) -> int:
        """Milliseconds to wait after this many failures in a row. The first is tried again at once."""
        if failures < 2:
            return 0
        delay = min(clock.span(self.first_delay) << min(failures - 2, 32), clock.span(self.max_delay))
        return round(delay * random.uniform(0.75, 1))


REACTIONS = {
    FailureClass.DEPENDENCY_FAILED: Reaction.RETRY,
    FailureClass.RESOURCE_EXHAUSTED: Reaction.RETRY,
    FailureClass.DEADLINE_EXCEEDED: Reaction.NEXT,
    FailureClass.EXECUTION_FAILED: Reaction.NEXT,
    FailureClass.CAPABILITY_UNAVAILABLE: Reaction.NEXT,
    FailureClass.INTERNAL_ERROR: Reaction.NEXT,
    FailureClass.VALIDATION_FAILED: Reaction.REPAIR,
    FailureClass.POLICY_DENIED: Reaction.REPAIR,
    FailureClass.EVIDENCE_UNAVAILABLE: Reaction.REPAIR,
    FailureClass.INVALID_REQUEST: Reaction.REFIT,
    FailureClass.AUTHORITY_DENIED: Reaction.PARK,
    FailureClass.ADMISSION_REJECTED: Reaction.PARK,
    FailureClass.INCOMPATIBLE_SCHEMA: Reaction.PARK,
    FailureClass.PRIVACY_CONSTRAINT: Reaction.PARK,
    FailureClass.AUTHORITY_REQUIRED: Reaction.WAIT,
    FailureClass.BUDGET_EXCEEDED: Reaction.WAIT,
    FailureClass.CONFLICT: Reaction.STOP,
    FailureClass.CANCELLED: Reaction.STOP,
}
FIXED = frozenset(kind for kind, reaction in REACTIONS.items() if reaction in (Reaction.WAIT, Reaction.STOP))
