"""A watch as cogg.yaml declares it."""

from collections.abc import Container, Mapping
from pathlib import Path
from typing import Self

from pydantic import Field, StrictBool, model_validator

from cogg.kernel.seam.proposal import Cron, Reason, Wake, WakeKind
from cogg.kernel.seam.watch import Condition, Source, check_timing, kind_of
from cogg.kernel.values import Duration, Frozen
from cogg.kernel.watches import limits


class Declared(Frozen):
    """It stays armed for as long as the file has it."""

    when: Condition | None = Field(None, description="The change that it fires on.")
    unless: Condition | None = Field(None, description="What must happen in time, or it fires.")
    cron: Cron | None = Field(None, description="With `unless`: each deadline.")
    after: Duration | None = Field(None, description="With `unless`: the longest pause.")
    reason: Reason = Field(min_length=1, description="What the subject, and you, are told.")
    reminder: StrictBool = Field(True, description="Send the reason itself if the tick says nothing.")
    excerpt: StrictBool = Field(False, description="Show the subject the end of a file that has changed.")

    @property
    def condition(self) -> Condition:
        condition = self.when or self.unless
        assert condition
        return condition

    def wake(self) -> Wake:
        kind = WakeKind(kind_of(self.when, cron=self.cron, after=self.after))
        fields = {name: value for name, value in self if name != "excerpt"}
        return Wake.model_construct(kind=kind, repeat=True, **fields)

    def rooted(self, folder: Path) -> Self:
        return self.model_copy(update={"when" if self.when else "unless": rooted(self.condition, folder)})

    @model_validator(mode="after")
    def _is_a_change_or_a_silence(self) -> Self:
        times = (self.cron is not None) + (self.after is not None)
        if (bool(self.when), bool(self.unless), times) not in ((True, False, 0), (False, True, 1)):
            raise ValueError("a watch has `when`, or else `unless` with one of `cron` and `after`")
        check_timing(self.wake().kind, self.when, self.unless, repeat=True)
        if problem := limits.too_often(self.wake(), by_host=True):
            raise ValueError(problem)
        return self


def rooted(condition: Condition, folder: Path) -> Condition:
    """With the full path of its file."""
    if condition.file is None:
        return condition
    return condition.model_copy(update={"file": str(folder.absolute() / condition.path)})


def check_all(watches: Mapping[str, Declared], *, taken: Container[str]) -> None:
    if clash := next((key for key in watches if key in taken or key == "idle"), None):
        raise ValueError(f"the watch {clash!r} has the key of a schedule or of the idle wake")
    tools = sum(watch.condition.source is Source.TOOL for watch in watches.values())
    if problem := limits.too_many(len(watches), tools):
        raise ValueError(problem)
