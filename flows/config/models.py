"""What cogg.yaml may say. The JSON Schema and the reference in the docs are generated from these models."""

import re
import zoneinfo
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from cogg.flows.config.runtime import RuntimeSettings
from cogg.flows.council.settings import Council
from cogg.kernel.actions.grants import Grant, Pattern
from cogg.kernel.budgets.limits import Limits
from cogg.kernel.failures import FailureClass
from cogg.kernel.retries import FIXED, Policy
from cogg.kernel.settings import Schedule
from cogg.kernel.skills.policy import SkillPolicy
from cogg.kernel.values import Duration, Frozen, Storable
from cogg.kernel.watches.declared import Declared, check_all
from cogg.substrates.llama.settings import LlamaSettings
from cogg.substrates.python import PythonSettings
from cogg.substrates.residency import Residency
from cogg.substrates.servers.settings import OllamaSettings, OpenAISettings
from cogg.substrates.tools.settings import AnyTool


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise ValueError("a name is 1 to 64 letters, digits, `-` and `_`, and starts with a letter or a digit")
    return name


def _zone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError, TypeError, RecursionError):  # it imports its folder
        raise ValueError("a time zone is written like Europe/London") from None
    return name


def _tunable(failure: FailureClass) -> FailureClass:
    if failure in FIXED:
        raise ValueError(f"what follows {failure} cannot be changed")
    return failure


Name = Annotated[str, AfterValidator(_name)]
Zone = Annotated[str, AfterValidator(_zone)]
_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
AnySubstrate = Annotated[LlamaSettings | OpenAISettings | OllamaSettings | PythonSettings, Field(discriminator="kind")]


class Scheduler(Frozen):
    policy: Literal["bounded_endogenous"] = Field(
        "bounded_endogenous", description="The subject asks for its own wakes, and the limits clamp them."
    )


class SubjectSettings(Frozen):
    persona: Annotated[str, Storable] = Field("", max_length=100_000, description="Who the subject is.")
    timezone: Zone | None = Field(None, description="Default: the machine's.")
    substrates: Annotated[tuple[str, ...], _OneOrMore] = Field(
        (), description="The route, in order. It may be left out when the file declares one substrate."
    )
    council: Council | None = Field(None, description="Several substrates that answer together, in place of a route.")
    senses: Annotated[tuple[str, ...] | None, _OneOrMore] = Field(
        None, description="The substrates that see and hear, in order. Default: the route's, then other local ones."
    )
    privacy: Literal["any", "local_only"] = Field(
        "any", description="`local_only` refuses any route or sense that is not on this machine."
    )
    auto_resume: StrictBool = Field(
        True, description="If false, a crash or a new `cogg up` leaves it stopped until `cogg resume`."
    )
    allow_idle_ticks: StrictBool = Field(False, description="Wake with nothing pending. The first is due at birth.")
    skills: SkillPolicy = Field(SkillPolicy(), description="What a skill must show to be validated.")
    scheduler: Scheduler = Field(Scheduler(), description="How wakes are chosen.")
    schedules: dict[Name, Schedule] = Field(default_factory=dict, description="Repeating wakes, by key.")
    tools: dict[Pattern, Grant] = Field(
        default_factory=dict,
        description="`allow`, `ask` or `deny`, by a tool's name or a pattern with `*`. Default: deny.",
    )
    approvals_expire_after: Duration = Field(timedelta(days=1), description="How long an action may wait to be sent.")
    watches: dict[Name, Declared] = Field(default_factory=dict, description="Standing watches, by key.")
    notify: Annotated[tuple[str, ...], _OneOrMore] = Field(
        (), description="Apprise URLs, for speech that nobody is waiting for. `${NAME}` reads the environment."
    )
    limits: Limits = Field(Limits(), description="Overrides the file's `limits`, key by key.")

    @model_validator(mode="after")
    def _watches_fit(self) -> Self:
        check_all(self.watches, taken=self.schedules)
        return self


class Config(Frozen):
    runtime: RuntimeSettings = Field(RuntimeSettings(), description="Where and how cogg runs.")
    limits: Limits = Field(Limits(), description="What each subject may spend.")
    residency: Residency = Field(Residency(), description="How long local models and their KV stay in memory.")
    retries: dict[Annotated[FailureClass, AfterValidator(_tunable)], Policy] = Field(
        default_factory=dict, description="Changes to the retry table, by failure class."
    )
    substrates: dict[Name, AnySubstrate] = Field(min_length=1, description="The models, by name.")
    tools: dict[Name, AnyTool] = Field(default_factory=dict, description="MCP servers and Python functions, by name.")
    subjects: dict[Name, SubjectSettings] = Field(min_length=1, description="The subjects, by name.")

    def route(self, subject: str) -> tuple[str, ...]:
        if council := self.subjects[subject].council:
            return tuple(council.members)
        return self.subjects[subject].substrates or tuple(self.substrates)

    def limits_of(self, subject: str) -> Limits:
        return self.limits.model_copy(update=self.subjects[subject].limits.model_dump(exclude_unset=True))
