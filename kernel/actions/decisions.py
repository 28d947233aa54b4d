"""What a person decides of an action or an occasion. A decision on an action is signed, and names the exact call."""

import enum

from cogg.kernel import inbox, notices
from cogg.kernel.actions import intents, journal
from cogg.kernel.chain.records import Decision, Entry, EventType, Ruling
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, FailureClass, StoreError
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Action, Inbox, InboxState


class Cancellation(enum.StrEnum):
    ACCEPTED = "accepted"
    ALREADY_COMPLETED = "already_completed"
    NOT_CANCELLABLE = "not_cancellable"  # its tool has the call, or may have
    AUTHORITY_DENIED = "authority_denied"  # this process does not have the subject's key
    UNKNOWN_EXECUTION = "unknown_execution"


def decide(core: Core, named: str, ruling: Ruling, *, text: str = "", awaited: bool = False) -> int:
    """Approve, deny or settle an action, and return the occasion that began it. The same ruling again does nothing."""
    if not core.born:
        raise journal.unknown(named)
    with core.write() as tx:
        row = journal.need(tx, named)
        if awaited:
            inbox.start_awaiting(tx, row.root)
        if ruling is Ruling.APPROVED:
            _approve(core, tx, row)
        elif ruling is Ruling.DENIED:
            _deny(core, tx, row, text)
        else:
            _settle(core, tx, row, ruling, text)
        return row.root


def cancel(core: Core, named: str) -> Cancellation:
    """Stop an action or an occasion, and the rounds that would follow. A running attempt notices, and stops."""
    if not core.born:
        return Cancellation.UNKNOWN_EXECUTION
    with core.write() as tx:
        action, row = journal.find(tx, named), inbox.get(tx, named)
        if not (action or row):
            return Cancellation.UNKNOWN_EXECUTION
        try:
            core.signing_key(tx)
        except StoreError:
            return Cancellation.AUTHORITY_DENIED
        if row:
            row, action = journal.follow(tx, row.id)
        return _cancel_action(core, tx, action) if action else _cancel_occasion(tx, row)


def _cancel_occasion(tx: Tx, row: Inbox | None) -> Cancellation:
    assert row
    if row.open:
        inbox.drop(tx, row.id)
    return Cancellation.ALREADY_COMPLETED if row.state == InboxState.DONE else Cancellation.ACCEPTED


def _cancel_action(core: Core, tx: Tx, row: Action) -> Cancellation:
    if row.state in journal.UNSENT:
        journal.close(tx, row, ActionState.CANCELLED)
        news = f"{intents.described(tx, row)} was cancelled, and was not made."
        _sign(core, tx, row, Ruling.CANCELLED, notices.tell(tx, Entry(), EventType.ACTION_CANCELLED, news))
    elif row.state != ActionState.CANCELLED:
        return Cancellation.NOT_CANCELLABLE if row.open else Cancellation.ALREADY_COMPLETED
    return Cancellation.ACCEPTED


def _approve(core: Core, tx: Tx, row: Action) -> None:
    if row.state == ActionState.AWAITING_APPROVAL and tx.now < row.expires_at:
        _sign(core, tx, row, Ruling.APPROVED)
        tx.update(Action, row.id, state=ActionState.READY, approval=tx.state.seq)
    elif row.approval is None or row.state in (ActionState.DENIED, ActionState.CANCELLED, ActionState.EXPIRED):
        raise _too_late(row, "approved")


def _deny(core: Core, tx: Tx, row: Action, reason: str) -> None:
    if row.state in journal.UNSENT:
        journal.end(tx, row, ActionState.DENIED, f"was denied by a person, and was not made. {reason}".strip())
        _sign(core, tx, row, Ruling.DENIED)
    elif row.state != ActionState.DENIED:
        raise _too_late(row, "denied")


def _settle(core: Core, tx: Tx, row: Action, ruling: Ruling, text: str) -> None:
    if row.state == ActionState.OUTCOME_UNKNOWN:
        if row.result and tx.need(Inbox, row.result).open:
            inbox.drop(tx, row.result)  # the subject has not yet heard that it was unknown
        journal.end(tx, row, ActionState(ruling), f"{ruling}, as a person has found.", code="SETTLED", text=text)
        _sign(core, tx, row, ruling)
    elif row.state != ruling:
        raise _too_late(row, "settled")


def _sign(core: Core, tx: Tx, row: Action, ruling: Ruling, entry: Entry | None = None) -> None:
    entry = entry or Entry()
    entry.decision = Decision(action=row.id, tool=row.tool, args=row.args, ruling=ruling)
    core.append(tx, entry)


def _too_late(row: Action, verb: str) -> CoggError:
    waited = row.state == ActionState.AWAITING_APPROVAL and verb == "approved"
    state = ActionState.EXPIRED if waited else row.state.replace("_", " ")
    message = f"Action {journal.name(row.id)} cannot be {verb}: its state is {state}."
    return CoggError(FailureClass.CONFLICT, "ALREADY_DECIDED", message)
