"""The part of a subject that decides on its actions, and keeps its self-state."""

from collections.abc import Sequence
from typing import Any

from cogg.api.arguments import checked, whole_number
from cogg.api.part import Part
from cogg.kernel import inbox, operations, selfhood
from cogg.kernel.actions import decisions, journal
from cogg.kernel.actions.decisions import Cancellation
from cogg.kernel.actions.grants import Grant, grant_of
from cogg.kernel.actions.journal import ActionStatus
from cogg.kernel.chain.records import Ruling
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.proposal import Commitment, SelfUpdate
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.selfhood import SelfState
from cogg.kernel.tick import reports
from cogg.kernel.tick.results import TickResult
from cogg.kernel.values import Frozen


class GrantedTool(Frozen):
    name: str
    grant: Grant
    description: str
    parameters: dict[str, Any]  # a JSON Schema


class Acting(Part):
    def tools(self) -> tuple[GrantedTool, ...]:
        """The tools that it is granted. This starts their servers."""
        grants = self._core.settings.tools
        return tuple(
            GrantedTool(
                name=it.name, grant=grant_of(grants, it.name), description=it.description, parameters=dict(it.schema)
            )
            for it in self._core.kit.catalogue().tools
        )

    def unreachable_tools(self) -> dict[str, str]:
        """The entries of cogg.yaml that `tools` leaves out because they cannot be used, each with why."""
        return {name: error.message for name, error in self._core.kit.catalogue().unavailable.items()}

    def approvals(self) -> tuple[ActionStatus, ...]:
        """The actions that wait for approval, oldest first."""
        return self._open_actions(ActionState.AWAITING_APPROVAL)

    def unknown_outcomes(self) -> tuple[ActionStatus, ...]:
        """The actions that wait for `settle`."""
        return self._open_actions(ActionState.OUTCOME_UNKNOWN)

    def actions(self, limit: int = 20, *, before: str | None = None) -> tuple[ActionStatus, ...]:
        """The newest actions, newest first; or those just before one."""
        whole_number("limit", limit)
        if not self._core.born:
            return ()
        with self._core.read() as tx:
            last = None if before is None else journal.need(tx, before).id
            rows = journal.newest(tx, limit=limit, before=last)
            return tuple(journal.status(tx, row, self._core.settings.zone) for row in rows)

    def approve(self, action: str, *, wait: bool = True) -> TickResult:
        """Approve the exact call, make it, and tick until the subject has answered. Approving again repeats nothing."""
        return self._decide(action, Ruling.APPROVED, "", wait)

    def deny(self, action: str, reason: str = "", *, wait: bool = True) -> TickResult:
        """Refuse the call. The subject is told, with the reason."""
        return self._decide(action, Ruling.DENIED, reason, wait)

    def settle(self, action: str, *, succeeded: bool, result: str = "", wait: bool = True) -> TickResult:
        """Record what became of an action whose outcome was unknown. The subject is told."""
        return self._decide(action, Ruling.SUCCEEDED if succeeded else Ruling.FAILED, result, wait)

    def cancel(self, id: str) -> Cancellation:
        """Stop an occasion or an action, and whatever would follow from it."""
        answer = decisions.cancel(self._core, id)
        if answer is Cancellation.ACCEPTED:
            self._changed()
        return answer

    def outcome(self, occasion: str) -> TickResult | None:
        """What has become of an occasion, through its tool rounds. None while it waits for a tick."""
        if self._core.born:
            with self._core.read() as tx:
                if row := inbox.get(tx, occasion):
                    return reports.outcome(self._core, tx, row.id)
        raise ConfigError("UNKNOWN_OCCASION", f"There is no occasion {occasion[:40]!r}.")

    def self_state(self) -> SelfState:
        """The profile and the open commitments, which every present shows."""
        if not self._core.born:
            return SelfState()
        with self._core.read() as tx:
            return selfhood.read(tx, self._core.settings.zone)

    def update_self(
        self, *, profile: str | None = None, commitments: Sequence[Commitment | dict[str, object]] = ()
    ) -> SelfState:
        """Change the self-state as its host."""
        update = checked(SelfUpdate, profile=profile, commitments=commitments)
        operations.write_note(self._core, *selfhood.as_notes(update))
        self._changed()
        return self.self_state()

    def grant_self_update(self, occasion: str, *, head: str | None = None) -> None:
        """Allow a self_update on this occasion. It lapses with the next commit. `head` must be the current one."""
        operations.grant_self_update(self._core, head, occasion)

    def _open_actions(self, state: ActionState) -> tuple[ActionStatus, ...]:
        if not self._core.born:
            return ()
        with self._core.read() as tx:
            rows = (row for row in journal.open_actions(tx) if row.state == state)
            live = (row for row in rows if state is ActionState.OUTCOME_UNKNOWN or row.expires_at > tx.now)
            return tuple(journal.status(tx, row, self._core.settings.zone) for row in live)

    def _decide(self, action: str, ruling: Ruling, text: str, wait: bool) -> TickResult:
        if text:
            inbox.check(text)
        root = decisions.decide(self._core, action, ruling, text=text, awaited=wait)
        if wait:
            return self._settle(root)
        self._changed()
        with self._core.read() as tx:
            return reports.outcome(self._core, tx, root) or reports.waiting(self._core, tx, journal.follow(tx, root)[0])
