"""`cogg recall` and `cogg import`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cogg.api.recall import Recalled
from cogg.cli import output
from cogg.cli.options import DEFAULTS, Options
from cogg.kernel.memory.importing import Imported


def recall(
    query: Annotated[str, Parameter(help="A question, or a few words.", allow_leading_hyphen=True)],
    /,
    *,
    limit: Annotated[int, Parameter(help="The most results.")] = 10,
    embed: Annotated[
        bool, Parameter(help="First make every missing embedding, however many.", show_default=False)
    ] = False,
    options: Options = DEFAULTS,
) -> int:
    """Search what was said and noted."""
    with options.open() as subject:
        if embed:
            with output.progress("Embedding") as progress:
                subject.embed(progress=progress)
        return output.show(subject.recall(query, limit), _recalled)


def import_(
    file: Annotated[
        Path, Parameter(help="JSON Lines of `id`, `at`, `speaker` and `text`, or ChatGPT's `conversations.json`.")
    ],
    /,
    *,
    options: Options = DEFAULTS,
) -> int:
    """Add other conversations to the subject's memory. It is safe to run twice."""
    with options.open() as subject, output.progress("Importing") as progress:
        result = subject.import_file(file, progress=progress)
    return output.show(result, _imported)


def _recalled(found: Recalled) -> None:
    if found.warning:
        output.aside(f"Searched by words alone. {found.warning}")
    for item in found.items:
        marks = (item.id, item.source_id, output.when(item.at), "part of a longer text" if item.partial else None)
        who = output.brief(item.key or item.speaker or item.kind)
        output.line((who, "bold"), "  ", (output.brief(" · ".join(filter(None, marks)), 200), "dim"))
        output.line("  ", output.brief(item.text, 1000))
    if not found.items:
        output.line("Nothing matches.")


def _imported(result: Imported) -> None:
    output.line(f"Turns imported: {result.imported:,}.")
    remarks = {
        "Already here, and skipped": result.skipped,
        "Without text, and skipped": result.empty,
        "Imported under an id that another turn has too": result.reused_ids,
    }
    for remark, count in remarks.items():
        if count:
            output.line(f"{remark}: {count:,}.")
