"""The steps of a tick as Prefect tasks. Prefect is handed names, failure classes and codes, and never a value."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar
from uuid import UUID, uuid4

from prefect import Flow, State, Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import FlowRun, RunInput, TaskRunResult
from prefect.context import FlowRunContext
from prefect.filesystems import LocalFileSystem
from prefect.results import ResultStore
from prefect.states import Completed, Failed
from prefect.task_engine import run_task_sync

from cogg.flows.step import Label, Step, call
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.tick.present import Ask, Draft
from cogg.kernel.tick.results import TickResult, TickStatus
from cogg.schedules.link import Link

P = ParamSpec("P")
T = TypeVar("T")

# No result is stored. With no place named for them, each task would ask the server for one.
NO_STORAGE = Path(os.devnull)
_NO_RESULTS = ResultStore(result_storage=LocalFileSystem(basepath=str(NO_STORAGE)))

log = logging.getLogger(__name__)


class Tasks:
    """A `Step` for one tick. Each task has an edge from the one before it, whose result or failure it takes up."""

    def __init__(self, after: tuple[UUID, ...] = ()) -> None:
        self._last = after
        self._branches: list[Tasks] = []

    def branch(self) -> "Tasks":
        """Steps that run beside those of other branches. The next step here has an edge from the end of each."""
        self._branches.append(branch := Tasks(self._last))
        return branch

    def __call__(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        asks = (it.ask if isinstance(it, Draft) else it for it in args)
        substrate = next((f" {ask.substrate.profile.name}" for ask in asks if isinstance(ask, Ask)), "")
        label = "".join(f" {it}" for it in args if isinstance(it, Label))
        work = _Work(partial(function, *args, **kwargs), function.__name__ + substrate + label)
        before = [last for branch in self._branches for last in branch._last] or self._last
        self._last, self._branches = (run := uuid4(),), []
        edges: set[RunInput] = {TaskRunResult(id=it) for it in before}
        try:
            task = _task(function.__name__)
            run_task_sync(task, run, parameters={"work": work}, dependencies={"work": edges})
        except Exception as error:
            log.warning("Prefect could not record the step `%s` (%s).", work.name, type(error).__name__)
        return work.run().result()


@contextmanager
def inside(link: Link, flow: Flow[..., Any], run: FlowRun | None) -> Iterator[Step]:
    """Steps that are tasks of a run that the caller has opened. Without a run, they are plain calls."""
    if run is None:
        yield call
        return
    with (
        link.serving_tasks(),
        FlowRunContext(
            flow=flow, flow_run=run, client=link.client, task_runner=flow.task_runner, result_store=_NO_RESULTS
        ),
    ):
        yield Tasks()


class _Work(Generic[T]):
    """A step that runs once, however often it is asked to. As a plain object it is opaque to Prefect."""

    def __init__(self, step: Callable[[], T], name: str) -> None:
        self.name = name
        self._step = step
        self._outcome: Future[T] = Future()

    def run(self) -> Future[T]:
        if not self._outcome.done():
            try:
                self._outcome.set_result(self._step())
            except BaseException as error:
                self._outcome.set_exception(error)
        return self._outcome


@cache
def _task(name: str) -> Task[[_Work[Any]], State[Any] | None]:
    def step(work: _Work[Any]) -> State[Any] | None:
        error = work.run().exception()
        return None if error is None else state_of(error)

    task = Task(
        step,
        name,
        task_run_name="{work.name}",
        retries=0,
        persist_result=False,
        cache_policy=NO_CACHE,
        log_prints=False,
    )
    task.task_key = f"cogg.{name}"  # by default it is made from the function, which all the steps share
    return task


def state_of(outcome: TickResult | BaseException) -> State[Any]:
    """A failure's class is the state's name, and its code is the message."""
    if isinstance(outcome, CoggError):
        return Failed(name=outcome.failure_class.value, message=outcome.code)
    if isinstance(outcome, BaseException):
        kind = FailureClass.INTERNAL_ERROR if isinstance(outcome, Exception) else FailureClass.CANCELLED
        return Failed(name=kind.value, message=type(outcome).__name__)
    if outcome.error and outcome.status is not TickStatus.WAITING:
        return Failed(name=outcome.error.failure_class.value, message=outcome.error.code)
    return Completed(name=outcome.status.value.capitalize(), message=outcome.kind and outcome.kind.value)


def name_of(result: TickResult) -> str:
    """As in `physalia tick 12: external_message via local_primary`."""
    tick = f" tick {result.tick}" if result.status is TickStatus.COMMITTED else ""
    return f"{result.subject}{tick}: {result.occasion_kind or 'nothing due'}" + (
        f" via {result.substrate}" if result.substrate else ""
    )
