"""What a watch waits for. A wake with a condition under `when` waits for a change, and under `unless` for silence."""

import enum
import os
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cogg.kernel.seam import literals
from cogg.kernel.values import Duration, Frozen, Storable

_MEMORY = ("note", "subject", "predicate", "type")


class Source(enum.StrEnum):
    """Where the changes come from, and for memory, by what the watch is looked up."""

    EVENT = "event"
    FILE = "file"
    TOOL = "tool"
    NOTE = "note"
    SLOT = "slot"
    TYPE = "type"

    @property
    def polled(self) -> bool:
        return self in (Source.FILE, Source.TOOL)

    @property
    def in_memory(self) -> bool:
        return self in (Source.NOTE, Source.SLOT, Source.TYPE)


class Op(enum.StrEnum):
    CREATED = "created"
    CHANGED = "changed"
    CLOSED = "closed"


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))


def _bounded(args: dict[str, Any]) -> dict[str, Any]:
    literals.canonical(args)
    return args


_Short = Annotated[str, Field(strict=True, min_length=1, max_length=200), Storable]
_Name = Annotated[_Short, AfterValidator(literals.name)]


class Condition(Frozen):
    """One of `event`, `file` and `tool`, or a selection of notes. All that it gives must hold."""

    event: _Short | None = Field(None, description="Words that an event must all have, in any order and case.")
    file: Annotated[str, Field(strict=True, min_length=1, max_length=4096), Storable] | None = Field(
        None, description="The path of a file or a folder."
    )
    tool: _Short | None = Field(None, description="A tool that the subject is allowed.")
    args: Annotated[dict[str, Any], AfterValidator(_bounded)] | None = Field(None, description="The tool's arguments.")
    every: Duration | None = Field(None, description="How often a file (1m) or a tool (5m) is checked.")
    note: _Short | None = Field(None, description="A note's key.")
    subject: _Name | None = Field(None, description="A claim's subject. It needs `predicate`.")
    predicate: _Name | None = Field(None, description="A claim's predicate.")
    type: Literal["fact", "episode", "task", "rule", "summary", "procedure"] | None = Field(
        None, description="A note's type."
    )
    within: Duration | None = Field(None, description="For silence: only what comes this near the deadline counts.")
    ops: tuple[Op, ...] = Field((), max_length=len(Op), description="Only these changes to a note.")

    @property
    def source(self) -> Source:
        named = (Source.EVENT, self.event), (Source.FILE, self.file), (Source.TOOL, self.tool), (Source.NOTE, self.note)
        return next((source for source, name in named if name), Source.SLOT if self.predicate else Source.TYPE)

    @property
    def path(self) -> Path:
        return Path(os.path.expanduser(self.file or ""))  # noqa: PTH111, since `Path` raises for an unknown user

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        in_memory = any(getattr(self, name) for name in _MEMORY)
        if sum(map(bool, (self.event, self.file, self.tool, in_memory))) != 1:
            raise ValueError("a condition has one of `event`, `file` and `tool`, or else `note`, `predicate` or `type`")
        problems = {
            "`event` needs a word": self.event and not words(self.event),
            "`subject` needs `predicate`": self.subject and not self.predicate,
            "only a tool has `args`": self.args and not self.tool,
            "only a file or a tool has `every`": self.every is not None and not self.source.polled,
            "only notes have `ops`": self.ops and not in_memory,
        }
        if problem := next((problem for problem, found in problems.items() if found), None):
            raise ValueError(problem)
        return self


def check_timing(kind: str, when: Condition | None, unless: Condition | None, *, repeat: bool) -> None:
    """Raise ValueError unless a wake of this kind can have these conditions."""
    if when and unless:
        raise ValueError("a watch has `when` or `unless`, not both")
    if when and kind == "cron":
        raise ValueError("`cron` is a deadline for a silence, so it goes with `unless`")
    if when and kind not in ("on_external_event", "on_recognition", "whichever_first"):
        raise ValueError("`when` goes with on_external_event, on_recognition or whichever_first")
    if unless and kind not in ("after", "at", "cron"):
        raise ValueError("`unless` needs a deadline: `after`, `at` or `cron`")
    if (when and when.within is not None) or (unless and unless.within is not None and kind == "after"):
        raise ValueError("`within` goes with `unless` and `at` or `cron`")
    if repeat and (not (when or unless) or kind == "at"):
        raise ValueError("`repeat` goes with `when`, or with `unless` and `after` or `cron`")


def kind_of(when: Condition | None, **times: object) -> str:
    """The kind of the wake that has this `when` and whichever of these times is given."""
    time = next((name for name, value in times.items() if value is not None), None)
    if when is None:
        return time or "immediate"
    if time:
        return "cron" if time == "cron" else "whichever_first"
    return "on_recognition" if when.source.in_memory else "on_external_event"
