"""Telling a note that is only saved again from another fact that has the same text. In doubt, it is kept."""

import re

from cogg.kernel.memory import words

_SENTENCE = 3  # words


def is_resaved(text: str, key: str, old_key: str, heard: str, *, shown: bool) -> bool:
    """Whether `text` under `key` says nothing that it did not say under `old_key`."""
    new, old = _letters(key), _letters(old_key)
    added = new - old - _letters(text)
    if max(len(text.split()), len(words.terms(text))) < _SENTENCE:
        # A bare value means nothing without its key, down to the numbers in it.
        return not added and _numbers(key) == _numbers(old_key)
    # Keys that share a word and differ in another, or a word from the occasion, name two things.
    return not added or (shown and new.isdisjoint(old) and added.isdisjoint(_letters(heard[:100_000])))


def _letters(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.casefold()))


def _numbers(text: str) -> list[str]:
    return re.findall(r"\d+", text)
