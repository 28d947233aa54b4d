"""What a caller may require of an invocation. What cogg cannot meet is rejected, and never weakened."""

import json
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, StrictBool

from cogg.kernel import clock
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.inbox import Terms
from cogg.kernel.seam.proposal import Key, LocalTime
from cogg.kernel.values import Frozen, Moment
from cogg.kernel.views.executions import ASSURANCE

ABI_VERSION = "0.1"

_DIMENSIONS = {"request_bound": "request_binding", "result_bound": "result_binding"}
_PROVEN = [dimension for dimension, level in ASSURANCE.items() if level == "signed"]


def _with_offset(moment: Moment) -> Moment:
    if moment.tzinfo is None:
        raise ValueError("a deadline needs its offset, as in 2027-03-01T09:00:00Z")
    return moment


Namespace = Annotated[str, Field(max_length=200, pattern=r"^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)+$")]


class RequiredEvidence(Frozen):
    required: tuple[Key, ...] = Field((), max_length=32, description="Assurance dimensions that must be `signed`.")
    minimum_assurance_profile: Key | None = Field(None, description="cogg claims no named profile.")


class Extension(Frozen):
    model_config = ConfigDict(extra="allow")

    optional: StrictBool = False


class Requirements(Frozen):
    correlation_id: Key | None = Field(None, description="The larger process. Default: one of its own.")
    causation_id: Key | None = Field(None, description="What directly caused this request.")
    deadline: Annotated[LocalTime, AfterValidator(_with_offset)] | None = Field(
        None, description="From then on, nothing is committed or dispatched for it."
    )
    abi_versions: tuple[Key, ...] = Field((ABI_VERSION,), max_length=32, description="Those that the caller speaks.")
    evidence: RequiredEvidence | None = None
    extensions: dict[Namespace, Extension] = Field(default_factory=dict, max_length=32)

    def admit(self) -> tuple[str, ...]:
        """Raise if they cannot be met, and otherwise return the constraints that the caller is to be told of."""
        if ABI_VERSION not in self.abi_versions:
            raise CoggError(FailureClass.INCOMPATIBLE_SCHEMA, "ABI_VERSION", f"cogg speaks ABI {ABI_VERSION} only.")
        if mandatory := [name for name, extension in self.extensions.items() if not extension.optional]:
            message, action = f"cogg has no extension {mandatory[0]}.", 'Leave it out, or mark it `"optional": true`.'
            raise CoggError(FailureClass.INCOMPATIBLE_SCHEMA, "UNKNOWN_EXTENSION", message, action=action)
        if wanted := self.evidence:
            unproven = [name for name in wanted.required if _DIMENSIONS.get(name, name) not in _PROVEN]
            if missing := wanted.minimum_assurance_profile or next(iter(unproven), None):
                message = f"cogg cannot prove {missing}. It proves {', '.join(_PROVEN)}."
                raise CoggError(FailureClass.EVIDENCE_UNAVAILABLE, "ASSURANCE_UNAVAILABLE", message)
        return tuple(f"The optional extension {name} is ignored." for name in self.extensions)

    def terms(self) -> Terms:
        ids = [self.correlation_id, self.causation_id]
        return Terms(
            json.dumps(ids, ensure_ascii=False) if any(ids) else None,
            clock.instant(self.deadline) if self.deadline else None,
        )
