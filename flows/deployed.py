"""The flows that deployments name. Each returns its state and never raises, since Prefect stores what a flow raises."""

import sys
from contextlib import suppress
from typing import Any

from prefect import State, flow, get_client
from prefect.context import FlowRunContext
from prefect.settings import get_current_settings
from prefect.states import Completed

import cogg.flows.tick as graph
from cogg.flows import ahead, deploying, mirroring
from cogg.flows.assembly import Assembly, Seat
from cogg.flows.config.load import load
from cogg.flows.dispatch import dispatch
from cogg.flows.resident import assembly_of
from cogg.flows.tasks import NO_STORAGE, Tasks, name_of, state_of
from cogg.kernel import clock, operations
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.present import OccasionKind
from cogg.schedules import register
from cogg.schedules.link import FAILURES

SHORT_GAP = 2 * clock.SECOND  # by which a run may be early and still wait for its time
_BY_HAND = "An operator woke the subject from Prefect."


@flow(name="tick", persist_result=False, result_storage=NO_STORAGE, log_prints=False, retries=0)
def tick(config: str, subject: str, genesis: str, wake: str | None = None) -> State[Any]:
    """Run the one tick that is due.

    Args:
        config: The path of cogg.yaml.
        subject: The subject's name.
        genesis: The id of its first record. A store with another, or no store, is refused.
        wake: Set by cogg. Leave it empty to wake the subject as its operator.
    """
    context = FlowRunContext.get()
    assert context and context.flow_run
    client, run = context.client, context.flow_run
    try:
        seat = _seat(assembly := assembly_of(config), subject, genesis)
        if not wake and not run.auto_scheduled:
            operations.submit(seat.core, OccasionKind.OPERATOR_WAKE, _BY_HAND, key=f"prefect:{run.id}")
        its = None
        with suppress(*FAILURES):
            if its := mirroring.find(client, assembly, subject):  # type: ignore[arg-type]
                its.heed()
        _wait_out_gap(seat)
        result = graph.tick(seat, Tasks())
        with suppress(*FAILURES):
            client.set_flow_run_name(run.id, name_of(result))
            if its:
                mirroring.sync(its)
    except Exception as error:
        return state_of(error)
    return state_of(result)


@flow(name="housekeeping", flow_run_name="housekeeping", persist_result=False, log_prints=False)
def housekeeping(config: str) -> State[Any]:
    """Repair the mirror of wakes, and drain the outboxes.

    Args:
        config: The path of cogg.yaml.
    """
    context = FlowRunContext.get()
    assert context
    try:
        assembly = assembly_of(config)
        for subject in mirroring.repair(context.client, assembly):  # type: ignore[arg-type]
            with mirroring.apart(subject):
                dispatch(assembly.seat(subject))
    except Exception as error:
        return state_of(error)
    return Completed()


def locate(config: str, subject: str | None = None) -> dict[str, str | None]:
    """The build step of prefect.yaml: find cogg.yaml's full path and the subject's genesis."""
    assembly = Assembly(load(config))
    try:
        genesis = deploying.genesis(assembly.core(subject)) if subject else None
        return {"config": str(assembly.project.path), "genesis": genesis}
    finally:
        assembly.close()


def _seat(assembly: Assembly, subject: str, genesis: str) -> Seat:
    core = assembly.core(subject)
    if not core.born:
        raise CoggError(
            FailureClass.ADMISSION_REJECTED, "STORE_MISSING", f"There is no store at {core.database.where}."
        )
    if deploying.genesis(core) != genesis:
        raise CoggError(
            FailureClass.ADMISSION_REJECTED, "STORE_DIFFERS", f"{core.database.where} holds another subject."
        )
    return assembly.seat(subject)


def _wait_out_gap(seat: Seat) -> None:
    due = ahead.next_due(seat.core, checks=True) or 0
    while 0 < (gap := due - clock.now()) <= SHORT_GAP and not seat.stopping.wait(gap / clock.SECOND):
        pass


def _make_pool_for_prefect_deploy() -> None:
    """`prefect deploy` refuses a missing pool, and loading this module is all of cogg that it runs before that."""
    if "deploy" in sys.argv[1:4] and "prefect.cli" in sys.modules and get_current_settings().api.url:
        with suppress(CoggError, *FAILURES), get_client(sync_client=True) as client:
            register.make_pool(client, load().config.runtime.prefect.work_pool)


_make_pool_for_prefect_deploy()
