"""Following a subject as it lives. Each `poll` gives the events since the one before, and never waits."""

from cogg.kernel.core import Core
from cogg.kernel.views import executions, status, stream
from cogg.kernel.views.executions import Execution
from cogg.kernel.views.status import Lifecycle
from cogg.kernel.views.stream import Mark, RuntimeEvent, StreamClass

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
        self._mark = mark
        self._told = {
            "tick": now.tick,
            "lifecycle": now.lifecycle,
            "pending": mark.pending,
            "approvals": mark.approvals,
        }
        if self._told == before:
            return []
        # It carries the place, so that a client that has had no other event can still resume without a gap.
        return [stream.passing(self._core, "StatusChanged", self._told, seq=max(0, self._after))]


class ExecutionFeed:
    """Each event holds the whole execution, so a client resumes by asking again. The last is its `final_result`."""

    def __init__(self, core: Core, occasion: str) -> None:
        self.over = False
        self._core = core
        self._occasion = executions.execution(core, occasion).occasion
        self._told: object = None

    def poll(self) -> list[RuntimeEvent]:
        now = executions.execution(self._core, self._occasion)
        before, self._told = self._told, (now.state, now.nodes)
        self.over = now.state.ended
        if self._told == before:
            return []
        ids = {"correlation_id": now.correlation_id, "causation_id": now.execution_id, "subject_ref": now.execution_id}
        return [stream.passing(self._core, f"Execution{now.state.title()}", now, **ids, **{"class": _class_of(now)})]


def _class_of(execution: Execution) -> StreamClass:
    if execution.state.ended:
        return StreamClass.FINAL_RESULT
    return StreamClass.PROPOSAL if execution.authority_requirement else StreamClass.PROGRESS
