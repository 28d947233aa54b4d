"""Commands that make a subject tick."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cogg.api import texts
from cogg.api.subject import OPERATOR_REASON, Subject
from cogg.cli import output, render
from cogg.cli.options import DEFAULTS, Options
from cogg.kernel.tick.results import TickResult, TickStatus

_EXIT_CODES = {TickStatus.COMMITTED: 0, TickStatus.WAITING: 0, TickStatus.ABSTAINED: 4, TickStatus.CANCELLED: 130}
_NO_COMMIT = 3
_MOST_ROUNDS = 50


def message(
    text: Annotated[str, Parameter(help="The message, or `-` to read it from stdin.")] = "",
    /,
    *,
    key: Annotated[str | None, Parameter(help="An idempotency key: sent again, it gives the first result.")] = None,
    no_wait: Annotated[bool, Parameter(help="Only store the message.", show_default=False)] = False,
    attach: Annotated[tuple[Path, ...], Parameter(help="Text, image or audio.", show_default=False)] = (),
    allow_self_update: Annotated[
        bool, Parameter(help="Let the answer change the profile and commitments.", show_default=False)
    ] = False,
    options: Options = DEFAULTS,
) -> int:
    """Send a message, tick until it is settled, and print the reply."""
    with options.open() as subject:
        said = texts.read(sys.stdin.buffer, "stdin").strip("\n") if text == "-" else text
        if no_wait:
            occasion = subject.submit(said, key=key, attach=attach, allow_self_update=allow_self_update)
            now = subject.status()
            stored = TickResult(
                status=TickStatus.WAITING,
                subject=subject.name,
                tick=now.tick,
                head=now.head or "",
                occasion=occasion,
                next_wake_at=now.next_wake_at,
                waiting_for=f"The message is stored as occasion {occasion}.",
            )
            return output.show(stored, render.tick)
        return report(subject, subject.message(said, key=key, attach=attach, allow_self_update=allow_self_update))


def tick(
    *,
    context: Annotated[Path | None, Parameter(help="Evidence packets, bound to a head and an occasion.")] = None,
    options: Options = DEFAULTS,
) -> int:
    """Run the one tick that is due, or say what the subject is waiting for."""
    with options.open() as subject:
        result = subject.tick(texts.read_file(context) if context else None)
        code = report(subject, result)
        return 0 if result.status is TickStatus.SUSPENDED else code


def wake(
    reason: Annotated[str, Parameter(help="What the subject is told.")] = OPERATOR_REASON,
    *,
    options: Options = DEFAULTS,
) -> int:
    """Give the subject a tick now, as its operator."""
    with options.open() as subject:
        return report(subject, subject.wake(reason))


def report(subject: Subject, result: TickResult) -> int:
    def for_people(result: TickResult) -> None:
        for speech in result.earlier_speech:
            output.line(speech)
        render.tick(result)
        show_effects(subject, result)

    return output.show(result, for_people, code=_EXIT_CODES.get(result.status, _NO_COMMIT))


def show_effects(subject: Subject, result: TickResult) -> None:
    """The tool calls that led up to a result, and what its commit changed."""
    for action in reversed(subject.actions(_MOST_ROUNDS) if result.began else ()):
        if action.began == result.began and action.tick <= result.tick and action != result.action:
            output.aside(f"+ {render.action(action)}")
    if result.status is TickStatus.COMMITTED:
        for effect in render.effects(subject.timeline(1, before=result.tick + 1).commits[0]):
            output.aside(f"+ {effect}")
