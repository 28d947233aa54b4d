"""One reading of memory at one basis: which claims stand, and whether what was derived still does.

Everything here is computed when it is read, and nothing is kept between readings, so no cache can be stale.
"""

import enum
import json
from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from cogg.kernel.beliefs import succession
from cogg.kernel.beliefs.identity import Identities
from cogg.kernel.beliefs.succession import ALWAYS, Interval, Policy
from cogg.kernel.beliefs.verdicts import BeliefStatus
from cogg.kernel.chain.records import Author
from cogg.kernel.seam.present import ItemKind
from cogg.kernel.seam.proposal import Mode, NoteType
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, among, param
from cogg.kernel.store.tables import Citation, Claim, Inbox, Item, Merge, Note, Payload, table

MAX_DEPTH = 100
USER, HOST = "user", "host"

_claim, _note, _item, _citation, _payload = table(Claim), table(Note), table(Item), table(Citation), table(Payload)
_STOOD = sa.and_(_note.c.seq <= param("seq"), sa.or_(_note.c.retired.is_(None), _note.c.retired > param("seq")))
_SLOT = Sql[Claim](
    sa.select(_claim)
    .join(_note, _note.c.item == _claim.c.item)
    .join(_payload, _payload.c.id == _note.c.text)
    .where(among(_claim.c.subject, "names"), _claim.c.predicate == param("predicate"))
    .where(_STOOD, _note.c.closed == 0, _payload.c.salt.is_not(None))
    .order_by(_claim.c.made, _claim.c.item)
)
_VERSION = Sql[Note](sa.select(_note).where(_note.c.key == param("key"), _STOOD).order_by(_note.c.version.desc()))
_PINS = Sql[Any](
    sa.select(_citation.c.source, _citation.c.any_of, _item.c.kind, _item.c.speaker, _payload.c.salt)
    .join(_item, _item.c.id == _citation.c.source)
    .join(_payload, _payload.c.id == _item.c.text)
    .where(_citation.c.item == param("item"))
)


class Validity(enum.StrEnum):
    CURRENT = "current"
    NEEDS_REVIEW = "needs_review"
    UNVERIFIABLE = "unverifiable"


class Doubt(enum.StrEnum):
    SOURCE_CHANGED = "source_changed"
    SOURCE_EXPIRED = "source_expired"
    MERGE_WITHDRAWN = "merge_withdrawn"
    SOURCE_UNAVAILABLE = "source_unavailable"
    NO_SOURCES = "no_sources"
    INCOMPLETE = "traversal_incomplete"  # a cycle, or too deep


Doubts = frozenset[Doubt]
_NONE: Doubts = frozenset()
_UNVERIFIABLE = {Doubt.SOURCE_UNAVAILABLE, Doubt.NO_SOURCES, Doubt.INCOMPLETE}


def validity(doubts: Collection[Doubt]) -> Validity:
    if not doubts:
        return Validity.CURRENT
    return Validity.NEEDS_REVIEW if _UNVERIFIABLE.isdisjoint(doubts) else Validity.UNVERIFIABLE


def exposed() -> sa.ColumnElement[bool]:
    """True of each note that `Reading` could find undermined, so that a search for those need not read the others."""
    source, merge = _payload.alias(), table(Merge)
    shaky = (
        sa.select(_citation.c.item)
        .join(_item, _item.c.id == _citation.c.source)
        .join(source, source.c.id == _item.c.text)
        .where(_citation.c.item == _note.c.item, (_item.c.kind == ItemKind.NOTE.value) | source.c.salt.is_(None))
    )
    under_withdrawn_merge = (
        sa.select(_claim.c.item)
        .join(merge, (merge.c.id < _claim.c.affirmed) & (_claim.c.affirmed < merge.c.withdrawn))
        .where(_claim.c.item == _note.c.item)
    )
    return shaky.exists() | under_withdrawn_merge.exists()


class Slot(NamedTuple):
    claims: list[Claim]  # those that stand, in the order in which they were made
    intervals: dict[int, Interval]
    functional: bool
    holding: list[Claim]  # those whose interval includes the time of the reading
    judged: dict[tuple[int, str], BeliefStatus]  # by value and contexts, as far as this reading has asked


