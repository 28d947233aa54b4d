"""Following a subject as it lives. Each `poll` gives the events since the one before, and never waits."""

from cogg.kernel.core import Core
from cogg.kernel.views import status, stream
from cogg.kernel.views.status import Lifecycle
from cogg.kernel.views.stream import Mark, RuntimeEvent

_PASSING = (Lifecycle.ACTIVE, Lifecycle.DELIBERATING, Lifecycle.COMMITTING, Lifecycle.RECOVERING)


class SubjectFeed:
    """It starts after the record `after`, or from now. Its first event says how the subject stands."""

    over = False

    def __init__(self, core: Core, after: int | None = None) -> None:
        if after is not None:
            stream.check_place(core, after)
        self._core = core
        self._after = stream.mark(core).seq if after is None else after
        self._mark: Mark | None = None
        self._told: dict[str, object] = {}

    def poll(self) -> list[RuntimeEvent]:
        mark = stream.mark(self._core)
        if self._told and mark.seq > self._after:
            events = stream.since(self._core, self._after)
            self._after += len(events)
            return events
        if mark == self._mark and self._told["lifecycle"] not in _PASSING:
            return []
        now, before = status.status(self._core), self._told
        self._mark, self._told = mark, {"tick": now.tick, "lifecycle": now.lifecycle, "pending": mark.pending}
        if self._told == before:
            return []
        # It carries the place, so that a client that has had no other event can still resume without a gap.
        return [stream.passing(self._core, "StatusChanged", self._told, seq=max(0, self._after))]
