"""Abstention receipts. They are kept beside the chain, since an abstention is no tick."""

from typing import Literal

import sqlalchemy as sa
from pydantic import ConfigDict, Field

from cogg.kernel.chain import log
from cogg.kernel.seam.proposal import Abstention, AbstentionReason
from cogg.kernel.seam.substrate import Usage
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Attempt, Receipt, table
from cogg.kernel.values import Frozen

_receipt, _attempt = table(Receipt), table(Attempt)
_LATEST = Sql[Receipt](
    sa.select(_receipt)
    .join(_attempt, _attempt.c.id == _receipt.c.attempt)
    .where(_attempt.c.occasion == param("occasion"))
    .order_by(_attempt.c.id.desc())
)


class Provider(Frozen):
    usage: Usage | None = None
    normalization: str | None = None


class ReceiptBody(Frozen):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    schema_name: Literal["cogg:abstention/v1"] = Field("cogg:abstention/v1", alias="schema")
    subject: str
    parent: str
    occasion: int
    attempt: int
    substrate: str
    reason: AbstentionReason
    detail: int
    payloads: dict[int, str]
    provider: Provider


def write(tx: Tx, attempt: Attempt, abstention: Abstention, provider: Provider) -> str:
    detail = payloads.put(tx, abstention.detail)
    body = ReceiptBody.model_validate(
        {
            "subject": tx.state.genesis,
            "parent": tx.state.head,
            "occasion": attempt.occasion,
            "attempt": attempt.id,
            "substrate": attempt.substrate,
            "reason": abstention.reason,
            "detail": detail,
            "payloads": {detail: tx.unsealed.pop(detail)},
            "provider": provider,
        }
    ).model_dump_json(exclude_none=True)
    receipt = log.record_id(body.encode())
    tx.insert(Receipt, attempt=attempt.id, id=receipt, body=body)
    return receipt


def read(tx: Tx, row: Receipt) -> tuple[str, Abstention]:
    body = ReceiptBody.model_validate_json(row.body)
    return row.id, Abstention(reason=body.reason, detail=payloads.read(tx, body.detail))


def latest(tx: Tx, occasion: int) -> tuple[str, Abstention] | None:
    row = tx.one(_LATEST, occasion=occasion)
    return read(tx, row) if row else None
