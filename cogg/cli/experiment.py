"""`cogg experiment`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cogg.api import experiments, runtime
from cogg.cli import output as out
from cogg.cli.options import DEFAULTS, Options
from cogg.flows.experiments import report
from cogg.flows.experiments.plan import Name, Result
from cogg.kernel.values import Progress

Flag = Parameter(show_default=False)


def experiment(
    name: Annotated[Name, Parameter(help="The experiment.")],
    /,
    *,
    output: Annotated[Path | None, Parameter(help="For NAME.json and NAME.html. Default: `experiments`.")] = None,
    substrate: Annotated[
        list[str] | None, Parameter(help="One to use; repeat it for swap and council. Default: the subject's.")
    ] = None,
    trials: Annotated[int, Parameter(help="Facts, kills or questions, from 2 to 100.")] = 12,
    duration: Annotated[str, Parameter(help="How long rhythm leaves its subject alone.")] = "48h",
    virtual: Annotated[bool, Flag, Parameter(help="In rhythm, skip the time between ticks.")] = False,
    seed: Annotated[int, Parameter(help="For the facts, the kills and the permutations.")] = 0,
    restart: Annotated[bool, Flag, Parameter(help="Discard an unfinished run.")] = False,
    options: Options = DEFAULTS,
) -> int:
    """Run an experiment on throwaway subjects, and write its data and report. One that was stopped goes on."""
    if not report.can_plot():
        out.aside(report.NO_PLOTS)
    with runtime.open(options.config) as opened, _progress(name) as progress:
        folder = experiments.folder(opened, output)
        result = experiments.run(
            opened,
            name,
            output=folder,
            subject=options.subject,
            substrates=substrate or (),
            trials=trials,
            duration=duration,
            virtual=virtual,
            seed=seed,
            restart=restart,
            progress=progress,
        )
    files = {"data": folder / f"{name}.json", "report": folder / f"{name}.html"}
    document = result.model_dump(mode="json", exclude={"data", "charts"}) | {"files": files}
    return out.show(document, lambda _: _show(result, files))


def _show(result: Result, files: dict[str, Path]) -> None:
    out.line((result.question, "dim"))
    out.line((result.answer, "bold"))
    if result.measures:
        out.line()
        out.columns(
            [(column, "dim"), *(out.brief(report.written(row[column]), 40) for row in result.measures)]
            for column in result.measures[0]
        )
    out.line()
    out.columns([(what, str(path)) for what, path in files.items()], indent="")


@contextmanager
def _progress(name: Name) -> Iterator[Progress]:
    """A bar on a terminal. A log, since this may run for days, gets a line for each tenth."""
    told = -1

    def in_tenths(done: int, total: int | None) -> None:
        nonlocal told
        if total and (tenths := 10 * done // total) > told:
            told = tenths
            out.aside(f"{name}: {100 * done // total}%")

    with out.progress(name) as bar:
        yield bar if sys.stderr.isatty() else in_tenths
