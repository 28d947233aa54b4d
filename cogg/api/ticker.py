"""Where the ticks that a caller asks for are run."""

from cogg.flows.assembly import Assembly
from cogg.flows.tick import tick
from cogg.kernel.seam.evidence import Evidence
from cogg.kernel.tick.results import TickResult


class Ticker:
    def __init__(self, assembly: Assembly) -> None:
        self._assembly = assembly

    def tick(self, subject: str, *, evidence: Evidence | None = None, until: int | None = None) -> TickResult:
        return tick(self._assembly.seat(subject), evidence=evidence, until=until)

    def changed(self, subject: str) -> None:
        """The caller has changed what is due, without a tick."""

    def close(self) -> None:
        """Let go of any connection."""
