"""Cutting long text into the passages that are recalled one by one."""

PASSAGE = 1000


def split(text: str) -> tuple[tuple[int, int], ...]:
    """The start and length of each passage, or nothing for a text that is short enough as it is."""
    if len(text) <= PASSAGE:
        return ()
    return tuple((start, PASSAGE) for start in range(0, len(text), PASSAGE))
