"""Deciding on a subject's actions, and cancelling."""

from typing import Annotated, Literal

from cyclopts import App, Parameter

from cogg.cli import output, render
from cogg.cli.options import DEFAULTS, Options
from cogg.cli.talk import report
from cogg.kernel.actions.decisions import Cancellation

actions = App(name="actions", help="List the newest tool calls, and what became of them.")

ActionId = Annotated[str, Parameter(help="The action, as in `a3`.")]
NoWait = Annotated[bool, Parameter(help="Only record the decision.", show_default=False)]

_ANSWERS = {
    Cancellation.ACCEPTED: (0, "Cancelled."),
    Cancellation.ALREADY_COMPLETED: (3, "It has already ended."),
    Cancellation.NOT_CANCELLABLE: (3, "Its tool has been sent the call, which cannot be taken back."),
    Cancellation.AUTHORITY_DENIED: (1, "Only a process that has the subject's signing key can cancel."),
    Cancellation.UNKNOWN_EXECUTION: (2, "There is no such occasion or action. See `cogg inbox` and `cogg actions`."),
}


def approvals(*, options: Options = DEFAULTS) -> int:
    """List the tool calls that wait for approval, each in full."""
    with options.open() as subject:
        waiting = subject.approvals()

    def for_people(_: object) -> None:
        for action in waiting:
            render.approval(action)
        output.aside("`cogg approve ID` or `cogg deny ID` decides." if waiting else "Nothing waits for approval.")

    return output.show({"approvals": waiting}, for_people)


def approve(id: ActionId, /, *, no_wait: NoWait = False, options: Options = DEFAULTS) -> int:
    """Approve the exact call, make it, and print the subject's reply."""
    with options.open() as subject:
        return report(subject, subject.approve(id, wait=not no_wait))


def deny(
    id: ActionId,
    /,
    *,
    reason: Annotated[str, Parameter(help="What the subject is told.", show_default=False)] = "",
    no_wait: NoWait = False,
    options: Options = DEFAULTS,
) -> int:
    """Refuse a call, and print the subject's reply."""
    with options.open() as subject:
        return report(subject, subject.deny(id, reason, wait=not no_wait))


def cancel(
    id: Annotated[str, Parameter(help="An occasion, as in `12`, or an action, as in `a3`.")],
    /,
    *,
    options: Options = DEFAULTS,
) -> int:
    """Stop an occasion or an action, even while a model is working on it."""
    with options.open() as subject:
        answer = subject.cancel(id)
    code, said = _ANSWERS[answer]
    return output.show({"status": answer, "id": id}, lambda _: output.line(f"{answer}: {said}"), code=code)


def tools(*, options: Options = DEFAULTS) -> int:
    """List the tools that a subject is granted."""
    with options.open() as subject:
        granted, unreachable = subject.tools(), subject.unreachable_tools()
    rows = [(it.name, (it.grant.value, "cyan"), output.brief(it.description, 80)) for it in granted]
    rows += [(name, ("unreachable", "red"), why) for name, why in unreachable.items()]
    return output.show(
        {"tools": granted, "unreachable": unreachable},
        lambda _: output.columns(rows) if rows else output.line("No tool is granted."),
    )


@actions.default
def list_actions(
    *, limit: Annotated[int, Parameter(help="How many of the newest.")] = 20, options: Options = DEFAULTS
) -> int:
    with options.open() as subject:
        newest = subject.actions(limit)
    rows = [(it.id, (output.when(it.at), "dim"), render.action(it)) for it in reversed(newest)]
    return output.show(
        {"actions": newest}, lambda _: output.columns(rows) if rows else output.line("No tool was called.")
    )


@actions.command
def settle(
    id: ActionId,
    outcome: Annotated[Literal["succeeded", "failed"], Parameter(help="Whether the call had its effect.")],
    /,
    *,
    result: Annotated[str, Parameter(help="What the subject is given as the result.", show_default=False)] = "",
    no_wait: NoWait = False,
    options: Options = DEFAULTS,
) -> int:
    """Record what you found of a call whose outcome is unknown."""
    with options.open() as subject:
        return report(subject, subject.settle(id, succeeded=outcome == "succeeded", result=result, wait=not no_wait))
