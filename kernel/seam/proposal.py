"""What a substrate may answer: a proposal or an abstention. Schemas, grammars and validation all start here."""

import enum
import json
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self

import rfc8785
from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    StrictBool,
    ValidationError,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from cogg.kernel import strict_json
from cogg.kernel.failures import CoggError, FailureClass, explain
from cogg.kernel.seam import literals
from cogg.kernel.seam.watch import Condition, check_timing
from cogg.kernel.values import Duration, Frozen, Moment, Storable

MAX_SPEECH = 200_000
MAX_NOTE = 4_000
MAX_KEY = 200
MAX_REASON = 1_000
MAX_DETAIL_BYTES = 512
MAX_ARGS_BYTES = 1_000_000
MAX_ARGS_DEPTH = 32


class Transition(enum.StrEnum):
    SPEECH = "speech"
    TOOL_ACTION = "tool_action"
    REFLECTION = "reflection"
    MEMORY_UPDATE = "memory_update"
    SELF_UPDATE = "self_update"
    WAIT = "wait"
    NULL = "null"


class NoteType(enum.StrEnum):
    FACT = "fact"
    EPISODE = "episode"
    TASK = "task"
    RULE = "rule"
    SUMMARY = "summary"
    PROCEDURE = "procedure"


class CommitmentState(enum.StrEnum):
    PENDING = "pending"
    BLOCKED = "blocked"
    FULFILLED = "fulfilled"
    CANCELLED = "cancelled"
    EXPIRED = "expired"


class WakeKind(enum.StrEnum):
    IMMEDIATE = "immediate"
    AFTER = "after"
    AT = "at"
    CRON = "cron"
    ON_EXTERNAL_EVENT = "on_external_event"
    ON_RECOGNITION = "on_recognition"
    ON_MEMORY_PRESSURE = "on_memory_pressure"
    WHICHEVER_FIRST = "whichever_first"
    INDEFINITE = "indefinite"


class Stance(enum.StrEnum):
    SUPPORT = "support"
    REJECT = "reject"
    UNCERTAIN = "uncertain"


class Mode(enum.StrEnum):
    """How a claim was come by. The last three count for nothing in a belief."""

    OBSERVED = "observed"
    STATED = "stated"
    INFERRED = "inferred"
    PREDICTED = "predicted"
    HYPOTHETICAL = "hypothetical"
    IMPORTED = "imported"


class AbstentionReason(enum.StrEnum):
    MISSING_INPUT = "missing_input"
    UNSUPPORTED = "unsupported"
    UNCERTAIN = "uncertain"
    REFUSED = "refused"


def written_time(value: object) -> datetime:
    try:
        parsed = datetime.fromisoformat(value) if isinstance(value, str) else value
    except ValueError:
        parsed = None
    if not isinstance(parsed, datetime) or not 1 < parsed.year < 9000:
        raise ValueError("a time is written like 2027-03-01T09:00")
    return parsed


