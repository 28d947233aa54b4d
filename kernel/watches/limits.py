"""How many watches a subject may have, and how often they may be checked."""

from datetime import timedelta

from cogg.kernel.seam.proposal import Wake
from cogg.kernel.seam.watch import Condition, Source
from cogg.kernel.values import format_duration

MAX_WATCHES = 10_000
MAX_TOOL_WATCHES = 32

_USUAL = {Source.FILE: timedelta(minutes=1), Source.TOOL: timedelta(minutes=5)}
_LEAST_FOR_A_HOST = {Source.FILE: timedelta(seconds=1), Source.TOOL: timedelta(seconds=10)}
_LEAST_PAUSE = timedelta(seconds=1)


def interval(condition: Condition) -> timedelta:
    return condition.every or _USUAL[condition.source]


def too_often(wake: Wake, *, by_host: bool) -> str | None:
    """A model can make checks rarer than usual, and only a host can make them more frequent."""
    condition = wake.when or wake.unless
    if condition and condition.every is not None:
        least = (_LEAST_FOR_A_HOST if by_host else _USUAL)[condition.source]
        if condition.every < least:
            return f"`every` is at least {format_duration(least)} for a {condition.source}"
    if wake.unless and wake.after is not None and wake.after < _LEAST_PAUSE:
        return f"a silence lasts at least {format_duration(_LEAST_PAUSE)}"
    return None


def too_many(watches: int, on_tools: int) -> str | None:
    if watches > MAX_WATCHES or on_tools > MAX_TOOL_WATCHES:
        return f"a subject can have at most {MAX_WATCHES:,} watches, {MAX_TOOL_WATCHES} of them on tools"
    return None
