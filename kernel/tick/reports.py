"""Building the result of a tick from what is stored."""

from datetime import datetime

from cogg.kernel import clock, inbox
from cogg.kernel.actions import journal
from cogg.kernel.chain import log
from cogg.kernel.chain.records import Commit
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.perception import admitting
from cogg.kernel.seam.proposal import Transition
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx, damaged
from cogg.kernel.store.tables import Action, Inbox, InboxState
from cogg.kernel.tick import receipts
from cogg.kernel.tick.agenda import Agenda, waits_for
from cogg.kernel.tick.health import NEVER
from cogg.kernel.tick.results import TickResult, TickStatus

_STATUSES = {
    FailureClass.BUDGET_EXCEEDED: TickStatus.BUDGET_EXHAUSTED,
    FailureClass.CONFLICT: TickStatus.CONFLICT,
    FailureClass.CANCELLED: TickStatus.CANCELLED,
}


def result(core: Core, tx: Tx, status: TickStatus, row: Inbox | None = None, **fields: object) -> TickResult:
    return TickResult.model_validate(
        {
            "status": status,
            "subject": core.name,
            "tick": tx.state.tick,
            "head": tx.state.head,
            "occasion": str(row.id) if row else None,
            "occasion_kind": row.kind if row else None,
            "began": str(row.root) if row and row.root else None,
            "next_wake_at": next_wake(core, tx),
        }
        | fields
    )


def next_wake(core: Core, tx: Tx) -> datetime | None:
    at = Agenda(tx, core.settings).next_at()
    return clock.stamp_if_any(at, core.settings.zone)


def committed(core: Core, tx: Tx, row: Inbox, head: str, commit: Commit) -> TickResult:
    speech = payloads.read(tx, commit.text) if commit.transition is Transition.SPEECH else None
    fields: dict[str, object] = {"tick": commit.tick, "head": head, "kind": commit.transition, "speech": speech}
    fields["unprompted"] = speech is not None and not commit.awaited
    if commit.action:
        fields["action"] = journal.status(tx, tx.need(Action, commit.action.id), core.settings.zone)
    if row.files or row.root:
        fields["unperceived"] = admitting.problems(tx, row.root or row.id)
    by = {"substrate": commit.bindings[-1].substrate, "usage": commit.bindings[-1].usage} if commit.present else {}
    return result(core, tx, TickStatus.COMMITTED, row, **fields, **by)


def failed(core: Core, tx: Tx, row: Inbox | None, error: CoggError) -> TickResult:
    agenda, until = Agenda(tx, core.settings), NEVER
    if row and row.state == InboxState.PENDING:
        wait = agenda.obstacle(row)
        until = wait.until if wait else tx.now
    status = _STATUSES.get(error.failure_class, TickStatus.FAILED)
    return result(core, tx, status, row, error=agenda.envelope(error, until))


def waiting(core: Core, tx: Tx, row: Inbox | None = None) -> TickResult:
    """Nothing can run. Given an occasion, say what holds that one back."""
    agenda = Agenda(tx, core.settings)
    wait = (agenda.obstacle(row) if row and not tx.state.hold else None) or agenda.explain()
    if wait.error is None:
        status = TickStatus.SUSPENDED if tx.state.hold else TickStatus.WAITING
        return result(core, tx, status, row, waiting_for=wait.reason)
    status = _STATUSES.get(wait.error.failure_class, TickStatus.FAILED if row else TickStatus.WAITING)
    error = agenda.envelope(wait.error, wait.until)
    return result(core, tx, status, wait.occasion, waiting_for=wait.reason, error=error)


def stopped_at(core: Core, tx: Tx, row: Inbox, action: Action) -> TickResult:
    """The rounds of an occasion have come to an action that has no result."""
    shown = {"kind": Transition.TOOL_ACTION, "action": journal.status(tx, action, core.settings.zone)}
    if action.state == ActionState.CANCELLED:
        error = CoggError(FailureClass.CANCELLED, "CANCELLED", f"Action {journal.name(action.id)} was cancelled.")
        return result(core, tx, TickStatus.CANCELLED, row, error=error.envelope, **shown)
    if action.state == ActionState.AWAITING_APPROVAL:
        message = "A person must approve the action."
        error = CoggError(FailureClass.AUTHORITY_REQUIRED, "APPROVAL_NEEDED", message, action=waits_for(action))
        return result(core, tx, TickStatus.WAITING, row, waiting_for=error.action, error=error.envelope, **shown)
    if tx.state.hold:
        return waiting(core, tx, row).model_copy(update=shown)
    return result(core, tx, TickStatus.WAITING, row, waiting_for=waits_for(action), **shown)


def outcome(core: Core, tx: Tx, occasion: int) -> TickResult | None:
    """What has become of an occasion and its tool rounds. None while a tick has yet to take up the last of them."""
    row, action = journal.follow(tx, occasion)
    if action:
        return stopped_at(core, tx, row, action)
    return None if row.state == InboxState.PENDING else settled(core, tx, row)


def expired() -> CoggError:
    return CoggError(FailureClass.DEADLINE_EXCEEDED, inbox.EXPIRED, "The deadline passed before it was answered.")


def settled(core: Core, tx: Tx, row: Inbox) -> TickResult:
    """What became of an occasion that is no longer pending."""
    if row.tick is not None:
        signed = next(log.commits(tx, row.tick, row.tick), None)
        if not (signed and signed.entry.commit):
            raise damaged(f"commit {row.tick} is missing")
        return committed(core, tx, row, signed.id, signed.entry.commit)
    if row.state == InboxState.HELD and (found := receipts.latest(tx, row.id)):
        return result(core, tx, TickStatus.ABSTAINED, row, receipt=found[0], abstention=found[1])
    if row.state == InboxState.DROPPED and row.code == inbox.EXPIRED:
        return failed(core, tx, row, expired())
    if row.state == InboxState.DROPPED:
        return failed(core, tx, row, CoggError(FailureClass.CANCELLED, "DROPPED", "The occasion was dropped."))
    message, action = f"Occasion {row.id} was set aside.", f"`cogg inbox retry {row.id}` tries it again."
    return failed(core, tx, row, CoggError(FailureClass(row.failure or ""), row.code or "", message, action=action))