class Reading:
    def __init__(
        self,
        tx: Tx,
        *,
        seq: int | None = None,
        at: int | None = None,
        policy: Policy = Policy.SUCCESSION,
        occasion: Inbox | None = None,
    ) -> None:
        self.tx = tx
        self.occasion = occasion  # whose present is being built
        self.seq = tx.state.seq if seq is None else seq
        self.at = tx.now if at is None else at
        self.policy = policy
        self.next_change = ALWAYS  # the first time after `at` at which anything read so far begins or ends
        self._slots: dict[tuple[int, int], Slot] = {}
        self._doubts: dict[int, Doubts] = {}
        self._roots: dict[int, frozenset[str]] = {}

    @cached_property
    def identities(self) -> Identities:
        return Identities(self.tx, self.seq)

    def slot(self, subject: int, predicate: int) -> Slot:
        key = self.identities.resolve(subject), predicate
        if key not in self._slots:
            names = json.dumps(self.identities.names(subject))
            claims = self.tx.all(_SLOT, names=names, predicate=predicate, seq=self.seq)
            # A host's last word on whether the slot holds one value outranks a model's.
            declared = [claim for claim in claims if claim.by_host][-1:] or claims
            functional = any(claim.functional for claim in declared)
            held = succession.intervals(claims, self.policy, functional=functional, resolve=self.identities.resolve)
            holding = [claim for claim in claims if held[claim.item][0] <= self.at < held[claim.item][1]]
            self._slots[key] = Slot(claims, held, functional, holding, {})
        return self._slots[key]

    def holds(self, claim: Claim) -> bool:
        start, end = self.slot(claim.subject, claim.predicate).intervals.get(claim.item, (-ALWAYS, -ALWAYS))
        self.next_change = min([self.next_change, *(edge for edge in (start, end) if edge > self.at)])
        return start <= self.at < end

    def doubts(self, note: Note, depth: int = 0) -> Doubts:
        """Why a note may no longer stand on its sources, through any number of steps."""
        if depth > MAX_DEPTH:
            return frozenset({Doubt.INCOMPLETE})
        if note.item not in self._doubts:
            self._doubts[note.item] = frozenset({Doubt.INCOMPLETE})  # which a cycle then finds
            self._doubts[note.item] = self._find_doubts(note, depth)
        return self._doubts[note.item]

    def undermined(self, note: Note) -> bool:
        """Something that it stood on has gone. A note that never had sources has lost nothing."""
        return bool(self.doubts(note) - {Doubt.NO_SOURCES})

    def source_doubts(self, source: Note, depth: int = 0) -> Doubts:
        """Why a version of a note cannot be leant on. A newer one that only pins or revalidates it is no change."""
        now = self.version_of(source)
        if now is None or now.closed or (now.text, now.claimed) != (source.text, source.claimed):
            return frozenset({Doubt.SOURCE_CHANGED})
        if (claim := self.claim_of(now)) and not self.holds(claim):
            return frozenset({Doubt.SOURCE_EXPIRED})
        return self.doubts(now, depth + 1)

    def version_of(self, note: Note) -> Note | None:
        return (
            note if note.retired is None and note.seq <= self.seq else self.tx.one(_VERSION, key=note.key, seq=self.seq)
        )

    def claim_of(self, note: Note) -> Claim | None:
        return None if note.claimed is None else self.tx.get(Claim, note.item)

    def roots(self, note: Note, depth: int = 0) -> frozenset[str]:
        """Whose trusted word a note rests on. Repeats are one root, and an inference has only those of its premises."""
        if note.item not in self._roots and depth <= MAX_DEPTH:
            claim = self.claim_of(note)
            if claim and claim.mode != Mode.INFERRED:
                found = {self.actor(claim.actor)} if claim.trusted else set()
            elif not claim and not note.inferred:
                found = {HOST if note.by == Author.HOST else USER}
            else:
                found = {
                    root for pin in self.tx.all(_PINS, item=note.item) for root in self._pin_roots(pin, note, depth)
                }
            self._roots[note.item] = frozenset(found)
        return self._roots.get(note.item, frozenset())

    def actor(self, name: int) -> str:
        return payloads.read(self.tx, self.identities.resolve(name))

    def _pin_roots(self, pin: Any, citing: Note, depth: int) -> frozenset[str]:
        if pin.kind == ItemKind.NOTE:
            return self.roots(self.tx.need(Note, pin.source), depth + 1)
        if pin.speaker:
            return frozenset({self.actor(pin.speaker)})
        # A message turn may be a program's event, which is nobody's word.
        return frozenset({USER} if pin.kind == ItemKind.MESSAGE and citing.by != Author.MODEL else ())

    def _find_doubts(self, note: Note, depth: int) -> Doubts:
        claim, pins = self.claim_of(note), self.tx.all(_PINS, item=note.item)
        doubts = {Doubt.MERGE_WITHDRAWN} if claim and self.identities.doubts(claim.subject, claim.affirmed) else set()
        inferred = claim.mode == Mode.INFERRED if claim else note.inferred
        if not (inferred or note.type in (NoteType.SUMMARY, NoteType.PROCEDURE)):
            pins = [pin for pin in pins if pin.kind == ItemKind.NOTE]  # what a person said outlasts their message
        elif inferred and not pins:
            doubts.add(Doubt.NO_SOURCES)
        found = [(pin.any_of, self._pin_doubts(pin, depth)) for pin in pins]
        if any(alternative and not trouble for alternative, trouble in found):
            found = [(alternative, trouble) for alternative, trouble in found if not alternative]
        return frozenset(doubts.union(*(trouble for _, trouble in found)))

    def _pin_doubts(self, pin: Any, depth: int) -> Doubts:
        if pin.salt is None:
            return frozenset({Doubt.SOURCE_UNAVAILABLE})
        return self.source_doubts(self.tx.need(Note, pin.source), depth) if pin.kind == ItemKind.NOTE else _NONE
