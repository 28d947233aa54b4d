"""The seam that every source of tools implements. Like a substrate, it gets values, and never the store or a key."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from cogg.kernel import clock
from cogg.kernel.failures import CoggError, FailureClass

MAX_RESULT = 100_000  # characters of a result that are kept


class ActionState(enum.StrEnum):
    AWAITING_APPROVAL = "awaiting_approval"
    READY = "ready"  # committed and allowed, but not yet sent
    DISPATCHED = "dispatched"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DENIED = "denied"
    EXPIRED = "expired"
    CANCELLED = "cancelled"
    OUTCOME_UNKNOWN = "outcome_unknown"  # it may have had its effect, so it is never sent again


@dataclass(frozen=True, slots=True)
class Tool:
    name: str  # in full: `append` for a function, `files.read_file` for one of a server's tools
    description: str
    schema: Mapping[str, Any]  # the JSON Schema of its arguments

    @property
    def parameters(self) -> list[str]:
        declared = self.schema.get("properties")
        return list(declared) if isinstance(declared, Mapping) else []


@dataclass(frozen=True, slots=True)
class ToolCall:
    tool: str  # the full name
    args: Mapping[str, Any]
    key: str  # for idempotency: the same in every try and look-up of one action
    deadline: float  # on `clock.running()`
    cancelled: Callable[[], bool] = bool  # cheap enough to ask every 50 ms

    def remaining(self) -> float:
        return max(0.0, self.deadline - clock.running())


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str
    failed: bool = False  # the tool ran, and reported an error


class ToolError(CoggError):
    """A tool gave no result. Unless `sent` is false, the call may still have had its effect."""

    def __init__(
        self, failure_class: FailureClass, code: str, message: str, *, action: str | None = None, sent: bool = True
    ) -> None:
        super().__init__(failure_class, code, message, action=action)
        self.sent = sent


class Toolbox(ABC):
    """One entry under `tools` in cogg.yaml. Making one touches nothing. Many subjects and threads share it."""

    timeout: timedelta  # the longest that one call may take

    @abstractmethod
    def tools(self) -> tuple[Tool, ...]:
        """What it offers. Every tick asks, so the answer is kept, and so for a while is a `ToolError`."""

    @abstractmethod
    def call(self, call: ToolCall) -> ToolResult:
        """Send the call once and return by its deadline, or raise `ToolError`."""

    def look_up(self, call: ToolCall) -> ToolResult | None:
        """The result of an earlier call with this key, if it can be found without repeating the effect."""
        return None

    def close(self) -> None:
        """Let go of processes and connections."""
        return
