"""`cogg media`."""

import os
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from cogg.api.texts import Attachment
from cogg.cli import output
from cogg.cli.options import DEFAULTS, Options
from cogg.cli.talk import report
from cogg.kernel.failures import ConfigError
from cogg.kernel.perception.views import MediaList

media = App(name="media", help="List the images and recordings that were sent, and what was made of each.")


@media.default
def listing(
    *,
    limit: Annotated[int, Parameter(help="How many, from the newest.")] = 20,
    before: Annotated[int | None, Parameter(help="Only those before this id.")] = None,
    options: Options = DEFAULTS,
) -> int:
    with options.open() as subject:
        return output.show(subject.media(limit, before=before), _listed)


@media.command
def save(
    id: Annotated[int, Parameter(help="As `cogg media` lists it.")],
    file: Annotated[Path, Parameter(help="A new file to write.")],
    /,
    *,
    options: Options = DEFAULTS,
) -> int:
    """Write a copy of a file that was sent."""
    with options.open() as subject:
        kept = subject.media_file(id)
    try:
        with os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy:
            copy.write(kept.data)
    except OSError as error:
        raise ConfigError("CANNOT_WRITE", f"Cannot write {file}: {error.strerror}.") from None
    saved = {"file": str(file), "name": kept.name, "type": kept.type, "size": len(kept.data)}
    return output.show(saved, lambda _: output.line(f"Wrote {kept.name} to {file}."))


@media.command
def retry(id: Annotated[int, Parameter(help="As `cogg media` lists it.")], /, *, options: Options = DEFAULTS) -> int:
    """Send a kept file again, as a message of its own."""
    with options.open() as subject:
        kept = subject.media_file(id)
        return report(subject, subject.message(attach=[Attachment(kept.name, kept.data)]))


def _listed(found: MediaList) -> None:
    for it in found.media:
        marks = [f"{it.type}, {it.size:,} bytes", output.when(it.at), it.substrate and f"by {it.substrate}"]
        marks.append(" ".join(it.notes[:5]))
        state = (it.state.value, "red" if it.problem else "")
        output.line(f"{it.id}  ", (it.name, "bold"), "  ", state, "  ", (" · ".join(filter(None, marks)), "dim"))
        if said := it.problem or it.observation:
            output.line("  ", output.brief(said, 400))
    if not found.media:
        output.line("No image or recording has been sent.")
