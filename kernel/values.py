"""The base model and the scalar types that everything else is made of: text, durations and sizes."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
)
from pydantic_core import core_schema

MAX_DURATION = timedelta(days=36_500)
VARIABLE = re.compile(r"\$\{(\w+)\}")  # in cogg.yaml, it stands for a variable of the environment

_UNITS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_PART = r"([0-9]{1,12}(?:\.[0-9]{1,9})?) ?(ms|[wdhms]) ?"


class Frozen(BaseModel):
    """Its validator is built at first use, since a command uses few of the models that it imports."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def storable(text: str) -> str:
    """Return the text if every store and terminal can hold it."""
    if "\0" in text:
        raise ValueError("text must not hold a NUL character")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("text must be valid Unicode") from None
    return text


def parse_duration(value: object) -> timedelta:
    """Read `30s`, `10m`, `1h30m` and the like. A bare number is refused, since its unit would be a guess."""
    if isinstance(value, timedelta):
        milliseconds = value / timedelta(milliseconds=1)
    elif isinstance(value, str) and re.fullmatch(f"(?:{_PART}){{1,6}}", value.strip()):
        milliseconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, value))
    else:
        raise ValueError("a duration is a number with a unit, such as 30s, 10m, 2h or 1d")
    if not 0 <= milliseconds <= MAX_DURATION / timedelta(milliseconds=1):
        raise ValueError("a duration is between 0s and 100 years")
    return timedelta(milliseconds=round(milliseconds))


def format_duration(duration: timedelta) -> str:
    """Write a duration exactly, in the form that `parse_duration` reads."""
    left, parts = round(duration / timedelta(milliseconds=1)), []
    for unit in ("d", "h", "m", "s", "ms"):
        count, left = divmod(left, _UNITS[unit])
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts) or "0s"


# pydantic knows a datetime by its class, which freezegun replaces. This one can be built under a frozen clock.
Moment = Annotated[datetime, GetPydanticSchema(lambda *_: core_schema.datetime_schema())]
Storable = AfterValidator(storable)
Duration = Annotated[
    timedelta,
    PlainValidator(parse_duration),
    PlainSerializer(format_duration),
    WithJsonSchema({"type": "string", "pattern": r"^([0-9]{1,12}(\.[0-9]{1,9})? ?(ms|[wdhms]) ?){1,6}$"}),
]
Count = Annotated[int, Field(strict=True, ge=0, le=2**53)]
Positive = Annotated[int, Field(strict=True, gt=0, le=2**53)]
Amount = Annotated[float, Field(strict=True, ge=0)]
Progress = Callable[[int, int | None], None]  # it is told how much is done, and of how much if that is known
