"""Where an experiment runs: its throwaway subjects, its notebook of finished trials, and its money."""

import math
import shutil
from collections.abc import Callable, Mapping
from contextlib import closing
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from pydantic import JsonValue, ValidationError

from cogg.flows.assembly import Assembly, Seat, fingerprint
from cogg.flows.config.load import Project
from cogg.flows.config.models import Config, SubjectSettings
from cogg.flows.config.runtime import RuntimeSettings
from cogg.flows.experiments import specimen
from cogg.flows.experiments.plan import Notebook, Plan, Row
from cogg.flows.step import Label, Step
from cogg.kernel import clock
from cogg.kernel.budgets.caps import SHARED
from cogg.kernel.budgets.ledger import Ledger
from cogg.kernel.failures import CoggError, ConfigError, FailureClass
from cogg.kernel.store import files
from cogg.kernel.store.tables import Origin, Spend
from cogg.kernel.values import Progress

T = TypeVar("T")


def trial(_: Label, run: Callable[[], None]) -> None:
    run()


class Lab:
    """The throwaway subjects take the persona, time zone and limits of `like`, whose store is never opened."""

    def __init__(self, home: Assembly, like: str, plan: Plan, folder: Path, step: Step, progress: Progress) -> None:
        self.plan, self.progress = plan, progress
        self._home, self._like, self._step = home, like, step
        self._path, self._data_dir = folder / f"{plan.name}.notebook.json", folder / f"{plan.name}.subjects"
        self._assembly: Assembly | None = None
        self._expected: int | None = None
        self._done = 0
        declared = home.project.config.substrates
        settings = {name: fingerprint(declared[name]) for name in plan.substrates}
        self.notebook = Notebook(plan=plan, persona=self.persona, settings=settings)

    def resume(self) -> None:
        """Take up the notebook of an unfinished run, if there is one."""
        if not self._path.exists():
            self.clear()
            return self._save()
        try:
            found = Notebook.model_validate_json(self._path.read_bytes())
        except ValidationError:
            found = None
        if not found or (found.plan, found.persona, found.settings) != (
            self.plan,
            self.persona,
            self.notebook.settings,
        ):
            message = f"{self._path} is damaged, or was begun with other options, persona or substrate settings."
            action = "Give the same ones to go on with it, `--restart` to discard it, or another `--output`."
            raise ConfigError("OTHER_EXPERIMENT", message, action=action)
        self.notebook = found
        return None

    def expect(self, trials: int) -> None:
        self._expected = trials

    def trial(self, key: str, run: Callable[[], T]) -> T:
        """Run it, unless an earlier run did. What it gives must be JSON."""
        if key not in self.notebook.trials:
            self._step(trial, Label(key), partial(self._run, key, run))
        self._done += 1
        if self._expected:
            self.progress(self._done, self._expected)
        return cast(T, self.notebook.trials[key])

    def ask(self, subject: str, key: str, prompt: specimen.Prompt, before: Callable[[], object] = bool) -> Row:
        def asked() -> Row:
            before()
            return {"subject": subject} | specimen.ask(self.seat(subject), key, prompt)

        return self.trial(f"{subject} {key}", asked)

    def declare(self, subjects: Mapping[str, Mapping[str, object]], copies: Mapping[str, str] | None = None) -> None:
        """Say which subjects there are from now on. `copies` are further names for substrates, each with its own KV."""
        self.restart()
        real = self._home.project.config
        like, limits = real.subjects[self._like], real.limits_of(self._like)
        # A virtual day passes in minutes, so all of them together get the money of one.
        days = math.ceil(self.plan.duration / timedelta(days=1)) if self.plan.virtual else 1
        allowance = self._allowance() + (0 if self.plan.virtual else self._billed_today())
        money = max(0.0, min(limits.max_cost_per_day, allowance)) / days
        taken = {"persona": like.persona, "timezone": like.timezone}
        named = {name: name for name in self.plan.substrates} | dict(copies or {})
        config = Config.model_construct(
            runtime=RuntimeSettings(data_dir=str(self._data_dir), orchestrator="direct", max_cost_per_day=money),
            limits=limits,
            residency=real.residency,
            retries=real.retries,
            substrates={name: real.substrates[original] for name, original in named.items()},
            subjects={name: SubjectSettings.model_validate(taken | dict(own)) for name, own in subjects.items()},
        )
        self.project = Project(self._home.project.path, config)

    @property
    def persona(self) -> str:
        return self._home.project.config.subjects[self._like].persona

    def seat(self, subject: str) -> Seat:
        self._assembly = self._assembly or Assembly(self.project)
        return self._assembly.seat(subject)

    def restart(self) -> None:
        """Stop as a process does: KV goes to its checkpoint, and the models are unloaded."""
        if self._assembly:
            self._assembly.close()
            self._assembly = None

    def clear(self) -> None:
        self.restart()
        self._path.unlink(missing_ok=True)
        shutil.rmtree(self._data_dir, ignore_errors=True)

    def _run(self, key: str, run: Callable[[], object]) -> None:
        started, book = clock.running(), self.notebook
        if book.cost and self._allowance() <= 0:
            message, action = f"`{SHARED}` is spent.", "Later, the same command goes on from here."
            raise CoggError(FailureClass.BUDGET_EXCEEDED, "MAX_COST_PER_DAY", message, action=action)
        try:
            book.trials[key] = cast(JsonValue, run())
        finally:
            self.notebook = book.model_copy(update={"seconds": book.seconds + clock.running() - started})
            self._bill()
            self._save()

    def _allowance(self) -> float:
        home = self._home.core(self._like)
        return home.settings.shared_cost_per_day - math.fsum(row.cost for row in home.ledger.charges())

    def _billed_today(self) -> float:
        """This is in the project's ledger and in that of the throwaway subjects, and must count only once."""
        with closing(Ledger(self._data_dir)) as ledger:
            return math.fsum(row.cost for row in ledger.charges() if row.id <= self.notebook.billed)

    def _bill(self) -> None:
        """Enter what the throwaway subjects have spent in the project's own ledger, at the real time."""
        if self._assembly is None:
            return
        book, ledger = self.notebook, self._assembly.core(next(iter(self.project.config.subjects))).ledger
        if new := [row for row in ledger.charges() if row.id > book.billed]:
            cost = math.fsum(row.cost for row in new)
            files.make_private_folder(self._home.project.data_dir)
            with self._home.core(self._like).ledger.write() as tx:
                tx.insert(Spend, at=tx.now, origin=Origin.PERSON, cost=cost)
            self.notebook = book.model_copy(update={"cost": book.cost + cost, "billed": max(row.id for row in new)})

    def _save(self) -> None:
        files.write_private(self._path, self.notebook.model_dump_json().encode())
