"""Who sits on a council, and what each is told."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cogg.flows.council.settings import Council, Role
from cogg.kernel.seam.substrate import Capability, Substrate

RENDERER = "renderer"

_COUNCIL = "You are one voice of a council, and one answer is chosen. Evidence may show what each voice answered."
_BRIEFS = {
    Role.REASONER: f"{_COUNCIL} Work out the best answer.",
    Role.CRITIC: f"{_COUNCIL} Look for mistakes and risks, and give the answer that avoids them.",
    Role.ALTERNATIVE: f"{_COUNCIL} Consider what the obvious answer would miss, then give your own.",
}
_RENDERING = "The reply is already decided, and is the last evidence. Say it in your own words. Add and drop nothing."


@dataclass(frozen=True, slots=True)
class Sitter:
    name: str
    role: str
    brief: str
    substrate: Substrate

    @property
    def reads_memory(self) -> bool:
        return Capability.READ_MEMORY in self.substrate.profile.capabilities


@dataclass(frozen=True, slots=True)
class Bench:
    settings: Council
    members: tuple[Sitter, ...]
    renderer: Sitter | None
    root: Path  # where a selection's module is looked for

    @classmethod
    def of(cls, council: Council, substrate: Callable[[str], Substrate], root: Path) -> Self:
        members = tuple(
            Sitter(name, member.role, member.brief or _BRIEFS[member.role], substrate(name))
            for name, member in council.members.items()
        )
        name = council.renderer
        return cls(council, members, Sitter(name, RENDERER, _RENDERING, substrate(name)) if name else None, root)

    @property
    def substrates(self) -> tuple[Substrate, ...]:
        return tuple(it.substrate for it in (*self.members, self.renderer) if it)
