"""The part of a subject that other programs invoke and follow, under the rules of the Cognitive ABI."""

from collections.abc import Sequence
from typing import NamedTuple

from cogg.api import media, texts
from cogg.api.admission import Requirements
from cogg.api.arguments import whole_number
from cogg.api.feeds import ExecutionFeed, SubjectFeed
from cogg.api.part import Part
from cogg.kernel import operations
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.store.tables import Inbox
from cogg.kernel.tick.results import TickResult
from cogg.kernel.views import contexts, executions
from cogg.kernel.views.contexts import Generation
from cogg.kernel.views.executions import Execution, Lineage
from cogg.kernel.views.status import PendingOccasion


class Admitted(NamedTuple):
    occasion: str
    lineage: Lineage
    deadline: int | None
    constraints: tuple[str, ...]


class Invoking(Part):
    def invoke(
        self,
        kind: OccasionKind,
        text: str,
        requirements: Requirements,
        *,
        key: str | None = None,
        attach: Sequence[texts.Attached] = (),
        awaited: bool = False,
    ) -> Admitted:
        """Store an occasion, or reject it and store nothing. One that is `awaited` is then given to `wait_for`.

        A key that was used before gives that occasion, with the ids and the deadline that it was first sent with.
        """
        constraints, terms, core = requirements.admit(), requirements.terms(), self._core
        if kind is OccasionKind.EXTERNAL_MESSAGE:
            occasion = media.submit(core, text, attach, key=key, awaited=awaited, terms=terms)
        else:
            occasion = operations.submit(core, kind, text, key=key, awaited=awaited, terms=terms)
        with core.read() as tx:
            row = tx.need(Inbox, occasion)
            if row.open and tx.state.hold:
                constraints += (f"The subject is {tx.state.hold}, so nothing runs until it is resumed.",)
            admitted = Admitted(str(occasion), executions.lineage(core, tx, row), row.deadline, constraints)
        if not awaited:
            self._changed()
        return admitted

    def wait_for(self, admitted: Admitted) -> TickResult:
        """Tick until the occasion is settled, as `message` does."""
        return self._settle(int(admitted.occasion))

    def stop_waiting(self, admitted: Admitted) -> None:
        """Its caller has gone. The tick goes on, and its speech counts as unprompted unless the key is sent again."""
        operations.stop_awaiting(self._core, int(admitted.occasion))

    def execution(self, occasion: str) -> Execution:
        return executions.execution(self._core, occasion)

    def open_occasions(self, limit: int = 100, *, after: int = 0) -> list[PendingOccasion]:
        """The whole inbox in order of arrival, from the occasion after an id."""
        return executions.open_occasions(self._core, limit=whole_number("limit", limit), after=after)

    def contexts(self, limit: int = 20, *, before: int | None = None) -> list[Generation]:
        """The generations of the context, newest first; or those before a tick."""
        return contexts.generations(self._core, limit=whole_number("limit", limit), before=before)

    def follow(self, after: int | None = None) -> SubjectFeed:
        """The subject's events from now on, or after the one with this `seq`."""
        return SubjectFeed(self._core, after)

    def follow_execution(self, occasion: str) -> ExecutionFeed:
        return ExecutionFeed(self._core, occasion)
