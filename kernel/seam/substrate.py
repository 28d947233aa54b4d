"""The seam that every substrate implements."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from pydantic import Field

from cogg.kernel import clock
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.present import Present
from cogg.kernel.values import Amount, Count, Frozen

OUTPUT_CUT = "OUTPUT_CUT"  # the code of a VALIDATION_FAILED whose repair is given more room


class Capability(enum.StrEnum):
    """What a substrate may see and propose. It narrows what its subject is granted, and never widens it."""

    READ_MEMORY = "read_memory"
    WRITE_MEMORY = "write_memory"
    REQUEST_WAKE = "request_wake"
    USE_TOOL = "use_tool"
    UPDATE_SELF = "update_self"
    VISION = "vision"
    AUDIO = "audio"


USUAL_CAPABILITIES = tuple(it for it in Capability if it not in (Capability.VISION, Capability.AUDIO))


class Continuation(enum.StrEnum):
    HOT = "hot"  # KV was in memory
    WARM = "warm"  # KV came from a checkpoint
    COLD = "cold"  # KV was rebuilt from durable state


class Usage(Frozen):
    """What a call used. `cached_tokens` are the part of `prompt_tokens` that was not computed again."""

    prompt_tokens: Count = 0
    cached_tokens: Count = 0
    output_tokens: Count = 0
    cost: Amount | None = Field(None, description="The provider's own figure, where the price does not give it.")
    continuation: Continuation | None = None


class Price(Frozen):
    """Per million tokens."""

    input: Amount = 0
    cached_input: Amount | None = Field(None, description="Default: the same as `input`.")
    output: Amount = 0

    def of(self, usage: Usage) -> float:
        if usage.cost is not None:
            return usage.cost
        cached = min(usage.cached_tokens, usage.prompt_tokens)
        cached_rate = self.input if self.cached_input is None else self.cached_input
        fresh = usage.prompt_tokens - cached
        return (fresh * self.input + cached * cached_rate + usage.output_tokens * self.output) / 1e6


@dataclass(frozen=True, slots=True)
class Profile:
    """What the kernel knows of a substrate without loading it."""

    name: str
    model: str  # what does the thinking; when this changes, the subject is told
    timeout: timedelta
    window: int | None = None  # prompt and output tokens together; None where there is no prompt
    dialect: str | None = None  # with its version, as in `compact/1`
    max_output_tokens: int | None = None
    price: Price | None = None
    max_cost_per_call: float = 0  # reserved for a substrate that reports its own cost
    watts: float = 0
    local: bool = True  # it computes on this machine
    capabilities: tuple[Capability, ...] = USUAL_CAPABILITIES
    cites: bool = True  # its answers have a way to name the items that they rest on


@dataclass(frozen=True, slots=True)
class Call:
    """The bounds of one attempt."""

    max_output_tokens: int
    deadline: float  # on `clock.running()`
    cancelled: Callable[[], bool] = bool  # cheap enough to ask every 50 ms
    # For substrates that share compute: a waiting person goes first, then the more urgent.
    person_waiting: bool = False
    urgency: float = 0

    def remaining(self) -> float:
        return max(0.0, self.deadline - clock.running())

    def check(self) -> None:
        """Raise if the attempt should stop now."""
        if self.cancelled():
            raise SubstrateError(FailureClass.CANCELLED, "CANCELLED", "The attempt was cancelled.")
        if not self.remaining():
            raise SubstrateError(FailureClass.DEADLINE_EXCEEDED, "TIMEOUT", "The substrate did not answer in time.")


@dataclass(frozen=True, slots=True)
class Answer:
    outcome: object  # a proposal or an abstention, as a model, a dict or JSON text; the kernel validates it
    usage: Usage | None = None  # None: unknown, so the whole reservation is charged
    normalization: str | None = None  # a wire alias that the adapter rewrote, for the receipt

    def __post_init__(self) -> None:
        if not isinstance(self.usage, Usage | None):
            raise TypeError("an Answer's usage must be a cogg.Usage")


class SubstrateError(CoggError):
    """An attempt failed. The class chooses what happens next (`cogg.kernel.tick.retries`).

    DEPENDENCY_FAILED       the connection was lost, or the server answered 5xx
    RESOURCE_EXHAUSTED      429, with `retry_after` if the server gave one
    VALIDATION_FAILED       the output is not a proposal, or was cut off (code OUTPUT_CUT)
    INVALID_REQUEST         the server rejects this one request, as for a prompt that is too long
    DEADLINE_EXCEEDED       no answer in time
    EXECUTION_FAILED        the model or function crashed
    CAPABILITY_UNAVAILABLE  the model cannot be loaded
    AUTHORITY_DENIED        bad credentials
    ADMISSION_REJECTED      the server does not know the model

    `usage` is what the failed call is charged: `Usage()` if nothing was computed, None if that is unknown.
    `sent` is false when the request never reached a model, so that trying again is free.
    """

    def __init__(
        self,
        failure_class: FailureClass,
        code: str,
        message: str,
        *,
        action: str | None = None,
        retry_after: float | None = None,
        usage: Usage | None = None,
        sent: bool = True,
    ) -> None:
        super().__init__(failure_class, code, message, action=action, retry_after=retry_after)
        self.usage = usage if sent else Usage()
        self.sent = sent


class Substrate(ABC):
    """Making one is cheap and touches nothing. One instance serves many subjects, from many threads."""

    profile: Profile

    @abstractmethod
    def respond(self, present: Present, call: Call) -> Answer:
        """Answer within the call's bounds, or raise `SubstrateError`."""

    def measure(self, present: Present) -> int:
        """Count the prompt's tokens. Only a substrate with a window is asked. May raise `SubstrateError`."""
        return 0

    def prepare(self, present: Present) -> None:
        """Start on the context of a coming tick, without waiting. The newest block is only a guess."""
        return

    def drop(self, context: str) -> None:
        """Remove every copy of a context, in memory and on disk, before returning."""
        return

    def probe(self) -> str:
        """Check that the substrate can answer. Say what was found, or raise `SubstrateError` with the fix."""
        return self.profile.model

    def close(self) -> None:
        """Save what is worth keeping, and let go of processes and connections."""
        return
