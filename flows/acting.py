"""Dispatching the actions that are due. No lock is held while a tool runs, so the subject goes on meanwhile."""

from contextlib import nullcontext, suppress

from cogg.flows.assembly import Seat
from cogg.kernel import clock
from cogg.kernel.actions import journal, leases
from cogg.kernel.actions.leases import Lease
from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.tools import ActionState, Toolbox, ToolCall, ToolError, ToolResult
from cogg.kernel.store.tables import Action
from cogg.kernel.tick import reports
from cogg.kernel.tick.results import TickResult

_LOOK_UP_SECONDS = 20  # after a call that gave no result, and within its lease's grace


def act(seat: Seat, action: int) -> None:
    """Send one action, or look up one whose dispatcher was lost, and store the outcome."""
    lease = None if seat.stopping.is_set() else leases.take(seat.core, action)
    if lease is None:
        return
    toolbox, outcome = seat.core.kit.toolbox(lease.call.tool), None
    try:
        with seat.calls.making(seat.core.name, toolbox) if toolbox else nullcontext():
            outcome = _outcome(seat, toolbox, lease)
    finally:
        if outcome is None or (isinstance(outcome, ToolError) and outcome.sent and seat.stopping.is_set()):
            leases.give_up(seat.core, lease)  # this process is ending, so the next one looks the call up
        else:
            leases.finish(seat.core, lease, outcome)


def act_on(seat: Seat, result: TickResult) -> TickResult:
    """Send the action that a tick has just committed, if it may go, and bring the tick's result up to date."""
    if not (result.action and result.action.state is ActionState.READY):
        return result
    act(seat, action := journal.number(result.action.id))
    with seat.core.read() as tx:
        sent = journal.status(tx, tx.need(Action, action), seat.core.settings.zone)
        now = {"action": sent, "next_wake_at": reports.next_wake(seat.core, tx)}
    return result.model_copy(update=now)


def _outcome(seat: Seat, toolbox: Toolbox | None, lease: Lease) -> ToolResult | ToolError:
    if lease.resumed:
        lost = ToolError(FailureClass.EXECUTION_FAILED, "DISPATCHER_LOST", "The process that sent it stopped.")
        return _look_up(seat, toolbox, lease, lease.deadline) or lost
    # A worker that was frozen for this long may have lost its lease.
    if toolbox is None or clock.running() >= lease.deadline:
        return ToolError(FailureClass.CAPABILITY_UNAVAILABLE, "NOT_SENT", "Its tool or its time was gone.", sent=False)
    try:
        return toolbox.call(_call(seat, lease, lease.deadline))
    except ToolError as error:
        return (error.sent and _look_up(seat, toolbox, lease, clock.running() + _LOOK_UP_SECONDS)) or error
    except Exception as error:
        return ToolError(FailureClass.INTERNAL_ERROR, "TOOLBOX_BUG", f"Its toolbox raised {type(error).__name__}.")


def _look_up(seat: Seat, toolbox: Toolbox | None, lease: Lease, deadline: float) -> ToolResult | None:
    with suppress(Exception):  # a look-up that fails has found nothing
        return toolbox.look_up(_call(seat, lease, deadline)) if toolbox else None
    return None


def _call(seat: Seat, lease: Lease, deadline: float) -> ToolCall:
    return ToolCall(lease.call.tool, lease.call.args, lease.key, deadline, seat.stopping.is_set)
