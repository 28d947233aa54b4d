"""Notices: what the kernel has to tell both a subject and its user."""

import sqlalchemy as sa

from cogg.kernel.chain.records import Entry, EventType, Notification
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Notice, table

_notice = table(Notice)
_NEWEST = Sql[Notice](
    sa.select(_notice).where(_notice.c.id > param("after")).order_by(_notice.c.id.desc()).limit(param("limit"))
)


def tell(tx: Tx, entry: Entry, event: EventType, text: str) -> Entry:
    entry.notices.append(Notification(type=event, text=payloads.put(tx, text)))
    return entry


def newest(tx: Tx, *, limit: int, after: int = 0) -> list[Notice]:
    """Oldest first."""
    return tx.all(_NEWEST, after=after, limit=limit)[::-1]
