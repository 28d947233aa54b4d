"""Opening a cogg.yaml."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from cogg.api.subject import Subject
from cogg.api.ticker import Ticker
from cogg.flows.assembly import Assembly
from cogg.flows.config.load import load
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.substrate import Substrate


class Runtime:
    """The subjects of one cogg.yaml. Threads may share it, and other processes may open the same file."""

    def __init__(self, assembly: Assembly, ticker: Ticker | None = None) -> None:
        self.assembly = assembly
        self._ticker = ticker or Ticker(assembly)

    @property
    def subjects(self) -> list[str]:
        return list(self.assembly.project.config.subjects)

    @property
    def data_dir(self) -> Path:
        return self.assembly.project.data_dir

    def subject(self, name: str | None = None) -> Subject:
        """The name may be left out when there is only one."""
        if name is None and len(self.subjects) > 1:
            message = f"There are several subjects: {', '.join(self.subjects)}."
            raise ConfigError("WHICH_SUBJECT", message, action="Name one, as with --subject.")
        return Subject(self.assembly, self._ticker, self.subjects[0] if name is None else name)

    def close(self) -> None:
        self._ticker.close()
        self.assembly.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open(config: str | os.PathLike[str] | None = None, *, substrates: Mapping[str, Substrate] | None = None) -> Runtime:
    """Read and check a cogg.yaml: the one named, or `COGG_CONFIG`, or `./cogg.yaml`. Nothing is created or loaded yet.

    `substrates` stand in for those of the same name in the file. Ticks then run in this process even while
    `cogg up` is running.
    """
    assembly = Assembly(load(config), substrates)
    return Runtime(assembly, Ticker(assembly, here=bool(substrates)))
