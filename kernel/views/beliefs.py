"""Reading beliefs, now or as they stood at an earlier tick."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from cogg.kernel import clock
from cogg.kernel.beliefs import claims, projection
from cogg.kernel.beliefs.projection import Basis, Belief, PolicyName
from cogg.kernel.beliefs.reading import Reading
from cogg.kernel.beliefs.succession import Policy
from cogg.kernel.beliefs.verdicts import BeliefStatus
from cogg.kernel.chain import log
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, ConfigError
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, among, param
from cogg.kernel.store.tables import Claim, table
from cogg.kernel.values import Frozen

_claim = table(Claim)
_SLOTS = (
    sa.select(_claim.c.subject, _claim.c.predicate).where(_claim.c.made <= param("seq")).order_by(_claim.c.item.desc())
)
_OF_ALL, _OF_ONE = Sql[Any](_SLOTS), Sql[Any](_SLOTS.where(among(_claim.c.subject, "names")))


class Viewpoint(NamedTuple):
    at: int | None  # the time in the world; by default, the time of the snapshot
    as_of: int | None  # the tick whose knowledge is used
    contexts: Sequence[str]
    policy: Policy


class Beliefs(Frozen):
    beliefs: tuple[Belief, ...] = ()


def belief(core: Core, subject: str, predicate: str, view: Viewpoint) -> Belief:
    if not core.born:
        return _before_birth(core, subject, predicate, view)
    with core.read() as tx:
        return projection.project(_reading(tx, view), subject, predicate, _contexts(tx, view))


def listing(core: Core, subject: str | None, view: Viewpoint, *, limit: int) -> Beliefs:
    """The slots that were most lately claimed, oldest first."""
    if not core.born:
        return Beliefs()
    with core.read() as tx:
        contexts = _contexts(tx, view)
        slots = islice(_slots(_reading(tx, view), subject), limit)
        found = [projection.project(_reading(tx, view), *slot, contexts) for slot in slots]
        return Beliefs(beliefs=tuple(reversed(found)))


def _slots(reading: Reading, subject: str | None) -> Iterator[tuple[str, str]]:
    tx, identities, seen = reading.tx, reading.identities, set()
    names = subject and json.dumps(identities.names(payloads.find(tx, subject) or 0))
    for name, predicate in tx.each(_OF_ONE if names else _OF_ALL, names=names, seq=reading.seq):
        if (slot := (identities.resolve(name), predicate)) not in seen:
            seen.add(slot)
            if reading.slot(*slot).claims:
                yield payloads.read(tx, slot[0]), payloads.read(tx, predicate)


def _reading(tx: Tx, view: Viewpoint) -> Reading:
    if view.as_of is None:
        return Reading(tx, at=view.at, policy=view.policy)
    if not 0 <= view.as_of <= tx.state.tick:
        raise ConfigError("UNKNOWN_TICK", f"There is no tick {view.as_of}: the newest is {tx.state.tick}.")
    then = next(log.commits(tx, view.as_of, view.as_of)).entry
    return Reading(tx, seq=then.seq, at=then.at if view.at is None else view.at, policy=view.policy)


def _contexts(tx: Tx, view: Viewpoint) -> dict[str, int]:
    try:
        return claims.known_contexts(tx, view.contexts)
    except CoggError as error:
        raise ConfigError(error.code, error.message) from None


def _before_birth(core: Core, subject: str, predicate: str, view: Viewpoint) -> Belief:
    if view.contexts or view.as_of:
        raise ConfigError("NEVER_RUN", f"{core.name} has never run, so it has no contexts and no ticks.")
    basis = Basis(
        space_id=core.name,
        snapshot_seq=0,
        identity_version=0,
        policy=PolicyName(id=view.policy),
        context_refs=[],
        valid_at=clock.moment(clock.now() if view.at is None else view.at),
        next_invalid_at=None,
    )
    status = BeliefStatus.INSUFFICIENT
    return Belief(
        subject=subject, predicate=predicate, slot_status=status, accepted_values=[], candidates=[], basis=basis
    )
