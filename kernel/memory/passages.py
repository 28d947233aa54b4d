"""Cutting long text into the passages that are recalled one by one."""

import re

LONG = 1000
PASSAGE = 600

# From the most natural place for a cut to the least. Each finds the last one.
_BREAKS = tuple(
    re.compile(f".*(?:{end})", re.DOTALL) for end in (r"\n\s*\n", r"[.!?…][\"')”]?\s|[。！？]", r"\n", r"\s", r"[\W_]")
)


def split(text: str) -> tuple[tuple[int, int], ...]:
    """The start and length of each passage, or nothing for a text that is short enough as it is."""
    if len(text) <= LONG:
        return ()
    spans, start = [], 0
    while len(text) - start > PASSAGE:
        breaks = (pattern.match(text, start + PASSAGE // 3, start + PASSAGE) for pattern in _BREAKS)
        end = next((found.end() for found in breaks if found), start + PASSAGE)
        spans.append((start, end - start))
        start = end
    return (*spans, (start, len(text) - start))
