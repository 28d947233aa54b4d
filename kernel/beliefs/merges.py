"""Merging two names into one entity, and withdrawing that. Only a host can do either."""

import json

import sqlalchemy as sa

from cogg.kernel.beliefs.identity import Identities
from cogg.kernel.chain.records import Entry, Merging
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, ConfigError, FailureClass
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, among, param
from cogg.kernel.store.tables import Claim, Merge, Note, table
from cogg.kernel.values import Frozen

_claim, _note = table(Claim), table(Note)
_WRITTEN_SINCE = Sql[Note](
    sa.select(_note)
    .join(_claim, _claim.c.item == _note.c.item)
    .where(among(_claim.c.subject, "names"), _note.c.seq > param("seq"), _note.c.current == 1, _note.c.closed == 0)
    .order_by(_note.c.item)
)


class MergeDecision(Frozen):
    id: int
    source: str
    target: str
    withdrawn: bool
    identity_version: int
    needs_review: tuple[str, ...] = ()  # the keys of the notes whose entity is now unclear


def merge(core: Core, source: str, target: str, *, expected_version: int | None) -> MergeDecision:
    with core.write() as tx:
        identities = _guarded(tx, expected_version)
        old, new = payloads.intern(tx, source), payloads.intern(tx, target)
        if identities.resolve(old) == identities.resolve(new):
            raise _conflict(f"{source!r} and {target!r} are one entity already.")
        if identities.resolve(old) != old:
            raise _conflict(f"{source!r} is merged into another entity. Withdraw that merge first.")
        core.append(tx, Entry(merge=Merging(source=old, target=new)))
        return _decision(tx, tx.need(Merge, tx.state.seq), identities.version + 1)


def withdraw(core: Core, decision: int, *, expected_version: int | None) -> MergeDecision:
    with core.write() as tx:
        before = _guarded(tx, expected_version)
        if decision not in [merge.id for merge in before.standing]:
            raise ConfigError(
                "UNKNOWN_MERGE", f"No merge {decision} stands.", action="`cogg beliefs merges` lists them."
            )
        core.append(tx, Entry(unmerge=decision))
        row, after = tx.need(Merge, decision), Identities(tx, tx.state.seq)
        names = json.dumps([row.target, *{merge.target for merge in (*after.standing, *after.withdrawn)}])
        written = tx.all(_WRITTEN_SINCE, names=names, seq=decision)
        claims = ((note, tx.need(Claim, note.item)) for note in written)
        unclear = [note for note, claim in claims if row in after.doubts(claim.subject, claim.affirmed)]
        return _decision(tx, row, after.version, tuple(payloads.read(tx, note.key) for note in unclear))


def decisions(core: Core) -> list[MergeDecision]:
    if not core.born:
        return []
    with core.read() as tx:
        now = Identities(tx, tx.state.seq)
        return [
            _decision(tx, row, now.version) for row in sorted((*now.standing, *now.withdrawn), key=lambda it: it.id)
        ]


def _guarded(tx: Tx, expected_version: int | None) -> Identities:
    identities = Identities(tx, tx.state.seq)
    if expected_version not in (None, identities.version):
        raise _conflict(f"Identities are at version {identities.version}, not {expected_version}.")
    return identities


def _decision(tx: Tx, row: Merge, version: int, review: tuple[str, ...] = ()) -> MergeDecision:
    source, target = payloads.read(tx, row.source), payloads.read(tx, row.target)
    return MergeDecision(
        id=row.id,
        source=source,
        target=target,
        withdrawn=bool(row.withdrawn),
        identity_version=version,
        needs_review=review,
    )


def _conflict(message: str) -> CoggError:
    return CoggError(FailureClass.CONFLICT, "IDENTITY_CONFLICT", message)
