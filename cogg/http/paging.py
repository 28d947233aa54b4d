"""Pages of a list. `next` is the cursor of the following page, or null at the end."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

from fastapi import Query
from pydantic import Field

from cogg.kernel.values import Frozen

T = TypeVar("T")

Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[int | None, Query(ge=0, le=2**53, description="The `next` of the page before.")]


class Page(Frozen):
    next: int | None = Field(None, description="The `cursor` of the following page.")


def cut(items: Sequence[T], limit: int, cursor: int | None) -> tuple[Sequence[T], int | None]:
    """A page of a short list, whose cursor is a place in it."""
    start = cursor or 0
    return items[start : start + limit], start + limit if len(items) > start + limit else None


def first(items: Sequence[T], limit: int, cursor_of: Callable[[T], int]) -> tuple[Sequence[T], int | None]:
    """A page of a list that was read from its cursor on, with one item more than the limit."""
    return items[:limit], cursor_of(items[limit - 1]) if len(items) > limit else None


def newest(read: Callable[[int], Sequence[T]], limit: int, cursor: int | None) -> tuple[tuple[T, ...], int | None]:
    """A page that is counted from the end. `read` gives so many of the newest items, oldest first."""
    page, following = cut(read((cursor or 0) + limit + 1)[::-1], limit, cursor)
    return tuple(page[::-1]), following
