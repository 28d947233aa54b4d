"""What a council's commit signs as its `deliberation`, and what a selection policy is shown."""

import enum

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.evidence import Packet
from cogg.kernel.seam.proposal import Proposal
from cogg.kernel.values import Frozen


class Part(enum.StrEnum):
    PROPOSED = "proposed"
    ABSTAINED = "abstained"
    FAILED = "failed"
    ABSENT = "absent"  # it was not asked, as it is waiting out an earlier failure


class Voice(Frozen):
    """What one member did in one round."""

    member: str
    role: str
    part: Part
    attempts: tuple[int, ...] = ()
    packet: Packet | None = None  # its answer, as an inference from the observations that it was shown
    failure: FailureClass | None = None
    code: str | None = None


class Candidate(Frozen):
    proposal: Proposal
    members: tuple[str, ...] = ()  # those who propose it, in the order of cogg.yaml
    sources: tuple[str, ...] = ()  # the observations under it, each once however many members read it


class Round(Frozen):
    voices: tuple[Voice, ...]
    camps: tuple[tuple[str, ...], ...]  # who agrees with whom after it; more than one camp is a disagreement


class Minutes(Frozen):
    observations: tuple[Packet, ...]
    rounds: tuple[Round, ...]
    candidates: tuple[Candidate, ...]
    selection: str
    chosen: int  # its place among the candidates
    renderer: Voice | None = None
