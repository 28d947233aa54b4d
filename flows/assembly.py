"""Putting a runtime together from cogg.yaml: one core for each subject, and the substrates that they share."""

import hashlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from cogg.flows.calls import Calls
from cogg.flows.config import senses
from cogg.flows.config.load import Project
from cogg.flows.council.bench import Bench
from cogg.flows.stores import Stores
from cogg.kernel import outbox
from cogg.kernel.actions.catalogue import Kit
from cogg.kernel.actions.grants import Grant, reaches
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.media import Sense
from cogg.kernel.seam.substrate import Substrate
from cogg.kernel.seam.tools import Toolbox
from cogg.kernel.settings import RouteStep, Settings
from cogg.substrates.embedder import LazyEmbedder, installed
from cogg.substrates.settings import Site, SubstrateSettings


@dataclass(frozen=True, slots=True)
class Seat:
    """All that a tick of one subject needs."""

    core: Core
    route: tuple[Substrate, ...]
    notify: Mapping[str, str]  # URLs, by the hash that the outbox knows them by
    stopping: threading.Event  # cancels the attempt in flight
    calls: Calls
    senses: tuple[Sense, ...] = ()
    council: Bench | None = None


class Assembly:
    """Safe to share between threads. Subjects and substrates are made when they are first asked for."""

    def __init__(self, project: Project, replacements: Mapping[str, Substrate] | None = None) -> None:
        self.project = project
        self.stopping = threading.Event()
        self.calls = Calls()
        self.stores = Stores(project)
        self._substrates = dict(replacements or {})
        self._toolboxes: dict[str, Toolbox] = {}
        self._embedder = LazyEmbedder()
        self._cores: dict[str, Core] = {}
        self._seats: dict[str, Seat] = {}
        self._lock = threading.RLock()

    def core(self, name: str) -> Core:
        with self._lock:
            if name not in self.project.config.subjects:
                names = ", ".join(self.project.config.subjects)
                raise ConfigError("UNKNOWN_SUBJECT", f"{self.project.path} has no subject {name!r}. It has: {names}.")
            if name not in self._cores:
                self._cores[name] = self.stores.core(name, settings(self.project, name))
                self._equip(self._cores[name])
            return self._cores[name]

    def embedder(self, *, for_ticks: bool = False) -> LazyEmbedder | None:
        wanted = self.project.config.runtime.semantic
        return self._embedder if wanted is True or (wanted and not for_ticks and installed()) else None

    def seat(self, name: str) -> Seat:
        with self._lock:
            if name not in self._seats:
                core, config = self.core(name), self.project.config
                notify = {outbox.target(url): url for url in config.subjects[name].notify}
                organs = tuple(it for it in map(self.substrate, senses.of(config, name)) if isinstance(it, Sense))
                council = config.subjects[name].council
                bench = Bench.of(council, self.substrate, self.project.root) if council else None
                route = bench.substrates if bench else tuple(map(self.substrate, config.route(name)))
                self._seats[name] = Seat(core, route, notify, self.stopping, self.calls, senses=organs, council=bench)
            return self._seats[name]

    def substrate(self, name: str) -> Substrate:
        with self._lock:
            if name not in self._substrates:
                self._substrates[name] = self.project.config.substrates[name].build(name, self._site())
            return self._substrates[name]

    def toolbox(self, name: str) -> Toolbox:
        with self._lock:
            if name not in self._toolboxes:
                self._toolboxes[name] = self.project.config.tools[name].build(name, self._site())
            return self._toolboxes[name]

    def apply(self, project: Project) -> None:
        """Take up an edited cogg.yaml. A substrate whose settings are the same keeps its model and its KV."""
        with self._lock:
            self.stores.check_unmoved(project)
            old, self.project = self.project, project
            before, after = old.config, project.config
            outdated = [
                self._substrates.pop(name)
                for name in list(self._substrates)
                if after.substrates.get(name) != before.substrates[name] or after.residency != before.residency
            ]
            changed = [name for name in self._toolboxes if after.tools.get(name) != before.tools[name]]
            unused = [self._toolboxes.pop(name) for name in changed]
            self._seats.clear()
            for name in self._cores.keys() & after.subjects.keys():
                self._cores[name].settings = settings(project, name)
                self._equip(self._cores[name])
        for substrate in outdated:
            substrate.close()
        for toolbox in unused:
            self.calls.retire(toolbox)

    def close(self) -> None:
        with self._lock:
            for substrate in self._substrates.values():
                substrate.close()
            for toolbox in self._toolboxes.values():
                toolbox.close()
            for core in self._cores.values():
                core.close()
            self.stores.close()

    def _site(self) -> Site:
        return Site(self.project.root, self.project.data_dir, self.project.config.residency)

    def _equip(self, core: Core) -> None:
        """A server is started only for a subject that may use it."""
        grants = core.settings.tools
        patterns = [pattern for pattern, grant in grants.items() if grant is not Grant.DENY]
        usable = (name for name in self.project.config.tools if any(reaches(it, name) for it in patterns))
        core.kit = Kit({name: self.toolbox(name) for name in usable}, grants)
        core.embedder = self.embedder(for_ticks=True)


def settings(project: Project, name: str) -> Settings:
    config, subject = project.config, project.config.subjects[name]
    route = (
        RouteStep(
            name=step,
            model=(substrate := config.substrates[step]).model,
            window=getattr(substrate, "context_size", None),
            fingerprint=fingerprint(substrate),
        )
        for step in config.route(name)
    )
    return Settings(
        persona=subject.persona,
        timezone=subject.timezone or _machine_zone(),
        route=tuple(route),
        limits=config.limits_of(name),
        shared_cost_per_day=config.runtime.max_cost_per_day,
        retries=config.retries,
        skills=subject.skills,
        auto_resume=subject.auto_resume,
        allow_idle_ticks=subject.allow_idle_ticks,
        schedules=subject.schedules,
        tools=subject.tools,
        approvals_expire_after=subject.approvals_expire_after,
        watches={key: watch.rooted(project.root) for key, watch in subject.watches.items()},
        notify=tuple(dict.fromkeys(map(outbox.target, subject.notify))),
    )


def fingerprint(substrate: SubstrateSettings) -> str:
    return hashlib.sha256(substrate.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:16]


@cache
def _machine_zone() -> str:
    import tzlocal

    try:
        return tzlocal.get_localzone_name() or "UTC"
    except (LookupError, ValueError) as error:
        action = "Set the subject's `timezone`, as in Europe/London."
        raise ConfigError("UNKNOWN_ZONE", f"This machine's time zone is unclear: {error}", action=action) from None
