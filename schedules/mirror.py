"""The mirror: a subject's coming wakes, as Scheduled runs of its deployment.

The kernel owns the due times. cogg only ever deletes a run that it no longer wants, so one that is Cancelled was
cancelled by a person, and a run that is lost, crashed or deleted is simply made again.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.client.schemas.responses import DeploymentResponse, SetStateStatus
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed, Pending, Scheduled

from cogg.kernel import clock, operations
from cogg.kernel.core import Core
from cogg.kernel.store.locks import Phase
from cogg.schedules.deployments import TAG
from cogg.schedules.slots import NEXT, Slot, plan

MIRRORED = "wake"  # the tag of a run that the mirror made
_PAGE = 200
_FRESH = 20 * clock.SECOND
_ABANDONED = clock.MINUTE

_COMING = (StateType.SCHEDULED, StateType.PENDING)
_CANCELLED = (StateType.CANCELLED, StateType.CANCELLING)


def cancelled_runs(client: SyncPrefectClient) -> list[FlowRun]:
    """Those of all subjects that have not been heeded yet."""
    return _runs(client, _CANCELLED, tags={"all_": [TAG, MIRRORED]})


@dataclass(frozen=True, slots=True)
class Mirror:
    client: SyncPrefectClient
    core: Core
    deployment: DeploymentResponse
    genesis: str

    def heed(self) -> list[FlowRun]:
        """Cancel the wakes whose runs a person has cancelled, and return the runs that are still to come."""
        ours = {"deployment_id": {"any_": [self.deployment.id]}, "tags": {"all_": [MIRRORED]}}
        runs = _runs(self.client, _COMING + _CANCELLED, **ours)
        for run in runs:
            if run.state_type in _CANCELLED:
                wake, _, generation = self._key(run).partition(".")
                # Once a worker has taken a run, it may be the worker that cancelled it, as it shut down.
                taken = run.run_count or run.infrastructure_pid
                if not taken and wake.isdecimal() and generation.isdecimal():
                    operations.cancel_run(self.core, int(wake), int(generation))
                self.client.update_flow_run(run.id, tags=[tag for tag in run.tags if tag != MIRRORED])
        return [run for run in runs if run.state_type in _COMING]

    def due(self) -> Iterator[FlowRun]:
        """The runs whose time has come and that no worker has taken."""
        return (run for run in self.heed() if run.state_type is StateType.SCHEDULED and time_of(run) <= clock.now())

    def start(self, name: str, parameters: Mapping[str, str]) -> FlowRun:
        """Make a run that is Running already.

        A person waits for this. The deployment's own route checks two schemas inside its transaction, which takes
        twice as long and, on SQLite, fails whenever another write lands meanwhile.
        """
        where = self.deployment.model_dump(mode="json", include={"flow_id", "work_pool_name", "work_queue_name"})
        run = {"name": name, "parameters": parameters, "tags": [TAG], "state": {"type": StateType.RUNNING.value}}
        body = where | run | {"deployment_id": str(self.deployment.id)}
        return FlowRun.model_validate(self.client.request("POST", "/flow_runs/", json=body).json())

    def align(self, coming: Sequence[FlowRun], wanted: Sequence[Slot]) -> None:
        # A run that a worker has taken goes first, so that it is its double that gets deleted.
        runs = sorted(coming, key=lambda run: run.state_type is StateType.SCHEDULED)
        missing, spare = plan(wanted, [Slot(self._key(run), time_of(run)) for run in runs], clock.now())
        for place in spare:
            with suppress(ObjectNotFound):
                # A worker may have taken it since the list was read, or be about to. Only one of us gets it.
                run = self.client.read_flow_run(runs[place].id)
                if run.state_type is StateType.SCHEDULED and self._takes(run):
                    self.client.delete_flow_run(run.id)
        for slot in missing:
            self.client.create_flow_run_from_deployment(
                self.deployment.id,
                name=f"{self.core.name}: {'next tick' if slot.key == NEXT else f'wake {slot.key}'}",
                parameters={"wake": slot.key},
                state=Scheduled(scheduled_time=clock.moment(slot.at)),
                tags=[MIRRORED],
            )

    def bury(self, runs: Iterable[FlowRun]) -> None:
        """Mark as Crashed those of the unfinished runs whose process is gone."""
        phase = self.core.phase()
        for run in runs:
            if run.deployment_id == self.deployment.id and run.state:
                silent = clock.now() - max(time_of(run), _instant(run.state.timestamp))
                died = phase is Phase.DIED and run.state_type is StateType.RUNNING
                if died or (phase in (Phase.NONE, Phase.DIED) and silent > _ABANDONED):
                    self.client.set_flow_run_state(run.id, Crashed(message="Its process is gone."))

    def _takes(self, run: FlowRun) -> bool:
        return self.client.set_flow_run_state(run.id, Pending()).status is SetStateStatus.ACCEPT

    def _key(self, run: FlowRun) -> str:
        """A run that was made for another store stands for nothing in this one."""
        return str(run.parameters.get("wake"))[:36] if run.parameters.get("genesis") == self.genesis else ""


def count_coming(client: SyncPrefectClient, deployments: Sequence[UUID]) -> int:
    which = {"state": {"type": {"any_": _COMING}}, "deployment_id": {"any_": deployments}, "tags": {"all_": [MIRRORED]}}
    return client.count_flow_runs(flow_run_filter=FlowRunFilter.model_validate(which))


def is_fresh(run: FlowRun) -> bool:
    """Whether it is a mirrored run that has only just fallen due."""
    return MIRRORED in run.tags and clock.now() - time_of(run) < _FRESH


def unfinished_runs(client: SyncPrefectClient) -> list[FlowRun]:
    return _runs(client, (StateType.PENDING, StateType.RUNNING), tags={"all_": [TAG]})


def _runs(client: SyncPrefectClient, states: Sequence[StateType], **more: object) -> list[FlowRun]:
    which = FlowRunFilter.model_validate({"state": {"type": {"any_": states}}, **more})
    return client.read_flow_runs(flow_run_filter=which, sort=FlowRunSort.EXPECTED_START_TIME_ASC, limit=_PAGE)


def time_of(run: FlowRun) -> int:
    at = (run.state and run.state.state_details.scheduled_time) or run.expected_start_time
    return _instant(at) if at else 0


def _instant(moment: datetime) -> int:
    return round(moment.timestamp() * clock.SECOND)  # Prefect's times are pendulum's, whose differences do not divide
