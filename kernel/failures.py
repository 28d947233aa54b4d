"""The failure classes, and the one envelope and exception tree that carry them.

CoggError               any failure; `.envelope` describes it
├── ConfigError         cogg.yaml or a call's arguments are wrong
├── StoreError          the store cannot be read or written
└── SubstrateError      an attempt failed (see `cogg.kernel.seam.substrate`)
"""

import enum
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError

from cogg.kernel.values import Frozen, Moment


class FailureClass(enum.StrEnum):
    INVALID_REQUEST = "INVALID_REQUEST"
    INCOMPATIBLE_SCHEMA = "INCOMPATIBLE_SCHEMA"
    ADMISSION_REJECTED = "ADMISSION_REJECTED"
    AUTHORITY_REQUIRED = "AUTHORITY_REQUIRED"
    AUTHORITY_DENIED = "AUTHORITY_DENIED"
    POLICY_DENIED = "POLICY_DENIED"
    CAPABILITY_UNAVAILABLE = "CAPABILITY_UNAVAILABLE"
    RESOURCE_EXHAUSTED = "RESOURCE_EXHAUSTED"
    BUDGET_EXCEEDED = "BUDGET_EXCEEDED"
    DEADLINE_EXCEEDED = "DEADLINE_EXCEEDED"
    PRIVACY_CONSTRAINT = "PRIVACY_CONSTRAINT"
    EVIDENCE_UNAVAILABLE = "EVIDENCE_UNAVAILABLE"
    EXECUTION_FAILED = "EXECUTION_FAILED"
    VALIDATION_FAILED = "VALIDATION_FAILED"
    DEPENDENCY_FAILED = "DEPENDENCY_FAILED"
    CONFLICT = "CONFLICT"
    CANCELLED = "CANCELLED"
    INTERNAL_ERROR = "INTERNAL_ERROR"


class ErrorEnvelope(Frozen):
    """A failure as Python, the command line and HTTP all report it."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    schema_name: Literal["dcn.error-envelope.v1"] = Field("dcn.error-envelope.v1", alias="schema")
    failure_class: FailureClass = Field(alias="class")
    code: str
    message: str
    retryable: bool = False
    retry_after: float | None = Field(None, description="Seconds until another try can succeed.")
    retry_at: Moment | None = None
    required_action: str | None = None


class CoggError(Exception):
    """A typed failure.

    The class and the code are safe to log and to store. The message may quote a person or a model, so it goes to
    the caller alone.
    """

    def __init__(
        self,
        failure_class: FailureClass,
        code: str,
        message: str,
        *,
        action: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.failure_class = failure_class
        self.code = code
        self.message = message
        self.action = action
        self.retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.message} {self.action}" if self.action else self.message

    @property
    def envelope(self) -> ErrorEnvelope:
        return ErrorEnvelope.model_validate(
            {
                "class": self.failure_class,
                "code": self.code,
                "message": self.message.encode(errors="backslashreplace").decode(),
                "retryable": self.retry_after is not None,
                "retry_after": self.retry_after,
                "required_action": self.action,
            }
        )


class ConfigError(CoggError):
    def __init__(self, code: str, message: str, *, action: str | None = None) -> None:
        super().__init__(FailureClass.INVALID_REQUEST, code, message, action=action)


class StoreError(CoggError):
    """No substrate is to blame, so no route is tried further."""


def denied(code: str, message: str, action: str | None = None) -> CoggError:
    """What a gate raises. A model is shown the message, and may repair its proposal."""
    return CoggError(FailureClass.POLICY_DENIED, code, message, action=action)


def unreadable(path: object, error: Exception) -> ConfigError:
    why = error.strerror if isinstance(error, OSError) else error
    return ConfigError("FILE_UNREADABLE", f"Cannot read {path}: {why}.")


def explain(error: ValidationError) -> str:
    """Say on one line which fields are wrong, without repeating their values."""
    problems = [
        (".".join(str(part)[:40] for part in problem["loc"]), problem["msg"].removeprefix("Value error, "))
        for problem in error.errors(include_input=False)[:5]
    ]
    return "; ".join(f"{where}: {what}" if where else what for where, what in problems)
