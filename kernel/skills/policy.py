"""What cogg.yaml demands of a skill. No caller and no model can supply a rule or a threshold of its own."""

import enum
from datetime import timedelta
from typing import Literal, Self

from pydantic import Field, model_validator

from cogg.kernel.values import Duration, Frozen


class Rule(enum.StrEnum):
    """A rule's arithmetic never changes, since old verdicts replay by it. New arithmetic gets a new name."""

    WILSON = "stratified-wilson/1"
    HOEFFDING = "stratified-hoeffding/1"


class SkillPolicy(Frozen):
    rule: Rule = Field(Rule.WILSON, description="How the effect is bounded. Hoeffding's bound is exact, and wider.")
    alpha: float = Field(0.05, strict=True, ge=1e-6, le=0.1, description="A trial's risk of promoting a useless skill.")
    margin: float = Field(0.02, strict=True, ge=0, lt=1, description="The gain in success rate that must be exceeded.")
    quota: int = Field(120, strict=True, ge=4, le=2000, description="The most attempts in a trial, both arms together.")
    min_attempts: int = Field(5, strict=True, ge=2, description="The fewest attempts in each arm for a comparison.")
    min_applied: float = Field(
        0.5, strict=True, ge=0, le=1, description="The share of attempts shown the skill that must have cited it."
    )
    max_missing: float = Field(
        0.2, strict=True, ge=0, le=1, description="The share of an arm whose outcome may be missing or unknown."
    )
    window: Duration = Field(timedelta(days=3), description="How long after an attempt its outcome counts.")
    observers: tuple[Literal["tool", "person"], ...] = Field(("tool", "person"), description="Whose outcomes count.")
    monitor_every: int = Field(
        20, strict=True, ge=2, le=2000, description="Outcomes between two checks of an adopted skill."
    )

    @property
    def window_ms(self) -> int:
        return self.window // timedelta(milliseconds=1)

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.quota < 2 * self.min_attempts or self.monitor_every < self.min_attempts:
            raise ValueError("`quota` must be at least twice `min_attempts`, and `monitor_every` at least once")
        return self
