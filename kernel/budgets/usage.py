"""What a subject has used. The attempts are the account: each holds its reservation, and then its charge."""

import sqlalchemy as sa

from cogg.kernel.budgets.limits import Limits
from cogg.kernel.clock import DAY
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Attempt, Origin, table

_c = table(Attempt).c
_SINCE = sa.select(_c.id, _c.at, _c.origin, _c.substrate, _c.state, _c.ticks, _c.tokens, _c.cost, _c.seconds, _c.energy)
_SINCE = _SINCE.where(_c.at > param("since"))
_SELF = _c.origin != Origin.PERSON.value
_SELF_STARTED = Sql[Attempt](_SINCE.where(_SELF))
_METERED = Sql[Attempt](_SINCE.where(_c.metered == 1))
_LAST_TICK = Sql[int](
    sa.select(sa.func.coalesce(_c.ended_at, _c.at))
    .where(_SELF, _c.ticks == 1, _c.at < param("before"))
    .order_by(_c.at.desc())
    .limit(1)
)


def charges(tx: Tx, origin: Origin) -> list[Attempt]:
    """The last day's attempts that count against a tick of this origin. A person's free ones never do."""
    rows = tx.all(_METERED, since=tx.now - DAY)
    if origin is Origin.PERSON:
        return rows
    return [row for row in rows if row.origin == Origin.PERSON] + tx.all(_SELF_STARTED, since=tx.now - DAY)


def spaced_at(tx: Tx, limits: Limits) -> int:
    """The earliest time that the minimum interval allows another self-started tick."""
    interval = limits.min_internal_wake_interval_ms
    # A tick that is dated far ahead, by a clock since put right, must not stall the subject until then.
    last = tx.scalar(_LAST_TICK, before=tx.now + interval)
    return 0 if last is None else int(last) + interval
