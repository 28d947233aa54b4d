"""Running an experiment on the substrates of a cogg.yaml."""

import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from pathlib import Path

from cogg.api import presence
from cogg.api.arguments import checked
from cogg.api.orchestrator import named_server, profile_server
from cogg.api.runtime import Runtime
from cogg.flows.config.load import Project
from cogg.flows.experiments.experiment import experiment
from cogg.flows.experiments.plan import Name, Plan, Result
from cogg.flows.step import Step, call
from cogg.kernel.failures import ConfigError
from cogg.kernel.values import Progress
from cogg.schedules.address import Address, hush

_USED = {Name.SWAP: 2, Name.COUNCIL: 3}  # substrates; the others use one
_LONGEST = timedelta(days=30)


def folder(runtime: Runtime, output: str | os.PathLike[str] | None = None) -> Path:
    return Path(output).expanduser().absolute() if output else runtime.assembly.project.root / "experiments"


def run(
    runtime: Runtime,
    name: Name | str,
    *,
    output: str | os.PathLike[str] | None = None,
    subject: str | None = None,
    substrates: Sequence[str] = (),
    trials: int = 12,
    duration: timedelta | str = "48h",
    virtual: bool = False,
    seed: int = 0,
    restart: bool = False,
    progress: Progress = lambda done, total: None,
) -> Result:
    """Run an experiment, or go on with one that was stopped, and write NAME.json and NAME.html in `output`.

    Its throwaway subjects take the persona and limits of `subject` and, unless `substrates` are named, its route.
    """
    project, like = runtime.assembly.project, runtime.subject(subject).name
    named = tuple(dict.fromkeys(substrates)) or project.config.route(like)[:3]
    plan = checked(Plan, name=name, substrates=named, trials=trials, duration=duration, virtual=virtual, seed=seed)
    most = _USED.get(plan.name, 1)
    if len(plan.substrates) > most and substrates:
        raise ConfigError("INVALID_ARGUMENT", f"{plan.name} takes at most {most} substrate{'s' * (most > 1)}.")
    if plan.virtual and plan.name is not Name.RHYTHM:
        raise ConfigError("INVALID_ARGUMENT", "Only rhythm has a virtual clock.")
    if not timedelta() < plan.duration <= _LONGEST:
        raise ConfigError("INVALID_ARGUMENT", "`duration` is more than 0s, and at most 30d.")
    plan = plan.model_copy(update={"substrates": plan.substrates[:most]})
    _check_substrates(project, like, plan)
    with _steps(project, plan.name) as step:
        return experiment(runtime.assembly, like, plan, folder(runtime, output), step, progress, restart=restart)


def _check_substrates(project: Project, like: str, plan: Plan) -> None:
    config = project.config
    for name in plan.substrates:
        if (declared := config.substrates.get(name)) is None:
            message = f"{project.path} has no substrate {name!r}. It has: {', '.join(config.substrates)}."
            raise ConfigError("UNKNOWN_SUBSTRATE", message)
        if not declared.suits(config.subjects[like].privacy):
            message = (
                f"`{name}` is not on this machine, and would be sent the persona of {like}, which is `local_only`."
            )
            raise ConfigError("NOT_LOCAL", message, action="Name another substrate or subject.")


def _steps(project: Project, name: Name) -> AbstractContextManager[Step]:
    """Tasks on the server of `cogg up` or the one that is named, if it answers. Otherwise plain calls."""
    runtime, daemon = project.config.runtime, presence.find(project.data_dir)
    if runtime.orchestrator == "direct":
        return nullcontext(call)
    url, auth, alone = named_server(runtime), None, "prefect" not in sys.modules
    if not url and daemon and daemon.prefect_api_url:
        url, auth = daemon.prefect_api_url, presence.read_secret(project.data_dir, presence.PREFECT_AUTH)
    elif not url and runtime.orchestrator == "prefect":
        url = profile_server()
    if not (url and Address(url).answers()):
        return nullcontext(call)
    hush()
    from cogg.flows.experiments.recorded import flow_run

    return flow_run(Address(url, auth), name, alone=alone)
