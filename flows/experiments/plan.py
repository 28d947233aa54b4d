"""What an experiment is asked to do, and what it gives back."""

import enum
from datetime import timedelta
from typing import Literal

from pydantic import Field, JsonValue

from cogg.kernel.values import Count, Duration, Frozen

MOST_TRIALS = 100

Cell = str | int | float | bool | None
Row = dict[str, Cell]


class Name(enum.StrEnum):
    RHYTHM = "rhythm"
    CONTINUITY = "continuity"
    CRASH = "crash"
    SWAP = "swap"
    COUNCIL = "council"


class Plan(Frozen):
    name: Name
    substrates: tuple[str, ...] = Field(min_length=1, max_length=8)
    trials: int = Field(12, strict=True, ge=2, le=MOST_TRIALS)
    duration: Duration = timedelta(hours=48)
    virtual: bool = False
    seed: Count = 0


class Chart(Frozen):
    """A series is its points: numbers against numbers or, for bars, against names."""

    kind: Literal["bars", "points", "lines"]
    title: str
    x: str = ""
    y: str
    series: dict[str, list[tuple[str | float, float]]]


class Findings(Frozen):
    question: str
    answer: str
    measures: list[Row]
    charts: list[Chart]
    data: list[Row]


class Result(Findings):
    plan: Plan
    models: dict[str, str]
    seconds: float  # that its trials took, over all runs
    cost: float


class Notebook(Frozen):
    """An unfinished experiment: enough to go on with it."""

    plan: Plan
    persona: str
    settings: dict[str, str]  # a fingerprint of each substrate's
    trials: dict[str, JsonValue] = Field(default_factory=dict)
    seconds: float = 0
    cost: float = 0
    billed: int = 0  # the last charge that the project's own ledger has been told of
