"""Which names stand for one entity. A merge rewrites nothing, so it can be withdrawn."""

from collections import defaultdict

import sqlalchemy as sa

from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Merge, table

_merge = table(Merge)
_UNTIL = Sql[Merge](sa.select(_merge).where(_merge.c.id <= param("seq")).order_by(_merge.c.id))


class Identities:
    """The merges as they stood at one record."""

    def __init__(self, tx: Tx, seq: int) -> None:
        merges = tx.all(_UNTIL, seq=seq)
        self.withdrawn = [merge for merge in merges if merge.withdrawn is not None and merge.withdrawn <= seq]
        self.standing = [merge for merge in merges if merge.withdrawn is None or merge.withdrawn > seq]
        self.version = len(merges) + len(self.withdrawn)
        self._into = {merge.source: merge.target for merge in self.standing}

    def resolve(self, name: int) -> int:
        return _path(self._into, name)[-1]

    def names(self, name: int) -> list[int]:
        """Every name of the entity that has this one."""
        sources = defaultdict(list)
        for source, target in self._into.items():
            sources[target].append(source)
        found = [self.resolve(name)]
        for known in found:
            found += sources[known]
        return found

    def doubts(self, name: int, written: int) -> list[Merge]:
        """The withdrawn merges under which a write to this name may have meant the other entity.

        A write that gave the name that was merged away said whom it meant. One that gave the surviving name did not.
        """

        def stood(merge: Merge) -> bool:
            return merge.id < written < (merge.withdrawn or written + 1)

        if not (suspects := list(filter(stood, self.withdrawn))):
            return []
        then = {merge.source: merge.target for merge in (*self.standing, *self.withdrawn) if stood(merge)}
        return [merge for merge in suspects if name in _path(then, merge.target)]


def _path(into: dict[int, int], name: int) -> list[int]:
    path = [name]
    while path[-1] in into:
        path.append(into[path[-1]])
    return path
