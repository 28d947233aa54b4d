"""Putting a project's deployments on a Prefect server, as `prefect deploy --all` would."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate
from prefect.client.schemas.filters import DeploymentFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import IntervalSchedule
from prefect.exceptions import ObjectAlreadyExists
from prefect.flows import load_flow_from_entrypoint

from cogg.schedules.deployments import TAG, Deployment
from cogg.schedules.worker import ResidentWorker

_PAGE = 200


def register(
    client: SyncPrefectClient, deployments: Sequence[Deployment], config: str, geneses: Mapping[str, str]
) -> None:
    """Create or update the deployments, and delete those of this config that it no longer has."""
    make_pool(client, deployments[0].work_pool)
    found = {(it.entrypoint, it.name): it for it in registered(client) if it.parameters.get("config") == config}

    @cache
    def flow_of(entrypoint: str) -> tuple[Flow[..., Any], UUID]:
        flow: Flow[..., Any] = load_flow_from_entrypoint(entrypoint)
        return flow, client.create_flow(flow)

    for deployment in deployments:
        there = found.pop((deployment.entrypoint, deployment.name), None)
        if deployment.subject and deployment.subject not in geneses:
            continue
        parameters = deployment.parameters(config, geneses.get(deployment.subject or ""))
        if there and there.parameters == parameters and there.work_pool_name == deployment.work_pool:
            continue
        flow, flow_id = flow_of(deployment.entrypoint)
        intervals = [IntervalSchedule(interval=timedelta(seconds=deployment.interval))] if deployment.interval else []
        client.create_deployment(
            flow_id,
            deployment.name,
            entrypoint=deployment.entrypoint,
            description=deployment.description,
            tags=[TAG],
            work_pool_name=deployment.work_pool,
            work_queue_name=deployment.name,
            pull_steps=[],
            parameters=parameters,
            parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
            schedules=[DeploymentScheduleCreate(schedule=interval) for interval in intervals],
        )
    for gone in found.values():
        client.delete_deployment(gone.id)


def make_pool(client: SyncPrefectClient, name: str) -> None:
    template = ResidentWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(WorkPoolCreate(name=name, type=ResidentWorker.type, base_job_template=template))


def registered(client: SyncPrefectClient) -> list[DeploymentResponse]:
    found: list[DeploymentResponse] = []
    ours = DeploymentFilter.model_validate({"tags": {"all_": [TAG]}})
    while True:
        found += (page := client.read_deployments(deployment_filter=ours, limit=_PAGE, offset=len(found)))
        if len(page) < _PAGE:
            return found
