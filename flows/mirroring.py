"""Keeping the mirrors of a project's subjects in step with their stores."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound

from cogg.flows import ahead
from cogg.flows.assembly import Assembly
from cogg.flows.deploying import genesis
from cogg.kernel import clock
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError
from cogg.schedules import mirror
from cogg.schedules.deployments import TICK
from cogg.schedules.mirror import Mirror
from cogg.schedules.register import registered
from cogg.schedules.slots import Slot, slots

log = logging.getLogger(__name__)


def find(client: SyncPrefectClient, assembly: Assembly, subject: str) -> Mirror | None:
    """The subject's mirror, if its store is the one that is deployed under its name."""
    try:
        name = assembly.project.config.runtime.prefect.prefix + subject
        return _of(client, assembly.core(subject), client.read_deployment_by_name(f"tick/{name}"))
    except ObjectNotFound:
        return None


def find_all(client: SyncPrefectClient, assembly: Assembly) -> dict[str, Mirror]:
    config, found = assembly.project.config, {}
    deployed = {it.name: it for it in registered(client) if it.entrypoint == TICK}
    for subject in config.subjects:
        deployment = deployed.get(config.runtime.prefect.prefix + subject)
        with apart(subject):
            if deployment and (its := _of(client, assembly.core(subject), deployment)):
                found[subject] = its
    return found


def wanted(core: Core, *, served: bool = False) -> tuple[Slot, ...]:
    """`served` says that this process starts whatever is due at once, so that it needs no run to do it."""
    due = ahead.next_due(core, checks=not served)
    return slots(core, None if served and due is not None and due <= clock.now() else due)


def sync(its: Mirror, *, served: bool = False, doubting: bool = False) -> tuple[Slot, ...]:
    """Heed cancellations, make the Scheduled runs match the store, and return what they now stand for.

    `doubting` does not count on a run that a worker has taken, since that worker may be dead and a double is harmless.
    """
    with its.core.locked("mirror"):
        coming = [run for run in its.heed() if not (doubting and run.state_type is StateType.PENDING)]
        its.align(coming, now := wanted(its.core, served=served))
    return now


def repair(client: SyncPrefectClient, assembly: Assembly, *, served: bool = False) -> dict[str, Mirror]:
    """Put every mirror in order, whatever was killed, lost or deleted."""
    mirrors, unfinished = find_all(client, assembly), mirror.unfinished_runs(client)
    for subject, its in mirrors.items():
        with apart(subject):
            its.bury(unfinished)
            sync(its, served=served, doubting=True)
    return mirrors


@contextmanager
def apart(subject: str) -> Iterator[None]:
    """One subject's broken store does not hold up the others."""
    try:
        yield
    except CoggError as error:
        log.warning("%s: %s (%s). See `cogg status`.", subject, error.failure_class, error.code)


def _of(client: SyncPrefectClient, core: Core, deployment: DeploymentResponse) -> Mirror | None:
    if core.born and deployment.parameters.get("genesis") == (ours := genesis(core)):
        return Mirror(client, core, deployment, ours)
    return None
