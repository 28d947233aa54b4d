"""The journal of actions: reading it, and ending an action so that its subject hears of it."""

import json
import re
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

import sqlalchemy as sa

from cogg.kernel import clock, inbox
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam import proposal
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.tools import MAX_RESULT, ActionState
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Action, Inbox, table
from cogg.kernel.values import Frozen, Moment

UNSENT = (ActionState.AWAITING_APPROVAL, ActionState.READY)

_action = table(Action)
_NEWEST = sa.select(_action).order_by(_action.c.id.desc())
_OPEN = Sql[Action](sa.select(_action).where(_action.c.open == 1).order_by(_action.c.id))
_LAST_OF_ROOT = Sql[Action](_NEWEST.where(_action.c.root == param("root")).limit(1))
_BEFORE = Sql[Action](_NEWEST.where(_action.c.id < param("before")).limit(param("limit")))


class ActionStatus(Frozen):
    id: str
    tool: str
    args: dict[str, Any]
    state: ActionState
    code: str | None = None  # why it is in that state
    tick: int  # the commit that holds its intent
    began: str  # the occasion that began its rounds
    at: Moment
    expires_at: Moment | None = None
    key: str  # the idempotency key that its tool is given
    result: str | None = None


def name(action: int) -> str:
    return f"a{action}"


def number(named: str) -> int:
    return int(named[1:])


def key(tx: Tx, row: Action) -> str:
    return f"cogg-{tx.state.genesis.removeprefix('sha256:')[:16]}-{row.nonce}-{name(row.id)}"


def find(tx: Tx, named: str) -> Action | None:
    return tx.get(Action, number(named)) if re.fullmatch(r"a[0-9]{1,17}", named) else None


def need(tx: Tx, named: str) -> Action:
    if (row := find(tx, named)) is None:
        raise unknown(named)
    return row


def unknown(named: str) -> ConfigError:
    return ConfigError("UNKNOWN_ACTION", f"There is no action {named[:40]!r}.", action="`cogg actions` lists them.")


def open_actions(tx: Tx) -> list[Action]:
    """Those that have not ended, and those whose unknown outcome nobody has settled."""
    return tx.all(_OPEN)


def last_of(tx: Tx, root: int) -> Action | None:
    return tx.one(_LAST_OF_ROOT, root=root)


def newest(tx: Tx, *, limit: int, before: int | None = None) -> Iterator[Action]:
    return tx.each(_BEFORE, before=before or 2**62, limit=limit)


def follow(tx: Tx, occasion: int) -> tuple[Inbox, Action | None]:
    """The newest occasion in the rounds that this one began, and the action that they have stopped at, if any."""
    row = tx.need(Inbox, occasion)
    last = None if row.open else last_of(tx, row.root or row.id)
    if last is None:
        return row, None
    return tx.need(Inbox, last.result or last.occasion), None if last.result else last


def call_of(tx: Tx, row: Action) -> proposal.Action:
    args = payloads.read(tx, row.args)
    plain = {} if args == payloads.ERASED else json.loads(args)
    return proposal.Action.model_construct(tool=payloads.read(tx, row.tool), args=plain)


def status(tx: Tx, row: Action, zone: tzinfo) -> ActionStatus:
    call, unsent = call_of(tx, row), row.state in UNSENT
    return ActionStatus(
        id=name(row.id),
        tool=call.tool,
        args=call.args,
        state=ActionState(row.state),
        code=row.code,
        tick=row.tick,
        began=str(row.root),
        at=clock.stamp(row.at, zone),
        expires_at=clock.stamp(row.expires_at, zone) if unsent else None,
        key=key(tx, row),
        result=payloads.read(tx, tx.need(Inbox, row.result).text) if row.result else None,
    )


def due_at(tx: Tx, row: Action) -> int | None:
    """When a dispatcher has something to do for it: send it, let it expire, or take over its lease."""
    if row.state == ActionState.AWAITING_APPROVAL:
        return row.expires_at
    if row.state == ActionState.DISPATCHED:
        return row.lease_until if row.owner and tx.is_alive(row.owner) else 0
    return 0 if row.state == ActionState.READY else None


def first_due(tx: Tx) -> int | None:
    due = min((at for row in open_actions(tx) if (at := due_at(tx, row)) is not None), default=None)
    return None if due is None else max(due, tx.now)


def close(tx: Tx, row: Action, state: ActionState, code: str | None = None) -> None:
    tx.update(Action, row.id, state=state, code=code, open=int(state is ActionState.OUTCOME_UNKNOWN), owner=None)


def end(tx: Tx, row: Action, state: ActionState, why: str, *, code: str | None = None, text: str = "") -> None:
    """Close the action, and give its subject a tool_result. The origin stays that of whatever began the rounds."""
    root = tx.need(Inbox, row.root)
    if len(text) > MAX_RESULT:
        why += f" Its result is cut to the first {MAX_RESULT:,} characters."
    told = inbox.enqueue_text(
        tx,
        OccasionKind.TOOL_RESULT,
        text=_storable(text[:MAX_RESULT]) or None,
        reason=_storable(f"The call of {payloads.read(tx, row.tool)} {why}"),
        origin=root.origin,
        awaited=root.awaited,
        urgency=root.urgency,
        deadline=root.deadline,
        cause=row.seq,
        root=root.id,
        action=row.id,
        outcome=state,
    )
    close(tx, row, state, code)
    tx.update(Action, row.id, result=told)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")
