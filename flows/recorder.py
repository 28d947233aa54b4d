"""Running a tick here and now, as a flow run.

The tick stays in its caller's thread and is called once, whatever becomes of the server. Only opening the run is
waited for, and not for long: if the server is behind, the tick goes first and its run has no tasks. The run's name, its
final state and the mirror follow in the background.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial

from httpx import HTTPStatusError
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import SetStateStatus
from prefect.exceptions import ObjectNotFound
from prefect.states import Pending, Running

from cogg.flows import ahead, deployed, deploying, mirroring
from cogg.flows.assembly import Assembly
from cogg.flows.tasks import inside, name_of, state_of
from cogg.flows.tick import tick
from cogg.kernel import clock
from cogg.kernel.actions import journal, leases
from cogg.kernel.core import Core
from cogg.kernel.seam.evidence import Evidence
from cogg.kernel.store.tables import InboxState
from cogg.kernel.tick.results import TickResult
from cogg.kernel.wakes import book
from cogg.schedules import mirror
from cogg.schedules.address import Address
from cogg.schedules.deployments import TAG
from cogg.schedules.link import Link
from cogg.schedules.mirror import Mirror
from cogg.schedules.slots import NEXT, Slot

_PATIENCE = 3  # seconds for which a tick waits for its run to be opened
_CROWD = 4  # runs being opened, behind which a tick does not wait at all
_MOST_UNFINISHED = 200  # past which ticks are not recorded, until the server has caught up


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
        self._opening: dict[Future[FlowRun | None], float] = {}
        self._unfinished = 0
        self._deployed = 0
        self._openers = ThreadPoolExecutor(2, "cogg-opener")
        self._background = ThreadPoolExecutor(1, "cogg-recorder")

    def tick(self, subject: str, *, evidence: Evidence | None = None, until: int | None = None) -> TickResult:
        seat = self._assembly.seat(subject)
        if not self.link.up or self._unfinished >= _MOST_UNFINISHED or _settled(seat.core, until):
            try:
                return tick(seat, evidence=evidence, until=until)
            finally:
                self.changed(subject)
        opening, patience = self._begin(seat.core, awaited=until is not None)
        try:
            run = opening.result() if wait([opening], patience).done else None
            with inside(self.link, deployed.tick, run) as step:
                result = tick(seat, step, evidence=evidence, until=until)
        except BaseException as error:
            opening.add_done_callback(partial(self._end, subject, error))
            raise
        opening.add_done_callback(partial(self._end, subject, result))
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
            if its.deployment.id in deployments:
                self._mirrored.pop(subject, None)
                self.changed(subject)

    def in_order(self) -> bool:
        """Whether the server still has the deployments, and as many coming runs as it should. It takes one request."""
        mirrors, expected = list(self._mirrors.values()), 0
        if self._unfinished or self._stale:
            return True  # a count would mean nothing just now
        for its in mirrors:
            with mirroring.apart(its.core.name):
                expected += len(mirroring.wanted(its.core, served=self._served))
        with self.link.settings():
            found = mirror.count_coming(self.link.client, [its.deployment.id for its in mirrors])
        return found == expected and len(mirrors) >= self._deployed

    def repair(self) -> None:
        self._mirrored = {}
        self._mirrors = mirroring.repair(self.link.client, self._assembly, served=self._served)
        self._deployed = len(self._mirrors)

    def close(self) -> None:
        self._openers.shutdown()
        self._background.shutdown()
        self.link.close()

    def _begin(self, core: Core, *, awaited: bool) -> tuple[Future[FlowRun | None], float]:
        """Start to open a run, and say for how many seconds that is worth waiting for."""
        genesis, now = deploying.genesis(core), clock.running()
        with core.read() as tx:
            first_wake = book.first_due(tx)
        due = first_wake if awaited else ahead.next_due(core)
        expected = due is not None and due <= clock.now()  # the mirror may have a run for this moment

        def opened() -> FlowRun | None:
            with self.link.trying():
                return self._open(core.name, genesis, look=expected, take=not awaited) if self.link.up else None
            return None

        with self._lock:
            self._opening = {future: since for future, since in self._opening.items() if not future.done()}
            crowded, oldest = len(self._opening) >= _CROWD, min(self._opening.values(), default=now)
            self._unfinished += 1
            self._opening[opening := self._openers.submit(opened)] = now
        return opening, 0 if crowded else oldest + _PATIENCE - now

    def _open(self, subject: str, genesis: str, *, look: bool, take: bool) -> FlowRun:
        """Take the Scheduled run whose time has come, or else make a run."""
        client, name = self.link.client, f"{subject}: ticking"
        parameters = {"config": str(self._assembly.project.path), "subject": subject, "genesis": genesis, "wake": NEXT}
        if its := self._mirror(subject):
            try:
                # Looking is also what keeps a wake from firing just after its run was cancelled.
                for run in its.due() if look else ():
                    if take and client.set_flow_run_state(run.id, Pending()).status is SetStateStatus.ACCEPT:
                        self._mirrored.pop(subject, None)
                        client.set_flow_run_state(run.id, Running(), force=True)
                        return run
                return its.start(name, parameters)
            except (ObjectNotFound, HTTPStatusError):
                self._mirrors.pop(subject, None)  # the deployment may be gone
        return client.create_flow_run(deployed.tick, name, parameters, tags=[TAG], state=Running())

    def _end(self, subject: str, outcome: TickResult | BaseException, opened: Future[FlowRun | None]) -> None:
        def finish() -> None:
            with self._lock:
                self._unfinished -= 1
            if run := opened.result():
                with suppress(ObjectNotFound):
                    if isinstance(outcome, TickResult):
                        with suppress(HTTPStatusError):  # its way of saying that the run was deleted
                            self.link.client.set_flow_run_name(run.id, name_of(outcome))
                    self.link.client.set_flow_run_state(run.id, state_of(outcome), force=True)

        self._later(subject, finish)
        self.changed(subject)

    def _sync(self, subject: str) -> None:
        self._stale.discard(subject)
        its = self._mirror(subject) if self.link.up else None
        last = self._mirrored.pop(subject, None)
        if its is None:
            return
        if last is None or not self._served or last != mirroring.wanted(its.core, served=True):
            last = mirroring.sync(its, served=self._served)
        self._mirrored[subject] = last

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


def _settled(core: Core, occasion: int | None) -> bool:
    """Looking up what became of an occasion, as for a key that is sent again, is no tick."""
    if occasion is None:
        return False
    with core.read() as tx:
        row, action = journal.follow(tx, occasion)  # through its tool rounds
        return not leases.is_due(tx, action) if action else row.state != InboxState.PENDING
