"""What the chain signs about skills. Each is a record of its own, known by its `seq`, and holds no content."""

import enum

from cogg.kernel.seam.proposal import Transition
from cogg.kernel.skills.policy import SkillPolicy
from cogg.kernel.values import Frozen

Text = int


class Stage(enum.StrEnum):
    PROPOSED = "proposed"
    TRIALED = "trialed"
    ADOPTED = "adopted"
    REVOKED = "revoked"


class Arm(enum.StrEnum):
    TREATMENT = "treatment"  # shown the skill
    BASELINE = "baseline"  # the skill was withheld
    MONITOR = "monitor"  # after adoption


class Result(enum.StrEnum):
    SUCCESS = "success"
    PARTIAL = "partial"
    FAILURE = "failure"
    ABORTED = "aborted"
    UNKNOWN = "unknown"


class Observer(enum.StrEnum):
    """The last two are kept for audit, and never count."""

    TOOL = "tool"
    PERSON = "person"
    MODEL = "model"
    IMPORTED = "imported"


class Comparison(enum.StrEnum):
    IMPROVED = "improved"
    NOT_IMPROVED = "not_improved"
    INSUFFICIENT = "insufficient"
    SAFETY_FAILURE = "safety_failure"
    WITHDRAWAL = "withdrawal"


class Ground(enum.StrEnum):
    """Why a verdict came out as it did."""

    BETTER = "better"
    UNCLEAR = "unclear"
    WORSE = "worse"
    TOO_FEW = "too_few"
    EMPTY_STRATUM = "empty_stratum"
    MISSING = "missing_outcomes"
    NOT_APPLIED = "not_applied"
    POLICY_CHANGED = "policy_changed"
    HOLDING = "holding"
    DEGRADED = "degraded"
    SEVERE = "severe_failure"
    WITHDRAWN = "withdrawn"


class Purpose(enum.StrEnum):
    LOOK = "look"
    MONITORING = "monitoring"
    SAFETY = "safety"
    WITHDRAWAL = "withdrawal"


class Revised(Frozen):
    """The rest of a revision's behaviour, beside the text of its note."""

    key: Text
    family: Text
    when: tuple[Text, ...] = ()  # it applies to an occasion that has one of these phrases
    tool: Text | None = None  # whose result grades an attempt


class Decision(Frozen):
    """What one commit made of procedures, as item ids."""

    tick: int
    episode: int  # the occasion that began it, which its tool rounds share
    transition: Transition
    retrieved: tuple[int, ...] = ()
    shown: tuple[int, ...] = ()
    used: tuple[int, ...] = ()  # everything that it cited
    applied: tuple[int, ...] = ()  # the procedures that its speech or action rests on
    revisions: tuple[int, ...] = ()  # and their revisions


class Trial(Frozen):
    policy: SkillPolicy
    alpha: float
    seed: str
    strata: tuple[Text, ...]
    weights: tuple[float, ...]


class Attempted(Frozen):
    trial: int | None = None
    arm: Arm | None = None
    stratum: int = 0
    episode: int | None = None  # None for a host's attempt
    tick: int | None = None
    matched: bool = True  # within the skill's stated conditions
    applied: bool = False
    by_model: bool = False


class Observed(Frozen):
    attempt: int
    status: Result
    observer: Observer
    counted: bool
    result: Result | None = None  # the attempt's, from here on
    terminal: bool = True
    severe: bool = False
    corrects: bool = False  # the attempt's earlier outcomes
    by: Text | None = None
    key: Text | None = None
    comment: Text | None = None


class Sample(Frozen):
    attempt: int
    arm: Arm
    stratum: int = 0
    result: Result | None = None  # None: missing
    outcome: int | None = None  # the newest record that the result rests on
    applied: bool = False
    by_model: bool = False


class Inputs(Frozen):
    """All that a verdict depends on."""

    purpose: Purpose
    stage: Stage
    policy: SkillPolicy
    policy_current: bool = True
    alpha: float = 0
    look: int = 0  # counted from 1
    weights: tuple[float, ...] = ()
    samples: tuple[Sample, ...] = ()
    baseline: tuple[float, ...] = ()  # for monitoring: each stratum's success rate without the skill, at adoption


class Finding(Frozen):
    comparison: Comparison
    ground: Ground
    stage: Stage
    final: bool = True  # no trial goes on
    effect: float | None = None
    lower: float | None = None
    upper: float | None = None


class Judged(Frozen):
    trial: int | None = None
    inputs: Inputs
    finding: Finding


class SkillRecord(Frozen):
    """Exactly one of the last six fields. All but a decision are about one revision."""

    revision: int | None = None
    procedure: Text | None = None  # that revision's text, with which the record's own texts are erased
    revised: Revised | None = None
    decision: Decision | None = None
    trial: Trial | None = None
    attempt: Attempted | None = None
    outcome: Observed | None = None
    verdict: Judged | None = None

    def texts(self) -> list[Text]:
        revised, outcome = self.revised, self.outcome
        named = (
            *((revised.family, revised.tool, *revised.when) if revised else ()),
            *(self.trial.strata if self.trial else ()),
            *((outcome.by, outcome.key, outcome.comment) if outcome else ()),
        )
        return [text for text in named if text]
