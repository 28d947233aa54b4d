"""From the material for each candidate to what is believed. No number decides: one root contests a hundred."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field


class BeliefStatus(enum.StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"
    CONTESTED = "contested"
    UNCERTAIN = "uncertain"
    INSUFFICIENT = "insufficient"


class Leading(enum.StrEnum):
    SUPPORT = "support"
    OPPOSITION = "opposition"
    NONE = "none"


@dataclass(slots=True)
class Material:
    """What the eligible claims say of one candidate."""

    support: set[str] = field(default_factory=set)  # distinct trusted roots
    opposition: set[str] = field(default_factory=set)
    weak: bool = False  # something was said that makes no root
    current: bool = False  # some of the support is not derived, or still stands on its sources


@dataclass(frozen=True, slots=True)
class Verdict:
    candidate_status: BeliefStatus  # from its own material alone
    status: BeliefStatus
    leading: Leading
    rivals: tuple[int, ...] = ()  # by their place in the slot


_SIDES = {BeliefStatus.ACCEPTED: Leading.SUPPORT, BeliefStatus.REJECTED: Leading.OPPOSITION}
_SLOT_ORDER = (BeliefStatus.CONTESTED, BeliefStatus.ACCEPTED, BeliefStatus.UNCERTAIN)


def judge(candidates: Sequence[Material], *, functional: bool) -> list[Verdict]:
    own = [_own_status(material) for material in candidates]
    checked = [
        BeliefStatus.UNCERTAIN if status is BeliefStatus.ACCEPTED and not material.current else status
        for status, material in zip(own, candidates, strict=True)
    ]
    supported = [n for n, it in enumerate(candidates) if it.support and checked[n] is not BeliefStatus.UNCERTAIN]
    in_conflict = set(supported) if functional and len(supported) > 1 else set()
    verdicts = []
    for place, material in enumerate(candidates):
        rivals = tuple(other for other in supported if other != place) if place in in_conflict else ()
        status = BeliefStatus.CONTESTED if rivals else checked[place]
        leading = _SIDES.get(status, Leading.NONE)
        if status is BeliefStatus.CONTESTED:
            against = material.opposition.union(*(candidates[other].support for other in rivals))
            if margin := len(material.support) - len(against):
                leading = Leading.SUPPORT if margin > 0 else Leading.OPPOSITION
        verdicts.append(Verdict(own[place], status, leading, rivals))
    return verdicts


def slot_status(verdicts: Sequence[Verdict]) -> BeliefStatus:
    found = {verdict.status for verdict in verdicts}
    return next((status for status in _SLOT_ORDER if status in found), BeliefStatus.INSUFFICIENT)


def _own_status(material: Material) -> BeliefStatus:
    if material.support:
        return BeliefStatus.CONTESTED if material.opposition else BeliefStatus.ACCEPTED
    if material.opposition:
        return BeliefStatus.REJECTED
    return BeliefStatus.UNCERTAIN if material.weak else BeliefStatus.INSUFFICIENT
