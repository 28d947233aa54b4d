"""What a column may hold. SQLite stores any value in any column, so the rows of an export are checked as they come."""

import enum
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, get_args

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.store.tables import Action, Attempt, AttemptState, Inbox, InboxState, Origin, Outbox, OutboxState, Row

_LARGEST = 2**47  # as a time, about the year 6400
_HASHES = ("tag", "seen")
_STATES = {Inbox: InboxState, Action: ActionState, Attempt: AttemptState, Outbox: OutboxState}
_WORDS = {"kind": OccasionKind, "origin": Origin, "failure": FailureClass, "outcome": ActionState}


def misfit(model: type[Row], row: Mapping[str, object]) -> str | None:
    """The first column with a value that cogg never writes there."""
    return next((name for name, fits in _tests(model).items() if not fits(row[name])), None)


@cache
def _tests(model: type[Row]) -> dict[str, Callable[[Any], bool]]:
    words: dict[str, type[enum.StrEnum] | None] = {**_WORDS, "state": _STATES.get(model)}
    return {name: _test(name, field.annotation, words.get(name)) for name, field in model.model_fields.items()}


def _test(name: str, annotation: object, words: type[enum.StrEnum] | None) -> Callable[[Any], bool]:
    kinds = {*(get_args(annotation) or [annotation]), *[int] * (annotation is float)}
    if words:
        known = {None, *words}
        return lambda value: type(value) in kinds and value in known
    if int in kinds and name not in _HASHES:
        return lambda value: type(value) in kinds and abs(value or 0) < _LARGEST
    return lambda value: type(value) in kinds
