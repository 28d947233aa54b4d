"""The tick, written once. Under Prefect `step` runs each step as a task; otherwise it is a plain call.

occasion → perceive → ( present → attempt → validate → commit ) for each substrate asked → act → dispatch

A council asks its members side by side, and commits one of their answers (`cogg.flows.council`).
"""

from cogg.flows.acting import act, act_on
from cogg.flows.assembly import Seat
from cogg.flows.council.sitting import convene
from cogg.flows.dispatch import dispatch, while_waiting
from cogg.flows.forgetting import resume_forgetting
from cogg.flows.perceiving import observed
from cogg.flows.step import Step, call
from cogg.flows.watching import check_watches
from cogg.kernel.actions import leases
from cogg.kernel.failures import CoggError
from cogg.kernel.seam.evidence import Evidence
from cogg.kernel.store.locks import Phase, TickLock
from cogg.kernel.tick.attempt import attempt
from cogg.kernel.tick.commit import commit
from cogg.kernel.tick.occasion import Chosen, occasion
from cogg.kernel.tick.present import present
from cogg.kernel.tick.results import TickResult, TickStatus
from cogg.kernel.tick.route import Route
from cogg.kernel.tick.validate import validate


def tick(seat: Seat, step: Step = call, *, evidence: Evidence | None = None, until: int | None = None) -> TickResult:
    """Run the one tick that is due. `until` names an occasion whose answer a person is waiting for."""
    resume_forgetting(seat, person_waiting=until is not None)
    for action in leases.due(seat.core, until):
        step(act, seat, action)
    if until is None:
        check_watches(seat)
    with seat.core.tick_lock(while_waiting(seat)) as lock:
        chosen = step(occasion, seat.core, lock, evidence=evidence, until=until)
        if isinstance(chosen, Chosen) and chosen.occasion.files:
            chosen = observed(seat, step, chosen)
        result = _deliberate(seat, step, lock, chosen) if isinstance(chosen, Chosen) else chosen
    if seat.core.unchecked:
        check_watches(seat, only_new=True)
    if result.action and result.status is TickStatus.COMMITTED:
        result = step(act_on, seat, result)
    if seat.notify and not _is_plain_reply(result, until):
        step(dispatch, seat)
    return result


def _deliberate(seat: Seat, step: Step, lock: TickLock, chosen: Chosen) -> TickResult:
    core, route = seat.core, Route(seat.core, chosen, seat.route)
    if seat.council:
        return convene(seat, seat.council, step, lock, chosen, route)
    for ask in route:
        try:
            lock.enter(Phase.DELIBERATING)
            draft = step(present, core, chosen.occasion, ask, chosen.evidence)
            emission = step(attempt, core, draft, seat.stopping.is_set)
            verdict = step(validate, core, emission)
            lock.enter(Phase.COMMITTING)
            return step(commit, core, verdict)
        except CoggError as error:
            route.failed(error)
    return step(route.give_up)


def _is_plain_reply(result: TickResult, until: int | None) -> bool:
    """A person who was answered in one tick does not wait for the outbox as well."""
    return until is not None and result.follows_from(until) and not (result.action or result.began)
