"""Summing up rows of data."""

import statistics
from collections.abc import Iterable, Sequence

from cogg.flows.experiments.plan import Cell, Row


def having(rows: Iterable[Row], **cells: Cell) -> list[Row]:
    return [row for row in rows if cells.items() <= row.items()]


def number(cell: Cell) -> float:
    return float(cell or 0)


def out_of(outcomes: Sequence[object]) -> str:
    return f"{sum(map(bool, outcomes))}/{len(outcomes)}"


def right(rows: Iterable[Row], **cells: Cell) -> str:
    return out_of([row["right"] for row in having(rows, **cells)])


def percent_right(rows: Iterable[Row], **cells: Cell) -> float:
    return 100 * statistics.fmean([number(row["right"]) for row in having(rows, **cells)] or [0])


def median(rows: Iterable[Row], column: str) -> float:
    return round(statistics.median([number(row[column]) for row in rows] or [0]), 3)


def same_replies(rows: Sequence[Row], others: Sequence[Row]) -> str:
    """Two silences are not the same reply."""
    return out_of([one["reply"] and one["reply"] == other["reply"] for one, other in zip(rows, others, strict=False)])
