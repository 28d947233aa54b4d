"""Running a tick here and now, as a flow run.

The tick stays in its caller's thread and is called once, whatever becomes of the server. Only opening the run is
waited for: its name, its final state and the mirror follow in the background.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import SetStateStatus
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.results import ResultStore
from prefect.states import Pending, Running

from cogg.flows import ahead, deployed, deploying, mirroring
from cogg.flows.assembly import Assembly
from cogg.flows.tasks import Tasks, name_of, state_of
from cogg.flows.tick import tick
from cogg.kernel import clock
from cogg.kernel.core import Core
from cogg.kernel.seam.evidence import Evidence
from cogg.kernel.tick.results import TickResult
from cogg.kernel.wakes import book
from cogg.schedules import mirror
from cogg.schedules.address import Address
from cogg.schedules.deployments import TAG
from cogg.schedules.link import Link
from cogg.schedules.mirror import Mirror
from cogg.schedules.slots import NEXT, Slot


class Recorder:
    """Safe to share between threads. `served` says that this process also starts each tick when it falls due."""

    def __init__(self, assembly: Assembly, address: Address, *, served: bool = False) -> None:
        self.link = Link(address)
        self._assembly = assembly
        self._served = served
        self._mirrors: dict[str, Mirror] = {}
        self._mirrored: dict[str, tuple[Slot, ...]] = {}  # what each mirror was last made to show
        self._stale: set[str] = set()
        self._lock = threading.Lock()
        self._background = ThreadPoolExecutor(1, "cogg-recorder")

    def tick(self, subject: str, *, evidence: Evidence | None = None, until: int | None = None) -> TickResult:
        seat, run = self._assembly.seat(subject), None
        if self.link.up:
            with self.link.trying():
                run = self._open(seat.core, awaited=until is not None)
        if run is None:
            return tick(seat, evidence=evidence, until=until)
        flow, client = deployed.tick, self.link.client
        try:
            with (
                self.link.serving_tasks(),
                FlowRunContext(
                    flow=flow, flow_run=run, client=client, task_runner=flow.task_runner, result_store=ResultStore()
                ),
            ):
                result = tick(seat, Tasks(), evidence=evidence, until=until)
        except BaseException as error:
            self._later(subject, partial(self._close, run, error))
            raise
        self._later(subject, partial(self._close, run, result))
        self.changed(subject)
        return result

    def changed(self, subject: str) -> None:
        with self._lock:
            if subject in self._stale:
                return
            self._stale.add(subject)
        self._later(subject, partial(self._sync, subject))

    def heed(self) -> None:
        """Cancel the wakes whose runs a person has cancelled."""
        with self.link.settings():
            deployments = {run.deployment_id for run in mirror.cancelled_runs(self.link.client)}
        for subject, its in list(self._mirrors.items()):
            if its.deployment in deployments:
                self._mirrored.pop(subject, None)
                self.changed(subject)

    def repair(self) -> None:
        self._mirrored = {}
        self._mirrors = mirroring.repair(self.link.client, self._assembly, served=self._served)

    def close(self) -> None:
        self._background.shutdown()
        self.link.close()

    def _open(self, core: Core, *, awaited: bool) -> FlowRun:
        """Take the Scheduled run whose time has come, or else make a run."""
        client, genesis, name = self.link.client, deploying.genesis(core), f"{core.name}: ticking"
        if its := self._mirror(core.name):
            with suppress(ObjectNotFound):
                # Asking is also what keeps a wake from firing just after its run was cancelled.
                for run in its.due() if self._expected(core, awaited=awaited) else ():
                    if not awaited and client.set_flow_run_state(run.id, Pending()).status is SetStateStatus.ACCEPT:
                        self._mirrored.pop(core.name, None)
                        client.set_flow_run_state(run.id, Running(), force=True)
                        return run
                return client.create_flow_run_from_deployment(
                    its.deployment, name=name, parameters={"wake": NEXT}, state=Running()
                )
            self._mirrors.pop(core.name, None)
        parameters = {"config": str(self._assembly.project.path), "subject": core.name, "genesis": genesis}
        return client.create_flow_run(deployed.tick, name, parameters, tags=[TAG], state=Running())

    def _expected(self, core: Core, *, awaited: bool) -> bool:
        """Whether the mirror may have a run for this moment."""
        if not awaited:
            return (ahead.next_due(core) or clock.now()) <= clock.now()
        with core.read() as tx:
            first = book.first_due(tx)
            return first is not None and first <= tx.now

    def _close(self, run: FlowRun, outcome: TickResult | BaseException) -> None:
        with suppress(ObjectNotFound):
            if isinstance(outcome, TickResult):
                self.link.client.set_flow_run_name(run.id, name_of(outcome))
            self.link.client.set_flow_run_state(run.id, state_of(outcome), force=True)

    def _sync(self, subject: str) -> None:
        self._stale.discard(subject)
        its = self._mirror(subject) if self.link.up else None
        last = self._mirrored.pop(subject, None)
        if its:
            same = self._served and last == mirroring.wanted(its.core, served=True)
            self._mirrored[subject] = last or () if same else mirroring.sync(its, served=self._served)

    def _mirror(self, subject: str) -> Mirror | None:
        if subject not in self._mirrors and (its := mirroring.find(self.link.client, self._assembly, subject)):
            self._mirrors[subject] = its
        return self._mirrors.get(subject)

    def _later(self, subject: str, work: Callable[[], None]) -> None:
        def quietly() -> None:
            with self.link.trying(), mirroring.apart(subject):
                work()

        with suppress(RuntimeError):  # it is closed, and housekeeping will do the rest
            self._background.submit(quietly)
