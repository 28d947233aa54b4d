"""Watches, and the events that feed them."""

import sys
from typing import Annotated

from cyclopts import App, Parameter

from cogg.cli import output
from cogg.cli.options import DEFAULTS, Options
from cogg.cli.output import brief, when
from cogg.kernel import inbox, strict_json
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.watch import Op
from cogg.kernel.watches.hosting import WatchStatus

watches = App(name="watches", help="List the watches.")


def event(
    text: Annotated[str, Parameter(help="What happened. `-` reads stdin.", allow_leading_hyphen=True)],
    /,
    *,
    key: Annotated[str | None, Parameter(help="Sending the same key again stores nothing new.")] = None,
    options: Options = DEFAULTS,
) -> int:
    """Store something that a program observed. Unless a watch takes it, the subject gets a tick for it."""
    if text == "-":
        text = sys.stdin.buffer.read(4 * inbox.MAX_TEXT + 4).decode(errors="surrogateescape")
    with options.open() as subject:
        occasion = subject.event(text, key=key)
    return output.show({"occasion": occasion}, lambda _: output.line(f"Stored as occasion {occasion}."))


@watches.default
def list_watches(*, options: Options = DEFAULTS) -> int:
    with options.open() as subject:
        armed = subject.watches()
    return output.show({"watches": armed}, lambda _: _render(armed) if armed else output.line("No watch is armed."))


@watches.command
def add(
    reason: Annotated[str, Parameter(help="What the subject, and you, will be told.")],
    *,
    event: Annotated[str | None, Parameter(help="Words that an event must all have.")] = None,
    file: Annotated[str | None, Parameter(help="A file or a folder.")] = None,
    tool: Annotated[str | None, Parameter(help="A tool that the subject is allowed.")] = None,
    args: Annotated[str | None, Parameter(help="The tool's arguments, as a JSON object.")] = None,
    every: Annotated[str | None, Parameter(help="How often a file (1m) or a tool (5m) is checked.")] = None,
    note: Annotated[str | None, Parameter(help="A note's key.")] = None,
    about: Annotated[str | None, Parameter(help="A claim's subject.")] = None,
    predicate: Annotated[str | None, Parameter(help="A claim's predicate.")] = None,
    type: Annotated[str | None, Parameter(help="A note's type.")] = None,
    op: Annotated[tuple[Op, ...], Parameter(help="Only this change to a note.", show_default=False)] = (),
    unless: Annotated[bool, Parameter(help="Fire at the deadline if it has not happened.", show_default=False)] = False,
    after: Annotated[str | None, Parameter(help="A deadline, such as `2h`.")] = None,
    at: Annotated[str | None, Parameter(help="A deadline on the subject's clock.")] = None,
    cron: Annotated[str | None, Parameter(help='A repeating deadline, such as `"0 6 * * *"`.')] = None,
    within: Annotated[str | None, Parameter(help="Only what comes this near the deadline counts.")] = None,
    repeat: Annotated[bool, Parameter(help="Stay armed after firing.", show_default=False)] = False,
    excerpt: Annotated[bool, Parameter(help="Show the subject the end of the file.", show_default=False)] = False,
    key: Annotated[str | None, Parameter(help="Its name. A watch of that name is replaced.")] = None,
    silent: Annotated[bool, Parameter(help="Not a reminder: the subject may say nothing.", show_default=False)] = False,
    options: Options = DEFAULTS,
) -> int:
    """Watch events, a file, a tool or memory for a change, or with `--unless` for silence."""
    try:
        arguments = strict_json.loads(args) if args else None
    except ValueError as error:
        raise ConfigError("INVALID_ARGUMENT", f"`--args` is not JSON: {error}.") from None
    condition: dict[str, object] = {"event": event, "file": file, "tool": tool, "args": arguments, "every": every}
    condition |= {"note": note, "subject": about, "predicate": predicate, "type": type, "ops": op, "within": within}
    with options.open() as subject:
        added = subject.watch(
            reason,
            when=None if unless else condition,
            unless=condition if unless else None,
            after=after,
            at=at,
            cron=cron,
            key=key,
            repeat=repeat,
            reminder=not silent,
            excerpt=excerpt,
        )
    return output.show(added, lambda _: _render((added,)))


@watches.command
def cancel(key: Annotated[str, Parameter(help="The watch's key.")], /, *, options: Options = DEFAULTS) -> int:
    """Cancel a watch."""
    with options.open() as subject:
        subject.cancel_watch(key)
    return output.show({"cancelled": key}, lambda _: output.line(f"Cancelled {key}."))


def _render(armed: tuple[WatchStatus, ...]) -> None:
    output.columns((brief(it.key, 30), brief(it.reason, 50), (_waiting(it), "dim")) for it in armed)


def _waiting(watch: WatchStatus) -> str:
    what = brief(watch.description, 120)
    if not watch.silence:
        waiting = f"on {'each' if watch.repeat else 'the next'} {what}" + (
            f", or {when(watch.due_at)}" * bool(watch.due_at)
        )
    elif watch.due_at:
        waiting = f"if no {what} by {when(watch.due_at)}{', repeats' * watch.repeat}"
    else:
        waiting = f"has fired, and starts again with the next {what}"
    return waiting + (f" (failed checks: {watch.failures})" if watch.failures else "")
