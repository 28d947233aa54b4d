"""Checking payloads and the journal against what the chain signed."""

from collections.abc import Callable, Container, Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from cogg.kernel.chain import log
from cogg.kernel.chain.records import Commit
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import Action, Attempt, AttemptState, Inbox, InboxState, Payload, Receipt, table
from cogg.kernel.tick.receipts import ReceiptBody

_inbox, _attempt, _receipt = table(Inbox), table(Attempt), table(Receipt)
_OPEN_OR_NOT = {state.value: state not in (InboxState.DONE, InboxState.DROPPED) for state in InboxState}
_UNCOMMITTED = Sql[Inbox](sa.select(_inbox).where(_inbox.c.state != InboxState.DONE.value))
_WITH_EVIDENCE = Sql[Attempt](sa.select(_attempt).where(_attempt.c.seals.is_not(None)))
_ACTIONS = Sql[Action](sa.select(table(Action)))
_RECEIPTS = Sql[Receipt](sa.select(_receipt))
_OCCASIONS = Sql[Any](sa.select(sa.func.count(), sa.func.coalesce(sa.func.max(_inbox.c.id), 0)))
_ATTEMPTS = Sql[Any](sa.select(sa.func.count(), sa.func.coalesce(sa.func.max(_attempt.c.id), 0)))
_DONE = Sql[int](sa.select(sa.func.count()).where(_inbox.c.state == InboxState.DONE.value))
_ABSTAINED = Sql[int](sa.select(sa.func.count()).where(_attempt.c.state == AttemptState.ABSTAINED.value))


def payload_problems(
    seals: Mapping[int, str], rows: Mapping[int, Payload], emptied: Callable[[int], bool]
) -> Iterator[str]:
    """`emptied` is told of each payload without text, and says whether that is in order."""
    for payload, sealed in seals.items():
        row = rows.get(payload)
        if row is None or (is_empty(row) and not emptied(payload)):
            yield missing(payload)
        elif not is_empty(row) and not (
            isinstance(row.salt, bytes)
            and isinstance(row.text, str)
            and payloads.digest(row.salt, row.text) == sealed
            and (row.tag is None or row.tag in (payloads.tag(row.text), payloads.note_tag(row.text)))
        ):
            yield f"payload {payload} was changed"


def is_empty(row: Payload) -> bool:
    return row.text is None and row.salt is None and row.tag is None


def missing(payload: int) -> str:
    return f"payload {payload} is missing, and no signed record erased it"


def commit_problems(tx: Tx, commit: Commit) -> Iterator[str]:
    signed, row = commit.occasion, tx.get(Inbox, commit.occasion.id)
    consumed = (InboxState.DONE, 0, commit.tick, signed.kind, signed.at, signed.text, signed.reason, signed.key)
    if row is None or (row.state, row.open, row.tick, row.kind, row.at, row.text, row.reason, row.key) != consumed:
        yield f"the inbox does not show occasion {signed.id} as this commit consumed it"
    if commit.action and not commit.action.matches(tx.get(Action, commit.action.id)):
        yield f"action a{commit.action.id} was changed"
    for binding in commit.bindings:
        attempt = tx.get(Attempt, binding.attempt)
        charge = vars(binding.charge)
        if (
            attempt is None
            or (attempt.occasion, attempt.origin, attempt.substrate) != (signed.id, signed.origin, binding.substrate)
            or (attempt.state == AttemptState.COMMITTED) != (binding.code is None)
            or charge != {meter: getattr(attempt, meter) for meter in charge}
        ):
            yield f"attempt {binding.attempt} or its charge was changed"
    if any(cause >= place for place, event in enumerate(commit.events) for cause in event.after):
        yield "an event comes before its cause"


def problems(tx: Tx, commits: int, erased: Container[int]) -> Iterator[str]:
    """What is wrong with the rows that no commit has signed yet."""
    if tx.scalar(_DONE) != commits:
        yield "the inbox has occasions marked as done that no commit consumed"
    for name, counted in (("the inbox", _OCCASIONS), ("the attempts", _ATTEMPTS)):
        if any(count != highest for count, highest in tx.each(counted)):
            yield f"rows were deleted from {name}"
    for row in tx.each(_UNCOMMITTED):
        seals = payloads.parse_seals(row.seals)
        if row.state not in _OPEN_OR_NOT or row.open != _OPEN_OR_NOT[row.state] or {row.text, row.key} - {None, *seals}:
            yield f"occasion {row.id} was changed"
        yield from _sealed(tx, f"occasion {row.id}", seals, erased)
    for action in tx.each(_ACTIONS):
        if action.state in (ActionState.READY, ActionState.AWAITING_APPROVAL) and (action.result or action.fence):
            yield f"action a{action.id} has been sent, and is marked as if it had not"
    for attempt in tx.each(_WITH_EVIDENCE):
        yield from _sealed(tx, f"attempt {attempt.id}", payloads.parse_seals(attempt.seals), erased)
    receipts = 0
    for receipt in tx.each(_RECEIPTS):
        receipts += 1
        yield from _receipt_problems(tx, receipt, erased)
    if receipts != tx.scalar(_ABSTAINED):
        yield "an abstention has lost its receipt"


def _receipt_problems(tx: Tx, receipt: Receipt, erased: Container[int]) -> Iterator[str]:
    if log.record_id(receipt.body.encode()) != receipt.id:
        yield f"the receipt of attempt {receipt.attempt} was changed"
        return
    body, attempt = ReceiptBody.model_validate_json(receipt.body), tx.get(Attempt, receipt.attempt)
    parent = next(log.commits(tx, attempt.tick, attempt.tick), None) if attempt else None
    stored = attempt and parent and (attempt.id, attempt.state, attempt.occasion, attempt.substrate, parent.id)
    if stored != (body.attempt, AttemptState.ABSTAINED, body.occasion, body.substrate, body.parent):
        yield f"the receipt of attempt {receipt.attempt} does not match its attempt"
    yield from _sealed(tx, f"the receipt of attempt {receipt.attempt}", body.payloads, erased)


def _sealed(tx: Tx, where: str, seals: Mapping[int, str], erased: Container[int]) -> Iterator[str]:
    return (f"{where}: {problem}" for problem in payload_problems(seals, payloads.rows(tx, seals), erased.__contains__))
