"""Projecting the claims of one slot into a belief, with the basis that it was computed on."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from pydantic import JsonValue

from cogg.kernel import clock
from cogg.kernel.beliefs import verdicts
from cogg.kernel.beliefs.reading import Doubt, Reading, Validity, validity
from cogg.kernel.beliefs.succession import ALWAYS, COUNTED
from cogg.kernel.beliefs.verdicts import BeliefStatus, Leading, Material
from cogg.kernel.seam.proposal import Mode, Stance
from cogg.kernel.store import payloads
from cogg.kernel.store.tables import Claim, Note
from cogg.kernel.values import Frozen, Moment


class PolicyName(Frozen):
    id: str
    version: str = "1"


class Basis(Frozen):
    """Everything that a result depends on. The fields with defaults never vary in cogg."""

    space_id: str
    snapshot_seq: int
    schema_environment_version: int = 1
    identity_version: int
    policy: PolicyName
    trust_version: str = "1"
    authorization_view: str = "owner"
    context_refs: list[str]
    purpose: str = "recall"
    risk: str = "ordinary"
    valid_at: Moment
    next_invalid_at: Moment | None


class Assertion(Frozen):
    """One claim, with the interval that the policy gives it."""

    id: str
    key: str
    by: str
    stance: Stance
    mode: Mode
    confidence: float | None
    contexts: list[str]
    asserted_at: Moment
    valid_from: Moment | None
    valid_until: Moment | None
    eligible: bool
    validity: Validity
    doubts: list[Doubt]


class Side(Frozen):
    assertion_ids: list[str]
    root_groups: list[str]


class Candidate(Frozen):
    proposition_id: str
    value: JsonValue
    status: BeliefStatus
    candidate_status: BeliefStatus  # before dependencies and rivals are considered; never a ground for acting
    slot_status: BeliefStatus
    leading: Leading
    conflict_refs: list[str]
    conflict_reasons: list[str]
    support: Side
    opposition: Side
    basis: Basis
    claims: list[Assertion]

    @property
    def action_eligible(self) -> bool:
        return self.status is BeliefStatus.ACCEPTED


class Belief(Frozen):
    subject: str
    predicate: str
    slot_status: BeliefStatus
    accepted_values: list[JsonValue]
    candidates: list[Candidate]
    basis: Basis

    def as_kip(self) -> dict[str, JsonValue]:
        """The belief in the shape of a KIP slot projection."""
        whole = self.model_dump(mode="json", exclude={"candidates": {"__all__": {"value", "claims"}}})
        same = {name: whole[name] for name in ("accepted_values", "basis")}
        return {"status": whole["slot_status"], "candidate_projections": whole["candidates"], **same}


def weigh(reading: Reading, claims: Iterable[Claim], contexts: frozenset[int]) -> dict[int, Material]:
    """The material for each value, by its payload."""
    material: dict[int, Material] = defaultdict(Material)
    for claim in claims:
        entry = material[claim.value]
        if not is_eligible(reading, claim, contexts):
            continue
        note = reading.tx.need(Note, claim.item)
        roots = reading.roots(note) if claim.stance != Stance.UNCERTAIN else frozenset()
        (entry.support if claim.stance == Stance.SUPPORT else entry.opposition).update(roots)
        entry.weak |= not roots
        entry.current |= bool(roots) and claim.stance == Stance.SUPPORT and not reading.doubts(note)
    return material


def is_eligible(reading: Reading, claim: Claim, contexts: frozenset[int]) -> bool:
    return claim.mode in COUNTED and contexts.issuperset(json.loads(claim.contexts)) and reading.holds(claim)


def project(reading: Reading, subject: str, predicate: str, contexts: dict[str, int]) -> Belief:
    tx, scope = reading.tx, frozenset(contexts.values())
    entity, named = payloads.find(tx, subject), payloads.find(tx, predicate)
    slot = reading.slot(entity or 0, named or 0)
    material = weigh(reading, slot.claims, scope)
    judged = verdicts.judge(list(material.values()), functional=slot.functional)
    said: dict[int, list[Assertion]] = defaultdict(list)
    for claim in slot.claims:
        said[claim.value].append(_assertion(reading, claim, scope))
    ids = [f"p{reading.identities.resolve(entity or 0)}.{named}.{value}" for value in material]
    status, basis = verdicts.slot_status(judged), basis_of(reading, sorted(contexts))
    candidates = [
        Candidate(
            proposition_id=ids[place],
            value=json.loads(payloads.read(tx, value)),
            status=verdict.status,
            candidate_status=verdict.candidate_status,
            slot_status=status,
            leading=verdict.leading,
            conflict_refs=[ids[rival] for rival in verdict.rivals],
            conflict_reasons=["functional_value"] if verdict.rivals else [],
            support=_side(said[value], Stance.SUPPORT, material[value].support),
            opposition=_side(said[value], Stance.REJECT, material[value].opposition),
            basis=basis,
            claims=said[value],
        )
        for place, (value, verdict) in enumerate(zip(material, judged, strict=True))
    ]
    accepted = [candidate.value for candidate in candidates if candidate.action_eligible]
    return Belief(
        subject=subject,
        predicate=predicate,
        slot_status=status,
        accepted_values=accepted,
        candidates=candidates,
        basis=basis,
    )


def basis_of(reading: Reading, contexts: list[str]) -> Basis:
    return Basis(
        space_id=reading.tx.state.genesis,
        snapshot_seq=reading.seq,
        identity_version=reading.identities.version,
        policy=PolicyName(id=reading.policy),
        context_refs=contexts,
        valid_at=clock.moment(reading.at),
        next_invalid_at=_edge(reading.next_change),
    )


def _assertion(reading: Reading, claim: Claim, contexts: frozenset[int]) -> Assertion:
    tx, note = reading.tx, reading.tx.need(Note, claim.item)
    start, end = reading.slot(claim.subject, claim.predicate).intervals[claim.item]
    doubts = reading.doubts(note)
    return Assertion(
        id=f"n{claim.item}",
        key=payloads.read(tx, note.key),
        by=payloads.read(tx, claim.actor),
        stance=Stance(claim.stance),
        mode=Mode(claim.mode),
        confidence=claim.confidence,
        contexts=[payloads.read(tx, context) for context in json.loads(claim.contexts)],
        asserted_at=clock.moment(claim.asserted_at),
        valid_from=_edge(start),
        valid_until=_edge(end),
        eligible=is_eligible(reading, claim, contexts),
        validity=validity(doubts),
        doubts=sorted(doubts),
    )


def _side(claims: Sequence[Assertion], stance: Stance, roots: set[str]) -> Side:
    ids = [claim.id for claim in claims if claim.eligible and claim.stance is stance]
    return Side(assertion_ids=ids, root_groups=sorted(roots))


def _edge(at: int) -> datetime | None:
    return None if abs(at) == ALWAYS else clock.moment(at, UTC)
