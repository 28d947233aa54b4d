"""Commands about the project as a whole."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cogg.api import starter
from cogg.cli import output
from cogg.cli.options import PROJECT_DEFAULTS, ProjectOptions
from cogg.flows.config.load import find, json_schema


def init(
    folder: Annotated[Path | None, Parameter(help="Default: this folder.")] = None,
    /,
    *,
    options: ProjectOptions = PROJECT_DEFAULTS,
) -> int:
    """Write a starter project."""
    written = starter.init(folder / "cogg.yaml" if folder else find(options.config))

    def for_people(_: object) -> None:
        output.columns((("wrote", "green"), str(path)) for path in written)
        output.line('Next, in that folder: cogg message "Hello." The first message fetches the model (720 MB).')

    return output.show({"written": written}, for_people)


def schema(*, options: ProjectOptions = PROJECT_DEFAULTS) -> int:
    """Print the JSON Schema of cogg.yaml."""
    return output.show(json_schema(), lambda _: output.line(starter.schema_text().rstrip()))
