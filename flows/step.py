"""How a flow runs its steps: as plain calls here, or as Prefect tasks in `cogg.flows.tasks`."""

from collections.abc import Callable
from typing import ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Label(str):
    """An argument that goes into the name of its step's task. It must hold no one's text."""


class Step(Protocol):
    def __call__(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T: ...

    def branch(self) -> "Step":
        """Steps for another thread, which run beside those of other branches."""


class _Call:
    def __call__(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return function(*args, **kwargs)

    def branch(self) -> Step:
        return self


call: Step = _Call()
