"""Reading JSON that a model or a file supplied, refusing what has more than one reading."""

import json
import math

from pydantic import JsonValue


def loads(text: str | bytes) -> JsonValue:
    """Parse JSON. Raise ValueError for a repeated key, NaN, an overflow or underflow, or too much nesting."""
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
