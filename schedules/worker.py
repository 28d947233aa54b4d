"""The resident worker: it runs flows in its own process, so that models and KV stay hot between runs."""

import os
from contextlib import suppress
from functools import partial
from itertools import islice
from pkgutil import resolve_name
from typing import Any
from uuid import UUID

import anyio
from anyio.abc import TaskStatus
from prefect import Flow
from prefect.client.schemas.filters import DeploymentFilter, WorkPoolFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import WorkerFlowRunResponse
from prefect.exceptions import Abort, ObjectNotFound
from prefect.flow_engine import run_flow
from prefect.flows import load_flow_from_entrypoint
from prefect.workers.base import BaseJobConfiguration, BaseVariables, BaseWorker, BaseWorkerResult

from cogg.kernel import clock
from cogg.schedules import sharing
from cogg.schedules.deployments import HOUSEKEEPING, TAG, TICK
from cogg.schedules.mirror import is_fresh, time_of
from cogg.schedules.sharing import Offer

_THREADS = 256


class ResidentWorker(BaseWorker[BaseJobConfiguration, BaseVariables, BaseWorkerResult]):
    type = "cogg"
    job_configuration = BaseJobConfiguration
    job_configuration_variables = BaseVariables
    _display_name = "cogg"
    _description = "Runs cogg's flows in the worker's own process, which keeps models loaded between runs."

    beside_loop = False  # its process repairs the mirror itself, and starts each mirrored run on time

    async def setup(self) -> None:
        self._threads = anyio.CapacityLimiter(_THREADS)
        self._housekeeping: dict[UUID, str] = {}  # each deployment's cogg.yaml
        self._served: set[tuple[str, str]] = set()  # the subjects whose contexts it may have
        self._resting: set[UUID | None] = set()  # deployments that wait for the next regular poll
        self._polling = anyio.Lock()
        await super().setup()

    async def sync_with_backend(self) -> None:
        """Also run each housekeeping deployment when it is first seen, to mend what a killed worker left."""
        await super().sync_with_backend()
        if not self.beside_loop:
            for deployment in await self.client.read_deployments(
                deployment_filter=DeploymentFilter.model_validate({"tags": {"all_": [TAG]}}),
                work_pool_filter=WorkPoolFilter.model_validate({"name": {"any_": [self._work_pool_name]}}),
            ):
                if deployment.entrypoint == HOUSEKEEPING and deployment.id not in self._housekeeping:
                    await self.client.create_flow_run_from_deployment(deployment.id, name="housekeeping")
                    self._housekeeping[deployment.id] = str(deployment.parameters.get("config"))

    async def get_and_submit_flow_runs(self) -> list[FlowRun]:
        """The regular poll. It also starts housekeeping as soon as a worker is gone."""
        self._resting.clear()
        for deployment, config in list(self._housekeeping.items()):
            if await anyio.to_thread.run_sync(resolve_name(sharing.HAS_LOST_A_WORKER), config):
                with suppress(ObjectNotFound):
                    await self.client.create_flow_run_from_deployment(deployment, name="housekeeping")
        async with self._polling:
            return await super().get_and_submit_flow_runs()

    def _release_limit_slot(self, flow_run_id: UUID) -> None:
        """A slot that falls free is filled at once, and not at the next poll."""
        super()._release_limit_slot(flow_run_id)
        if (
            self.is_setup
            and self._runs_task_group
            and not (self.beside_loop or self._polling.statistics().tasks_waiting)
        ):
            self._runs_task_group.start_soon(self._refill)

    async def _refill(self) -> None:
        with suppress(Exception):  # the regular poll meets the same failure, and reports it
            async with self._polling:
                await super().get_and_submit_flow_runs()

    async def _get_scheduled_flow_runs(self) -> list[WorkerFlowRunResponse]:
        if self.beside_loop:
            return [it for it in await super()._get_scheduled_flow_runs() if not is_fresh(it.flow_run)]
        slots = int(self._limiter.available_tokens) if self._limiter else None
        found = await super()._get_scheduled_flow_runs() if slots != 0 else []
        offers = [_offer(it) for it in found if it.flow_run.deployment_id not in self._resting]
        chosen = sharing.choose(offers, self._served, resolve_name(sharing.STANDING), clock.now())
        taken = await anyio.to_thread.run_sync(lambda: [offer.run for offer in islice(chosen, slots)])
        # Until it has committed, so that a run which gets nowhere is not repeated at full speed.
        self._resting.update(it.flow_run.deployment_id for it in taken)
        return taken

    async def run(
        self, flow_run: FlowRun, configuration: BaseJobConfiguration, task_status: TaskStatus[int] | None = None
    ) -> BaseWorkerResult:
        assert flow_run.deployment_id  # only a deployment puts runs in a work queue
        deployment = await self.client.read_deployment(flow_run.deployment_id)
        flow: Flow[..., Any] = await anyio.to_thread.run_sync(
            load_flow_from_entrypoint, deployment.entrypoint or "", False
        )
        if task_status:
            task_status.started(os.getpid())
        with suppress(Abort, ObjectNotFound):  # the run was cancelled or deleted while it waited for its time
            running = partial(run_flow, flow, flow_run, return_type="state")
            state: Any = await anyio.to_thread.run_sync(running, abandon_on_cancel=True, limiter=self._threads)
            if deployment.entrypoint == TICK and state.name == "Committed":
                self._resting.discard(deployment.id)
                self._served.add((flow_run.parameters["config"], flow_run.parameters["subject"]))
        return BaseWorkerResult(identifier=str(os.getpid()), status_code=0)


def _offer(found: WorkerFlowRunResponse) -> Offer[WorkerFlowRunResponse]:
    run = found.flow_run
    config, subject = run.parameters.get("config"), run.parameters.get("subject")
    ours = TAG in run.tags and isinstance(config, str) and isinstance(subject, str)
    return Offer(found, time_of(run), str(config), subject if ours else None)
