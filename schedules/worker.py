"""The resident worker: it runs flows in its own process, so that models and KV stay hot between runs."""

import os
from contextlib import suppress
from functools import partial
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

from cogg.schedules.deployments import HOUSEKEEPING, TAG
from cogg.schedules.mirror import is_fresh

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
        self._tidied: set[UUID] = set()
        await super().setup()

    async def sync_with_backend(self) -> None:
        """Also run each housekeeping deployment when it is first seen, to mend what a killed worker left."""
        await super().sync_with_backend()
        if not self.beside_loop:
            for deployment in await self.client.read_deployments(
                deployment_filter=DeploymentFilter.model_validate({"tags": {"all_": [TAG]}}),
                work_pool_filter=WorkPoolFilter.model_validate({"name": {"any_": [self._work_pool_name]}}),
            ):
                if deployment.entrypoint == HOUSEKEEPING and deployment.id not in self._tidied:
                    await self.client.create_flow_run_from_deployment(deployment.id, name="housekeeping")
                    self._tidied.add(deployment.id)

    async def _get_scheduled_flow_runs(self) -> list[WorkerFlowRunResponse]:
        found = await super()._get_scheduled_flow_runs()
        return [it for it in found if not (self.beside_loop and is_fresh(it.flow_run))]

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
            await anyio.to_thread.run_sync(running, abandon_on_cancel=True, limiter=self._threads)
        return BaseWorkerResult(identifier=str(os.getpid()), status_code=0)
