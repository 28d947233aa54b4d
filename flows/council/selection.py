"""From the members' proposals to candidates, and from those to one. Nothing here reads the store."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cogg.flows.council.minutes import Candidate
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.evidence import canonical
from cogg.kernel.seam.proposal import Proposal, Transition
from cogg.substrates.python import load

_BESIDE_THE_POINT: dict[str, Any] = {
    "uncertainties": True,
    "sources": True,
    "action": {"sources"},
    "notes": {"__all__": {"sources", "any_of"}},
}


def candidates(proposals: Mapping[str, Proposal], sources: Mapping[str, Iterable[str]]) -> tuple[Candidate, ...]:
    """One for each position, in the words of the first member who holds it. Doing nothing is always among them."""
    camps: dict[bytes, list[str]] = {}
    for member, proposal in proposals.items():
        camps.setdefault(_position(proposal), []).append(member)
    held = [
        Candidate(
            proposal=proposals[camp[0]],
            members=tuple(camp),
            sources=tuple(dict.fromkeys(source for member in camp for source in sources[member])),
        )
        for camp in camps.values()
    ]
    null = Proposal(kind=Transition.NULL)
    return (*held, *[Candidate(proposal=null)] * (_position(null) not in camps))


def majority(candidates: Sequence[Candidate]) -> Candidate:
    """The most members, then the most sources, then the first."""
    return max(candidates, key=lambda it: (len(it.members), len(it.sources)))


def consensus(candidates: Sequence[Candidate]) -> Candidate:
    """What every member who proposed agrees on, or else nothing."""
    held = [it for it in candidates if it.members]
    nothing = _position(Proposal(kind=Transition.NULL))
    return held[0] if len(held) == 1 else next(it for it in candidates if _position(it.proposal) == nothing)


_POLICIES: dict[str, Callable[..., object]] = {"majority": majority, "consensus": consensus}


def select(policy: str, root: Path, among: tuple[Candidate, ...]) -> int:
    """The place of the candidate that the policy chooses. It cannot make up one of its own."""
    try:
        chosen = (_POLICIES.get(policy) or load(policy, root))(among)
    except (Exception, SystemExit) as error:
        problem = f"raised {type(error).__name__}: {error}"
    else:
        if chosen in among:
            return among.index(chosen)
        problem = "did not return one of its candidates"
    action = "Correct the council's `selection`."
    raise CoggError(FailureClass.POLICY_DENIED, "SELECTION_FAILED", f"The selection {policy} {problem}.", action=action)


def _position(proposal: Proposal) -> bytes:
    """What it would do. Case, spacing, a last full stop, doubts and what it cites make no difference."""
    deed = proposal.model_dump(mode="json", exclude=_BESIDE_THE_POINT)
    for part in (deed, *deed["notes"]):
        part["text"] = " ".join((part["text"] or "").casefold().split()).rstrip(".!")
    return canonical(deed)
