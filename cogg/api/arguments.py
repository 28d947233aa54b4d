"""Checking what a caller passes, so that a mistake is a `ConfigError` with a plain message."""

from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from cogg.kernel.failures import ConfigError, explain
from cogg.kernel.values import Frozen

M = TypeVar("M", bound=BaseModel)


class Body(Frozen):
    """The body of a request. FastAPI warns about one that is not built yet."""

    model_config = ConfigDict(defer_build=False)


def checked(model: type[M], /, **fields: object) -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise ConfigError("INVALID_ARGUMENT", f"The {model.__name__.lower()} is invalid: {explain(error)}.") from None


def whole_number(name: str, value: int) -> int:
    if not isinstance(value, int) or value < 1:
        raise ConfigError("INVALID_ARGUMENT", f"`{name}` must be a whole number above 0.")
    return min(value, 2**53)
