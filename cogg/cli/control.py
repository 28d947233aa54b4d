"""An operator's controls: suspending, the inbox and wakes."""

from typing import Annotated

from cyclopts import App, Parameter

from cogg.cli import output, render
from cogg.cli.options import DEFAULTS, Options
from cogg.kernel.views.status import Status

inbox = App(name="inbox", help="List the occasions that are pending, held or set aside.")
wakes = App(name="wakes", help="List the coming wakes.")

OccasionId = Annotated[str, Parameter(help="The occasion, as `cogg inbox` lists it.")]


def suspend(*, options: Options = DEFAULTS) -> int:
    """Stop ticking. Messages are still stored, and wakes wait."""
    with options.open() as subject:
        return _done(subject.suspend(), f"Suspended {subject.name}.")


def resume(*, options: Options = DEFAULTS) -> int:
    """Tick again, and try parked substrates once more."""
    with options.open() as subject:
        return _done(subject.resume(), f"Resumed {subject.name}.")


@inbox.default
def list_inbox(*, options: Options = DEFAULTS) -> int:
    with options.open() as subject:
        pending = subject.inbox()
    return output.show(
        {"pending": pending}, lambda _: render.inbox(pending) if pending else output.line("The inbox is empty.")
    )


@inbox.command
def retry(id: OccasionId, /, *, options: Options = DEFAULTS) -> int:
    """Put a held or set-aside occasion back in the queue."""
    with options.open() as subject:
        return _done(subject.retry(id), f"Occasion {id} is pending again.")


@inbox.command
def drop(id: OccasionId, /, *, options: Options = DEFAULTS) -> int:
    """Take an occasion out of the inbox, unanswered."""
    with options.open() as subject:
        return _done(subject.drop(id), f"Dropped occasion {id}.")


@wakes.default
def list_wakes(*, options: Options = DEFAULTS) -> int:
    with options.open() as subject:
        coming = subject.wakes()
    return output.show({"wakes": coming}, lambda _: render.wakes(coming) if coming else output.line("No wake is set."))


@wakes.command
def add(
    reason: Annotated[str, Parameter(help="What the subject, and you, will be told.")],
    *,
    after: Annotated[str | None, Parameter(help="A delay, such as `10m`.")] = None,
    at: Annotated[str | None, Parameter(help="A time on the subject's clock, such as `2027-03-01T09:00`.")] = None,
    cron: Annotated[str | None, Parameter(help='A repeating time, such as `"0 9 * * *"`.')] = None,
    key: Annotated[str | None, Parameter(help="Its name. A wake of that name is replaced.")] = None,
    silent: Annotated[bool, Parameter(help="Not a reminder: the subject may say nothing.", show_default=False)] = False,
    options: Options = DEFAULTS,
) -> int:
    """Set a reminder, for one of `--after`, `--at` and `--cron`."""
    with options.open() as subject:
        added = subject.add_wake(reason, after=after, at=at, cron=cron, key=key, reminder=not silent)
    return output.show(added, lambda _: render.wakes((added,)))


@wakes.command
def cancel(key: Annotated[str, Parameter(help="The wake's key.")], /, *, options: Options = DEFAULTS) -> int:
    """Cancel a wake."""
    with options.open() as subject:
        return _done(subject.cancel_wake(key), f"Cancelled {key}.")


def _done(now: Status, what: str) -> int:
    return output.show(now, lambda _: output.line(what, " ", (now.reason, "dim")))
