"""What a subject's `tools` allow."""

import enum
from collections.abc import Mapping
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


def reaches(pattern: str, toolbox: str) -> bool:
    """Whether the pattern could name a tool of this entry of cogg.yaml, which is known without starting it."""
    entry, dot, _ = pattern.partition(".")
    return fnmatchcase(toolbox, entry if dot else "".join(entry.partition("*")[:2]))
