"""What a subject's `tools` allow."""

import enum
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field

Pattern = Annotated[str, Field(strict=True, pattern=r"^[^\s?\[\]]{1,200}$")]  # a tool's name, where `*` is any text


class Grant(enum.StrEnum):
    """The strictest comes first."""

    DENY = "deny"
    ASK = "ask"
    ALLOW = "allow"


def narrowest(*grants: Grant) -> Grant:
    return min(grants, key=list(Grant).index, default=Grant.DENY)


def grant_of(grants: Mapping[str, Grant], tool: str) -> Grant:
    """A pattern overrides a wider one that covers it. Where patterns merely overlap, the strictest holds."""
    matching = [pattern for pattern in grants if fnmatchcase(tool, pattern)]

    def overridden(wide: str) -> bool:
        return any(fnmatchcase(it, wide) and not fnmatchcase(wide, it) for it in matching)

    return narrowest(*(grants[pattern] for pattern in matching if not overridden(pattern)))


def misspelt(grants: Mapping[str, Grant], tools: Sequence[str]) -> tuple[str, str] | None:
    """A restriction that names no tool, and the tool with nearly that name which a wider pattern then lets through."""
    for pattern, grant in grants.items():
        entry, _, own = pattern.partition(".")
        if "*" not in pattern and pattern not in tools:
            free = (
                it
                for it in tools
                if it not in grants and narrowest(grant_of(grants, it), grant) != grant_of(grants, it)
            )
            names = {it.partition(".")[2].lower(): it for it in free if it.startswith(f"{entry}.")}
            if near := get_close_matches(own.lower(), names, n=1, cutoff=0.75):
                return pattern, names[near[0]]
    return None


def reaches(pattern: str, toolbox: str) -> bool:
    """Whether the pattern could name a tool of this entry of cogg.yaml, which is known without starting it."""
    entry, dot, _ = pattern.partition(".")
    return fnmatchcase(toolbox, entry if dot else "".join(entry.partition("*")[:2]))