def _five_field_cron(expression: str) -> str:
    try:
        if len(expression.split()) != 5:
            raise CronSimError("it needs five fields")
        next(CronSim(expression, datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f'not a cron expression like "0 9 * * *" ({str(error) or "it never matches"})') from None
    return expression


def _literal(value: object) -> object:
    literals.canonical(value)
    return value


def _arguments(args: dict[str, Any]) -> dict[str, Any]:
    """A copy of plain JSON, so that the call which was checked is the call which is stored."""
    level: list[object] = [args]
    for _ in range(MAX_ARGS_DEPTH):
        nested = {id(it): it for it in level if isinstance(it, dict | list | tuple)}.values()
        level = [child for it in nested for child in (it.values() if isinstance(it, dict) else it)]
    if level:
        raise ValueError(f"arguments may nest {MAX_ARGS_DEPTH} deep")
    text = rfc8785.dumps(args)
    if len(text) > MAX_ARGS_BYTES:
        raise ValueError(f"arguments may take {MAX_ARGS_BYTES:,} bytes as JSON")
    copy: dict[str, Any] = json.loads(text)
    return copy


Key = Annotated[str, Field(strict=True, min_length=1, max_length=MAX_KEY), Storable]
Name = Annotated[Key, AfterValidator(literals.name)]
Reason = Annotated[str, Field(strict=True, max_length=MAX_REASON), Storable]
Handle = Annotated[str, Field(strict=True, pattern=r"^[mn][0-9]{1,12}$")]
Cron = Annotated[str, Field(strict=True, max_length=120), AfterValidator(_five_field_cron)]
Score = Annotated[float, Field(strict=True, ge=0, le=1)]
# A time without an offset is on the subject's own clock.
LocalTime = Annotated[Moment, BeforeValidator(written_time), WithJsonSchema({"type": "string"}, "serialization")]


class Claim(Frozen):
    """An actor's stance on whether a subject's predicate has a value."""

    subject: Name
    predicate: Name
    value: Annotated[Any, AfterValidator(_literal), WithJsonSchema({"type": ["string", "number", "boolean"]})]
    by: Name | None = Field(None, description="Who says so. Default: whoever is speaking.")
    stance: Stance = Stance.SUPPORT
    mode: Mode = Mode.STATED
    functional: StrictBool = Field(True, description="The predicate has one value at a time.")
    valid_from: LocalTime | None = None
    valid_until: LocalTime | None = None
    contexts: tuple[Name, ...] = Field((), max_length=8, fail_fast=True)
    confidence: Score | None = Field(None, description="Reported, and never used to decide.")


class Note(Frozen):
    """A note to write. Writing a key again makes a new version."""

    key: Key
    type: NoteType = NoteType.FACT
    text: Annotated[str, Field(strict=True, min_length=1, max_length=MAX_NOTE), Storable]
    sources: tuple[Handle, ...] = Field((), max_length=64, fail_fast=True)
    closed: StrictBool = Field(False, description="The task is done, or the note no longer holds.")
    due: LocalTime | None = Field(None, description="A task's deadline.")
    omissions: Reason | None = Field(None, description="What a summary leaves out.")
    any_of: tuple[Handle, ...] = Field(
        (), max_length=64, fail_fast=True, description="Further sources, of which one is enough."
    )
    claim: Claim | None = None

    @model_validator(mode="after")
    def _only_tasks_fall_due(self) -> Self:
        if self.due and self.type is not NoteType.TASK:
            raise ValueError("only a task has `due`")
        return self


class Wake(Frozen):
    """A wake to set. Setting a key again replaces that wake."""

    kind: WakeKind
    after: Duration | None = None
    at: LocalTime | None = None
    cron: Cron | None = None
    key: Key | None = None
    reason: Reason = ""
    reminder: StrictBool = Field(False, description="A person asked for it, and must be told.")
    urgency: Score | None = None
    expected_value: Score | None = None
    # A dialect offers these itself, each with the kinds that it goes with.
    when: SkipJsonSchema[Condition | None] = Field(None, description="The change that it waits for.")
    unless: SkipJsonSchema[Condition | None] = Field(
        None, description="It fires at its time only if this has not happened."
    )
    repeat: SkipJsonSchema[StrictBool] = Field(False, description="The watch stays armed after it fires.")

    @model_validator(mode="after")
    def _time_matches_kind(self) -> Self:
        given = [name for name in ("after", "at", "cron") if getattr(self, name) is not None]
        if self.kind is WakeKind.WHICHEVER_FIRST:
            if given not in (["after"], ["at"]):
                raise ValueError("a whichever_first wake needs either `after` or `at`")
        elif self.kind in (WakeKind.AFTER, WakeKind.AT, WakeKind.CRON):
            if given != [self.kind]:
                raise ValueError(f"a wake of kind {self.kind} needs `{self.kind}` and no other time")
        elif given:
            raise ValueError(f"a wake of kind {self.kind} takes no `{given[0]}`")
        if self.reminder and not self.reason.strip():
            raise ValueError("a reminder needs a `reason` to tell its person")
        check_timing(self.kind, self.when, self.unless, repeat=self.repeat)
        return self


class Action(Frozen):
    """A call of one tool."""

    tool: Key
    args: Annotated[dict[str, Any], AfterValidator(_arguments)] = Field(default_factory=dict)
    sources: tuple[Handle, ...] = Field(
        (), max_length=64, fail_fast=True, description="The notes and turns that the call rests on."
    )

    @property
    def args_json(self) -> str:
        """The same text for the same arguments."""
        return rfc8785.dumps(self.args).decode()


class Commitment(Frozen):
    """Something that the subject has undertaken. Giving its key again replaces it."""

    key: Annotated[Key, Field(max_length=MAX_KEY // 2)]
    text: Annotated[str, Field(strict=True, min_length=1, max_length=MAX_REASON), Storable]
    state: CommitmentState = CommitmentState.PENDING
    due: LocalTime | None = None


class SelfUpdate(Frozen):
    """A change to the subject's self-state."""

    profile: Annotated[str, Field(strict=True, min_length=1, max_length=MAX_NOTE), Storable] | None = None
    commitments: tuple[Commitment, ...] = Field((), max_length=64, fail_fast=True)

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not (self.profile or self.commitments):
            raise ValueError("it needs a `profile` or `commitments`")
        if len({it.key for it in self.commitments}) < len(self.commitments):
            raise ValueError("two commitments have the same key")
        return self


class Proposal(Frozen):
    """One transition, as a substrate proposes it. Only speech is shown to people."""

    kind: Transition
    text: Annotated[str, Field(strict=True, max_length=MAX_SPEECH), Storable] | None = None
    action: Action | None = None
    update: SelfUpdate | None = None
    sources: tuple[Handle, ...] = Field(
        (), max_length=64, fail_fast=True, description="The notes and turns that `text` rests on."
    )
    notes: tuple[Note, ...] = Field((), max_length=256, fail_fast=True)
    wakes: tuple[Wake, ...] = Field((), max_length=64, fail_fast=True)
    cancel_wakes: tuple[Key, ...] = Field((), max_length=64, fail_fast=True)
    uncertainties: tuple[Reason, ...] = Field((), max_length=16, fail_fast=True)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.kind is Transition.SPEECH and not (self.text or "").strip():
            raise ValueError("speech needs `text`")
        for kind, field in ((Transition.TOOL_ACTION, "action"), (Transition.SELF_UPDATE, "update")):
            if (self.kind is kind) != (getattr(self, field) is not None):
                raise ValueError(f"a {kind} needs `{field}`, and no other kind has one")
        for keys in ([note.key for note in self.notes], [wake.key for wake in self.wakes if wake.key]):
            if len(set(keys)) < len(keys):
                raise ValueError("two notes or two wakes have the same key")
        return self


class Abstention(Frozen):
    """A substrate's statement that it will not take part. Unlike a null proposal, it is no tick."""

    kind: Literal["abstain"] = "abstain"
    reason: AbstentionReason
    detail: Annotated[str, Field(strict=True, max_length=MAX_DETAIL_BYTES), Storable] = ""

    @field_validator("detail")
    @classmethod
    def _fits(cls, detail: str) -> str:
        if len(detail.encode()) > MAX_DETAIL_BYTES:
            raise ValueError(f"at most {MAX_DETAIL_BYTES} bytes")
        return detail


Outcome = Proposal | Abstention


def parse_outcome(raw: object) -> Outcome:
    """Check an answer given as a model, a dict or JSON text. Anything wrong refuses the whole of it."""
    try:
        if isinstance(raw, BaseModel):
            # A model can be built or copied without validation, so it earns no trust.
            raw = raw.model_dump(exclude_none=True, exclude_unset=isinstance(raw, Proposal), warnings=False)
        elif isinstance(raw, str | bytes):
            raw = strict_json.loads(raw)
        if not isinstance(raw, dict):
            raise ValueError(f"expected a proposal, not {type(raw).__name__}")
        return (Abstention if raw.get("kind") == "abstain" else Proposal).model_validate(raw)
    except ValueError as error:
        problem = explain(error) if isinstance(error, ValidationError) else str(error)
        raise CoggError(
            FailureClass.VALIDATION_FAILED, "INVALID_PROPOSAL", f"The proposal is invalid: {problem}."
        ) from None
