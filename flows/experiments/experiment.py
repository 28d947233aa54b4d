"""The flow of any experiment: take up its notebook, run its trials, write its report."""

from collections.abc import Callable
from pathlib import Path

from cogg.flows.assembly import Assembly
from cogg.flows.experiments import continuity, council, crash, report, rhythm, swap
from cogg.flows.experiments.lab import Lab
from cogg.flows.experiments.plan import Findings, Name, Plan, Result
from cogg.flows.step import Step
from cogg.kernel.failures import ConfigError
from cogg.kernel.store import locks
from cogg.kernel.values import Progress

_EXPERIMENTS: dict[Name, Callable[[Lab], Findings]] = {
    Name.RHYTHM: rhythm.run,
    Name.CONTINUITY: continuity.run,
    Name.CRASH: crash.run,
    Name.SWAP: swap.run,
    Name.COUNCIL: council.run,
}


def experiment(
    home: Assembly, like: str, plan: Plan, folder: Path, step: Step, progress: Progress, *, restart: bool
) -> Result:
    """Its subjects and its notebook stay in the folder until it has finished, so that a later call goes on with it."""

    def busy() -> bool:
        raise ConfigError("ALREADY_RUNNING", f"{plan.name} is already running in {folder}.")

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"The folder {folder} cannot be made: {error.strerror}."
        raise ConfigError("INVALID_ARGUMENT", message, action="Give another `--output`.") from None
    lab = Lab(home, like, plan, folder, step, progress)
    with locks.locked(folder / f".{plan.name}.lock", busy):
        if restart:
            lab.clear()
        lab.resume()
        try:
            findings = _EXPERIMENTS[plan.name](lab)
        finally:
            lab.restart()
        models = {name: home.project.config.substrates[name].model for name in plan.substrates}
        spent = lab.notebook
        result = Result(**dict(findings), plan=plan, models=models, seconds=round(spent.seconds, 1), cost=spent.cost)
        step(publish, result, folder)
        lab.clear()
    return result


def publish(result: Result, folder: Path) -> None:
    (folder / f"{result.plan.name}.json").write_text(result.model_dump_json(indent=2), encoding="utf-8")
    (folder / f"{result.plan.name}.html").write_text(report.page(result), encoding="utf-8")
