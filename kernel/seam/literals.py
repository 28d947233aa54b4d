"""The values that a claim may have, and when two of them are the same."""

import unicodedata

import rfc8785
from pydantic import JsonValue

from cogg.kernel.values import storable

MAX_BYTES = 2000
_MAX_DEPTH = 16
_LARGEST = 2**53 - 1


def canonical(value: object) -> str:
    """The value as RFC 8785 JSON with its strings in NFC, so that 1 is 1.0 and neither is true. Or ValueError."""
    text = rfc8785.dumps(_normal(value, 0))
    if len(text) > MAX_BYTES:
        raise ValueError(f"a value is at most {MAX_BYTES:,} bytes of JSON")
    return text.decode()


def name(text: str) -> str:
    return unicodedata.normalize("NFC", storable(text))


def _normal(value: object, depth: int) -> JsonValue:
    if depth > _MAX_DEPTH:
        raise ValueError(f"a value is at most {_MAX_DEPTH} levels deep")
    match value:
        case None | bool():
            return value
        case str():
            return name(value)
        case int() | float() if abs(value) <= _LARGEST:
            return value
        case int() | float():
            raise ValueError("a number must be finite, and no larger than 2^53 - 1")
        case list() | tuple():
            return [_normal(part, depth + 1) for part in value]
        case dict() if all(isinstance(key, str) for key in value):
            members = {name(key): _normal(part, depth + 1) for key, part in value.items()}
            if len(members) < len(value):
                raise ValueError("a key is repeated")
            return members
    raise ValueError("a value is JSON: text, a number, true, false, null, a list or an object")
