"""Reading JSON that a model or a file supplied, refusing what has more than one reading."""

import json
from typing import NoReturn

from pydantic import JsonValue


def loads(text: str | bytes) -> JsonValue:
    """Parse JSON. Raise ValueError for a repeated key, NaN, an infinity, or nesting too deep to read."""
    try:
        value: JsonValue = json.loads(text, object_pairs_hook=_unique, parse_constant=_not_a_number)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    return value


def _unique(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _not_a_number(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")
