"""What the parts of `Subject` share. Each part is one module of this package."""

from abc import ABC, abstractmethod

from cogg.flows.assembly import Assembly
from cogg.kernel.core import Core
from cogg.kernel.tick.results import TickResult


class Part(ABC):
    name: str
    _assembly: Assembly
    _core: Core

    @abstractmethod
    def _changed(self) -> None:
        """Tell whatever schedules the subject that what is due may have changed."""

    @abstractmethod
    def _settle(self, occasion: int) -> TickResult:
        """Tick until the occasion is settled, or cannot go on."""
