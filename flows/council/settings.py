"""A subject's `council` in cogg.yaml."""

import enum
import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from cogg.kernel.values import Frozen, Positive, Storable

MOST_MEMBERS = 8
LEAST_SHARE = 64  # tokens, in which the shortest answers fit


class Role(enum.StrEnum):
    REASONER = "reasoner"
    CRITIC = "critic"
    ALTERNATIVE = "alternative"


def _selection(name: str) -> str:
    if not re.fullmatch(r"majority|consensus|[\w.]+:[\w.]+", name):
        raise ValueError("it is majority, consensus, or a function written like my_module:select")
    return name


class Member(Frozen):
    role: Role = Field(Role.REASONER, description="Its part, which it is told after the persona.")
    brief: Annotated[str, Field(min_length=1, max_length=10_000), Storable] | None = Field(
        None, description="What it is told, in place of the role's own words."
    )


def _member(value: object) -> object:
    return {"role": value} if isinstance(value, str) else {} if value is None else value


class Council(Frozen):
    members: dict[str, Annotated[Member, BeforeValidator(_member, json_schema_input_type=Member | Role | None)]] = (
        Field(
            min_length=2,
            max_length=MOST_MEMBERS,
            description="Substrates, each with its role. Their order breaks ties.",
        )
    )
    rounds: Positive = Field(
        2, le=32, description="The most rounds while members disagree. `max_recursive_cogg_rounds` caps it."
    )
    selection: Annotated[str, AfterValidator(_selection)] = Field(
        "majority", description="`majority`, `consensus`, or `module:function`."
    )
    renderer: str | None = Field(
        None, description="A substrate that words the chosen speech, and changes nothing else."
    )

    def named(self) -> list[tuple[tuple[str, ...], str]]:
        """Each substrate, after the keys that lead to it."""
        members: list[tuple[tuple[str, ...], str]] = [(("members", name), name) for name in self.members]
        return members if self.renderer is None else [*members, (("renderer",), self.renderer)]

    def problems(self, max_tokens_per_tick: int, *, routed: bool) -> Iterator[str]:
        if routed:
            yield "a council takes the place of the route, so leave out `substrates`"
        if self.renderer in self.members:
            yield "the renderer needs a context of its own, so declare its model again under another name"
        if max_tokens_per_tick < (least := LEAST_SHARE * (len(self.members) + bool(self.renderer))):
            yield f"its substrates share `max_tokens_per_tick`, which must be at least {least}"
