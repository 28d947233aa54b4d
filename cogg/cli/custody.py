"""Commands that forget, and that move a subject and its key."""

import getpass
import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from cogg.api import runtime
from cogg.cli import output, render
from cogg.cli.options import DEFAULTS, Options, PublicKey
from cogg.flows.forgetting import ForgetStatus, Forgetting, SurfaceState
from cogg.kernel import carrying
from cogg.kernel.carrying import Carried
from cogg.kernel.chain.rotation import KeyStatus
from cogg.kernel.failures import ConfigError

keys = App(name="keys", help="Show the subject's public key.")


def forget(
    *,
    text: Annotated[str | None, Parameter(help="Everything that holds this text, in any case.")] = None,
    id: Annotated[str | None, Parameter(help="A turn or note, by its handle or its imported id.")] = None,
    key: Annotated[str | None, Parameter(help="Every version of a note, and its key.")] = None,
    payload_only: Annotated[bool, Parameter(help="Leave what was derived from it.", show_default=False)] = False,
    yes: Annotated[bool, Parameter(help="Carry the plan out. It cannot be undone.", show_default=False)] = False,
    options: Options = DEFAULTS,
) -> int:
    """Show what forgetting something would erase or, with `--yes`, erase every copy of it."""
    with options.open() as subject, output.progress("Forgetting") as progress:
        done = subject.forget(text=text, id=id, key=key, payload_only=payload_only, dry_run=not yes, progress=progress)
    return output.show(done, _forgetting, code=int(done.status in (ForgetStatus.PARTIAL, ForgetStatus.BLOCKED)))


def export(
    file: Annotated[Path, Parameter(help="The file to write.")],
    /,
    *,
    with_key: Annotated[
        bool,
        Parameter(
            help="Add the private key, under a passphrase that is asked for or in `COGG_PASSPHRASE`.",
            show_default=False,
        ),
    ] = False,
    overwrite: Annotated[bool, Parameter(help="Replace the file if it exists.", show_default=False)] = False,
    options: Options = DEFAULTS,
) -> int:
    """Write the subject to one file, while it runs."""
    passphrase = _passphrase(confirm=True) if with_key else None
    with options.open() as subject, output.progress("Exporting") as progress:
        done = subject.export(file, passphrase=passphrase, overwrite=overwrite, progress=progress)
    remark = "Its private key is inside, under the passphrase." if with_key else "Its private key stayed here."
    return output.show(done, lambda _: _carried(done, "Exported", f"{remark} Its text is not encrypted."))


def restore(
    file: Annotated[Path, Parameter(help="A file that `cogg export` wrote.")],
    /,
    *,
    public_key: PublicKey = None,
    options: Options = DEFAULTS,
) -> int:
    """Verify an export, and make a subject of it. An existing subject is never overwritten."""
    header = carrying.describe(file)
    passphrase = _passphrase(confirm=False) if header.sealed_key else None
    with runtime.open(options.config) as opened, output.progress("Restoring") as progress:
        subject = opened.subject(options.subject or (header.subject if header.subject in opened.subjects else None))
        done = subject.restore(file, passphrase=passphrase, public_key=public_key, progress=progress)
    remark = "It keeps its key." if done.with_key else "Its private key did not travel, so it goes on under a new one."
    return output.show(done, lambda _: _carried(done, "Verified and restored", remark))


@keys.default
def show_key(*, options: Options = DEFAULTS) -> int:
    with options.open() as subject:
        return output.show(subject.key(), _key)


@keys.command
def rotate(*, options: Options = DEFAULTS) -> int:
    """Sign a new key into the chain with the old one, and delete the old one."""
    with options.open() as subject:
        return output.show(subject.rotate_key(), _key)


def _passphrase(*, confirm: bool) -> str:
    if given := os.environ.get("COGG_PASSPHRASE"):
        return given
    if not sys.stdin.isatty():
        raise ConfigError("PASSPHRASE_NEEDED", "The key needs a passphrase.", action="Set COGG_PASSPHRASE.")
    try:
        typed = getpass.getpass("Passphrase: ")
        if not confirm or getpass.getpass("Again: ") == typed:
            return typed
    except EOFError:
        raise KeyboardInterrupt from None
    raise ConfigError("PASSPHRASE_NEEDED", "The two passphrases differ.")


def _forgetting(it: Forgetting) -> None:
    planned = it.status is ForgetStatus.PLANNED
    if not (
        it.receipt or any(row.count or (row.count is None and row.state != SurfaceState.ERASED) for row in it.surfaces)
    ):
        output.line("Nothing holds that.")
        return
    style = "bold green" if it.status is ForgetStatus.COMPLETED else "bold yellow"
    output.line(("This would erase:" if planned else f"Forgetting is {it.status}.", style))
    output.columns(map(render.item_row, it.matches))
    output.columns(
        (
            render.words(row.surface),
            f"{row.count or ''}",
            (f"{row.state}. {row.required_action}" if row.required_action else row.state, "dim"),
        )
        for row in it.surfaces
        if row.count != 0 or row.state is SurfaceState.HELD
    )
    if it.sources_kept:
        output.line(f"It was learned from {', '.join(it.sources_kept)}, which `--id` can forget too.")
    output.line(f"Out of reach: {'; '.join(it.out_of_reach)}.")
    if planned or it.receipt:
        output.line(("Add --yes to carry it out. It cannot be undone." if planned else f"Receipt: {it.receipt}", "dim"))


def _carried(done: Carried, verb: str, remark: str) -> None:
    output.line(f"{verb} {done.subject} at tick {done.tick}. {remark}")
    output.columns([("file", str(done.file)), ("head", done.head), ("key", done.public_key)])


def _key(it: KeyStatus) -> None:
    output.line(it.public_key)
    if not it.can_sign:
        output.aside("Its private key is missing, so it cannot commit.")
