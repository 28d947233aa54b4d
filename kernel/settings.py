"""What cogg.yaml says of one subject, as the kernel sees and records it."""

from datetime import timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from pydantic import Field, StrictBool

from cogg.kernel.actions.grants import Grant
from cogg.kernel.budgets.limits import Limits
from cogg.kernel.failures import FailureClass
from cogg.kernel.retries import REACTIONS, Policy, Reaction
from cogg.kernel.seam.proposal import Cron, Reason
from cogg.kernel.skills.policy import SkillPolicy
from cogg.kernel.values import Duration, Frozen
from cogg.kernel.watches.declared import Declared


class Schedule(Frozen):
    cron: Cron = Field(description="Five fields, on the subject's own clock.")
    reason: Reason = Field(min_length=1, description="What the subject is told when it wakes.")
    reminder: StrictBool = Field(False, description="Send the reason itself if the tick says nothing.")


class RouteStep(Frozen):
    name: str
    model: str
    window: int | None = None
    fingerprint: str = ""  # changes with any of the substrate's settings


class Settings(Frozen):
    persona: str = ""
    timezone: str = "UTC"
    route: tuple[RouteStep, ...] = ()
    limits: Limits = Limits()
    shared_cost_per_day: float = 5.0
    retries: dict[FailureClass, Policy] = Field(default_factory=dict)
    skills: SkillPolicy = SkillPolicy()
    auto_resume: bool = True
    allow_idle_ticks: bool = False
    schedules: dict[str, Schedule] = Field(default_factory=dict)
    tools: dict[str, Grant] = Field(default_factory=dict)
    approvals_expire_after: Duration = timedelta(days=1)
    watches: dict[str, Declared] = Field(default_factory=dict)
    notify: tuple[str, ...] = ()  # hashes of the URLs

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def policy(self, failure: FailureClass) -> Policy:
        return self.retries.get(failure, _DEFAULT)

    def reaction(self, failure: FailureClass) -> Reaction:
        return self.policy(failure).action or REACTIONS[failure]


_DEFAULT = Policy()
