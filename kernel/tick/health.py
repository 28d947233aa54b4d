"""Which substrates of a route are failing, and when each may be tried again."""

import sqlalchemy as sa

from cogg.kernel import clock, inbox, notices, outbox
from cogg.kernel.chain.records import Entry, EventType
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.retries import Reaction
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.substrate import SubstrateError
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import Health, table

NEVER = 2**62
LOST_AFTER = 30 * clock.SECOND  # a shorter outage is not worth a tick
_LONGEST_RETRY_AFTER = clock.DAY

_ALL = Sql[Health](sa.select(table(Health)))


def failing(tx: Tx) -> dict[str, Health]:
    return {row.substrate: row for row in tx.each(_ALL)}


def usable_at(row: Health | None, *, person: bool, asked: bool = False) -> int:
    """A person's new message tries a substrate once more, and so does their `asked` for tick when that is free.

    Nothing overrides a server's own Retry-After.
    """
    if row is None:
        return 0
    if person and (row.once_more or (asked and row.free)):
        return row.blocked_until
    return max(row.blocked_until, NEVER if row.retry_at is None else row.retry_at)


def as_error(row: Health) -> CoggError:
    state = "is parked after" if row.retry_at is None else "is failing with"
    message = f"The substrate {row.substrate} {state} {row.failure} ({row.code})."
    return CoggError(FailureClass(row.failure), row.code, message, action=row.action)


def record_failure(core: Core, tx: Tx, substrate: str, error: CoggError) -> None:
    old = tx.get(Health, substrate)
    failures, since = (old.failures + 1, old.since) if old else (1, tx.now)
    parked = core.settings.reaction(error.failure_class) is Reaction.PARK
    lost = parked or tx.now - since >= LOST_AFTER or bool(old and old.lost)
    asked_wait = min(round((error.retry_after or 0) * clock.SECOND), _LONGEST_RETRY_AFTER)
    tx.delete(Health, substrate)
    tx.insert(
        Health,
        substrate=substrate,
        failures=failures,
        since=since,
        retry_at=None if parked else tx.now + core.settings.policy(error.failure_class).backoff(failures),
        blocked_until=tx.now + asked_wait if asked_wait else 0,
        free=isinstance(error, SubstrateError) and not error.sent,
        lost=lost,
        failure=error.failure_class,
        code=error.code,
        action=error.action,
    )
    news = as_error(tx.need(Health, substrate))
    if lost and not (old and old.lost):
        inbox.report(tx, OccasionKind.SUBSTRATE_LOST, news.message)
    if parked and not (old and old.retry_at is None):
        entry = notices.tell(tx, Entry(), EventType.SUBSTRATE_PARKED, str(news))
        core.append(tx, entry)
        outbox.post(tx, core.settings, entry.notices[0].text)


def record_success(tx: Tx, substrate: str) -> None:
    if row := tx.get(Health, substrate):
        tx.delete(Health, substrate)
        if row.lost:
            inbox.report(tx, OccasionKind.SUBSTRATE_AVAILABLE, f"The substrate {substrate} works again.")


def unpark(tx: Tx) -> None:
    for row in failing(tx).values():
        tx.update(Health, row.substrate, retry_at=tx.now)
