"""Finding a message that was sent lately, for a caller that sends it again without a key."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from cogg.kernel import inbox
from cogg.kernel.core import Core
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Inbox, InboxState, Payload, table

_LOOKED_AT = 1000

_inbox, _payload = table(Inbox), table(Payload)
_NEWEST = sa.select(_inbox).order_by(_inbox.c.id.desc()).limit(_LOOKED_AT).subquery()
_KEYED = Sql[Any](
    sa.select(_NEWEST, _payload.c.text.label("named"))
    .join_from(_NEWEST, _payload, _payload.c.id == _NEWEST.c.key)
    .where(_NEWEST.c.at >= param("since"), _payload.c.text.like(param("pattern")))
    .order_by(_NEWEST.c.id.desc())
)


class Sending(NamedTuple):
    key: str
    abandoned: bool  # its sender stopped waiting before there was a reply


def recent(core: Core, prefix: str, text: str, *, within: int) -> list[Sending]:
    """The messages, newest first, whose key starts with `prefix` and whose text starts with `text`."""
    if not core.born:
        return []
    with core.read() as tx:
        rows = tx.all(_KEYED, since=tx.now - within, pattern=f"{prefix}%")
        same = (row for row in rows if (payloads.read(tx, row.text) or "").startswith(text))
        return [Sending(row.named, _abandoned(tx, row)) for row in same]


def _abandoned(tx: Tx, row: Inbox) -> bool:
    if row.state == InboxState.DONE:
        return not row.awaited
    return row.state == InboxState.PENDING and not inbox.is_awaited(tx, row)
