"""Commands that only read."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cogg.api.custody import verify_export
from cogg.cli import output, render
from cogg.cli.options import DEFAULTS, Options, PublicKey
from cogg.kernel.chain.verify import Verification


def status(*, options: Options = DEFAULTS) -> int:
    """Say what the subject is doing, why, and what is left of its budgets."""
    with options.open() as subject:
        return output.show(subject.status(), render.status)


def timeline(
    *,
    limit: Annotated[int, Parameter(help="How many of the newest commits.")] = 20,
    before: Annotated[int | None, Parameter(help="End just before this tick.")] = None,
    options: Options = DEFAULTS,
) -> int:
    """Show the subject's history, oldest first."""
    with options.open() as subject:
        return output.show(subject.timeline(limit, before=before), render.timeline)


def replay(tick: Annotated[int, Parameter(help="The tick to explain.")], /, *, options: Options = DEFAULTS) -> int:
    """Explain one tick: what the model saw, who was asked, and what was committed."""
    with options.open() as subject:
        return output.show(subject.replay(tick), render.replay)


def verify(
    file: Annotated[
        Path | None, Parameter(help="An export to check, in place of the subject. It needs no cogg.yaml.")
    ] = None,
    /,
    *,
    public_key: PublicKey = None,
    head: Annotated[str | None, Parameter(help="A commit noted earlier, which must be in the chain.")] = None,
    rebuild: Annotated[bool, Parameter(help="Restore the derived tables from the chain.", show_default=False)] = False,
    options: Options = DEFAULTS,
) -> int:
    """Check the chain, its signatures, and all that follows from it."""
    with output.progress("Verifying") as progress:
        if file:
            found = verify_export(file, public_key=public_key, head=head, progress=progress)
        else:
            with options.open() as subject:
                found = subject.verify(head=head, public_key=public_key, rebuild=rebuild, progress=progress)
    return output.show(found, _verification, code=0 if found.ok else 1)


def _verification(found: Verification) -> None:
    if not found.ok:
        output.line(("Verification failed.", "bold red"))
        output.columns([problem] for problem in found.problems)
    elif found.head is None:
        output.line("The subject has never run, so there is nothing to verify.")
    else:
        output.line(("Verified", "bold green"), f" {found.commits:,} commit{'s' * (found.commits != 1)}.")
        output.columns([("head", found.head), ("key", found.public_key or "")])
        if found.adopted_at_tick is not None:
            output.line(f"It was restored without its key at tick {found.adopted_at_tick}, and took a new one.")
