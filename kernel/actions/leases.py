"""Taking an action to send it, under a lease whose fence keeps out a worker that has lost it."""

from dataclasses import dataclass

from cogg.kernel import clock
from cogg.kernel.actions import intents, journal
from cogg.kernel.actions.grants import Grant
from cogg.kernel.chain import log
from cogg.kernel.chain.records import Entry, EventType, Intent, Ruling
from cogg.kernel.core import Core
from cogg.kernel.seam import proposal
from cogg.kernel.seam.tools import ActionState, ToolError, ToolResult
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx, damaged
from cogg.kernel.store.tables import Action

_GRACE = 30 * clock.SECOND  # by which a lease outlasts its call, so that the result can be stored


@dataclass(frozen=True, slots=True)
class Lease:
    action: int
    fence: int
    call: proposal.Action
    key: str
    epoch: int  # of erasure, when the intent was committed or last checked
    deadline: float  # on `clock.running()`
    resumed: bool  # an earlier holder may have sent it, so it is only looked up


def due(core: Core, root: int | None = None) -> list[int]:
    """A person who waits for the occasion `root` does not wait for the actions of others."""
    if not core.born:
        return []
    with core.read() as tx:
        return [row.id for row in journal.open_actions(tx) if root in (None, row.root) and is_due(tx, row)]


def take(core: Core, action: int) -> Lease | None:
    """Check the action's authority for the last time, and mark it as sent before it is. None: nothing is to be sent."""
    with core.write() as tx:
        row = tx.need(Action, action)
        resumed = row.state == ActionState.DISPATCHED
        if not is_due(tx, row) or not (resumed or _may_send(core, tx, row)):
            return None
        call = journal.call_of(tx, row)
        toolbox = core.kit.toolbox(call.tool)
        timeout = clock.span(toolbox.timeout) if toolbox else 0
        held = {"owner": tx.process, "fence": row.fence + 1, "lease_until": tx.now + timeout + _GRACE}
        epoch = row.epoch if resumed else tx.state.epoch
        tx.update(Action, row.id, state=ActionState.DISPATCHED, epoch=epoch, **held)
        deadline = clock.running() + timeout / clock.SECOND
        return Lease(row.id, row.fence + 1, call, journal.key(tx, row), epoch, deadline, resumed)


def give_up(core: Core, lease: Lease) -> None:
    """End the lease without an outcome, so that the action is taken over as after a crash."""
    with core.write() as tx:
        if _held(tx, lease):
            tx.update(Action, lease.action, lease_until=0)


def finish(core: Core, lease: Lease, outcome: ToolResult | ToolError) -> None:
    """Store how the call ended, unless another worker has taken the action over."""
    with core.write() as tx:
        if (row := _held(tx, lease)) is None:
            return
        # What comes back may quote what was forgotten while the call was out.
        withheld = " What it returned is withheld, as something was forgotten meanwhile." * (
            tx.state.epoch != lease.epoch
        )
        if isinstance(outcome, ToolResult):
            state = ActionState.FAILED if outcome.failed else ActionState.SUCCEEDED
            journal.end(tx, row, state, f"{state}.{withheld}", text="" if withheld else outcome.text)
            return
        why = withheld or f" {outcome.message[:1000]}"
        if not outcome.sent:
            journal.end(tx, row, ActionState.FAILED, f"was not sent.{why}", code=outcome.code)
            return
        journal.end(
            tx, row, ActionState.OUTCOME_UNKNOWN, f"may or may not have had its effect.{why}", code=outcome.code
        )
        news = f"{intents.described(tx, row)} may or may not have had its effect ({outcome.code}), and is not repeated."
        entry, settling = Entry(), f"`cogg actions settle {journal.name(row.id)}` records what you find."
        intents.notify(tx, entry, core.settings, EventType.OUTCOME_UNKNOWN, f"{news} {settling}")
        core.append(tx, entry)


def intent_of(tx: Tx, row: Action) -> Intent:
    """What the chain signed. Authority comes from there, so an edited journal row gains none."""
    commit = log.at_seq(tx, row.seq).entry.commit
    intent = commit and commit.action
    if not intent or not intent.matches(row):
        raise damaged(f"action {journal.name(row.id)} is not the one that was committed")
    return intent


def is_approved(tx: Tx, row: Action) -> bool:
    decision = None if row.approval is None else log.at_seq(tx, row.approval).entry.decision
    bound = decision and (decision.action, decision.tool, decision.args, decision.ruling)
    return bound == (row.id, row.tool, row.args, Ruling.APPROVED)


def _held(tx: Tx, lease: Lease) -> Action | None:
    row = tx.need(Action, lease.action)
    return row if row.fence == lease.fence and row.state == ActionState.DISPATCHED else None


def is_due(tx: Tx, row: Action) -> bool:
    at = journal.due_at(tx, row)
    return at is not None and at <= tx.now and not tx.state.hold


def _may_send(core: Core, tx: Tx, row: Action) -> bool:
    intent = intent_of(tx, row)
    grant = intents.grant(tx, core.settings, intent.authority, payloads.read(tx, row.tool))
    if row.expires_at <= tx.now:
        missing = "approved" if row.state == ActionState.AWAITING_APPROVAL else "dispatched"
        journal.end(tx, row, ActionState.EXPIRED, f"was not {missing} in time, so it was not made.")
    elif grant is Grant.DENY:
        journal.end(tx, row, ActionState.DENIED, "was not made, as its grant was withdrawn.", code="GRANT_WITHDRAWN")
    else:
        # An approval covers the doubts that the person was told of, and no newer ones.
        doubt = row.code != intents.SOURCES_IN_DOUBT and intents.in_doubt(tx, intent.sources)
        if not doubt and (is_approved(tx, row) or (grant is Grant.ALLOW and not intent.asks and row.code is None)):
            return True
        intents.ask(tx, entry := Entry(), core.settings, row, intents.SOURCES_IN_DOUBT if doubt else row.code)
        core.append(tx, entry)
    return False
