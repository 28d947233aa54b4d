"""Writing to the terminal. Whatever a person or a model wrote stays text: no markup, and no control characters."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TextIO, TypeVar

from pydantic import BaseModel
from pydantic_core import to_json

from cogg.kernel.failures import CoggError, ConfigError, ErrorEnvelope, FailureClass

T = TypeVar("T")
Span = str | tuple[str, str]  # text, or text and a rich style

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_stdout: TextIO = sys.stdout
_as_json = False


def use(stdout: TextIO, *, as_json: bool) -> None:
    global _stdout, _as_json
    _stdout, _as_json = stdout, as_json


def show(document: T, render: Callable[[T], None], *, code: int = 0) -> int:
    """Print a command's result, as JSON or for people, and return its exit code."""
    if _as_json:
        print(to_json(document, indent=2, by_alias=True, ensure_ascii=True).decode(), file=_stdout, flush=True)
    else:
        render(document)
    return code


def fail(error: CoggError) -> int:
    cancelled, conflict = (error.failure_class is kind for kind in (FailureClass.CANCELLED, FailureClass.CONFLICT))
    status, code = ("cancelled", 130) if cancelled else ("conflict", 3) if conflict else ("failed", 1)
    document: dict[str, str | BaseModel] = {"status": status, "error": error.envelope}
    return show(document, lambda _: complain(error.envelope), code=2 if isinstance(error, ConfigError) else code)


def complain(error: ErrorEnvelope) -> None:
    line(("error: ", "bold red"), error.message, file=sys.stderr)
    if error.required_action:
        line(error.required_action, file=sys.stderr)


def line(*spans: Span, file: TextIO | None = None) -> None:
    file = file or _stdout
    parts = [(safe(span), "") if isinstance(span, str) else (safe(span[0]), span[1]) for span in spans]
    if not file.isatty():
        print("".join(text for text, _ in parts), file=file, flush=True)
        return
    from rich.console import Console
    from rich.text import Text

    Console(file=file).print(Text.assemble(*parts), soft_wrap=True)


def aside(text: str) -> None:
    """A remark that is no part of the result."""
    line((text, "dim"), file=sys.stderr)


def columns(rows: Iterable[Iterable[Span]], *, indent: str = "  ") -> None:
    cells = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [max(len(text) for text, _ in column) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = [(text.ljust(width + 2), style) for (text, style), width in zip(row[:-1], widths, strict=False)]
        line(indent, *padded, row[-1])


def safe(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def brief(text: str | None, most: int = 100) -> str:
    flat = " ".join((text or "")[: 4 * most].split())
    return flat if len(flat) <= most else f"{flat[: most - 1]}…"


def when(moment: datetime | None, otherwise: str = "") -> str:
    return f"{moment:%a %d %b %Y %H:%M:%S %Z}" if moment else otherwise


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """A callback for done and total. It draws a bar on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
