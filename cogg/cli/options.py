"""The options that every command takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cogg.api import runtime
from cogg.api.subject import Subject


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ProjectOptions:
    config: Annotated[
        Path | None, Parameter(help="The cogg.yaml to use. Default: `COGG_CONFIG`, or `./cogg.yaml`.")
    ] = None
    json: Annotated[bool, Parameter(help="Print one JSON document.", show_default=False)] = False


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options(ProjectOptions):
    subject: Annotated[str | None, Parameter(help="It may be left out when there is only one.")] = None

    @contextmanager
    def open(self) -> Iterator[Subject]:
        with runtime.open(self.config) as opened:
            yield opened.subject(self.subject)


PublicKey = Annotated[str | None, Parameter(help="A key that the subject is known by, which must vouch for the chain.")]

DEFAULTS = Options()
PROJECT_DEFAULTS = ProjectOptions()
