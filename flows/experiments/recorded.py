"""An experiment as a Prefect flow run, with a task for each trial. It goes on whatever becomes of the server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from prefect import Flow, State
from prefect.states import Completed, Running

from cogg.flows.experiments.plan import Name
from cogg.flows.step import Step
from cogg.flows.tasks import inside, state_of
from cogg.schedules.address import Address
from cogg.schedules.deployments import TAG
from cogg.schedules.link import Link


def _experiment(name: str) -> None:
    """`cogg experiment` runs it."""


_FLOW = Flow(_experiment, name="experiment", persist_result=False)


@contextmanager
def flow_run(address: Address, name: Name, *, alone: bool) -> Iterator[Step]:
    """`alone` says that nothing else in this process uses Prefect."""
    run = None
    state: State[Any] = Completed()
    with closing(Link(address)) as link:
        if alone:
            link.give_up_on_events_quickly()
        with link.trying():
            run = link.client.create_flow_run(_FLOW, name.value, {"name": name.value}, tags=[TAG], state=Running())
        try:
            with inside(link, _FLOW, run) as step:
                yield step
        except BaseException as error:
            state = state_of(error)
            raise
        finally:
            with link.trying():
                if run:
                    link.client.set_flow_run_state(run.id, state, force=True)
