"""Reading JSON that a model or a file supplied, refusing what has more than one reading."""

import json
import math
import re
from itertools import islice

from pydantic import JsonValue

MAX_VALUES = 2_000_000

_PIECE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([,\[{])')  # a string, or what comes before a value


def check_size(text: str | bytes, most: int = MAX_VALUES) -> None:
    """Raise ValueError for too many values. Parsed, short ones take thirty times the memory of their text."""
    if len(text) <= most:
        return
    if isinstance(text, bytes):
        text = text.decode("latin-1")
    if sum(map(text.count, ",[{")) > most:  # some of which may be in strings
        pieces = _PIECE.finditer(text)
        if next(islice((piece for piece in pieces if piece.lastindex), most, None), None):
            raise ValueError(f"it holds more than {most:,} values")


def loads(text: str | bytes) -> JsonValue:
    """Parse JSON. Raise ValueError for a repeated key, NaN, an overflow or underflow, or too much of anything."""
    check_size(text)
    try:
        value: JsonValue = json.loads(text, object_pairs_hook=_unique, parse_float=_number, parse_constant=_number)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    return value


def _unique(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _number(text: str) -> float:
    number = float(text)
    if not math.isfinite(number) or (not number and text.lower().partition("e")[0].strip("-0.")):
        raise ValueError(f"{text[:40]} is not a number that a double can hold")
    return number
