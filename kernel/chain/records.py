"""What the chain signs. A record holds no content: every `Text` is the id of a payload whose digest it seals."""

import enum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.present import Channel, ItemKind, OccasionKind, Standing
from cogg.kernel.seam.proposal import Mode, NoteType, Stance, Transition, WakeKind
from cogg.kernel.seam.substrate import Usage
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.seam.watch import Source
from cogg.kernel.skills.records import SkillRecord
from cogg.kernel.store.tables import Action, Origin
from cogg.kernel.values import Frozen

Text = int


class EventType(enum.StrEnum):
    OCCASION = "occasion"
    SUBSTRATE_INVOKED = "substrate_invoked"
    SUBSTRATE_EMISSION = "substrate_emission"
    SUBSTRATE_FAILED = "substrate_failed"
    SUBSTRATE_ABSTAINED = "substrate_abstained"
    CONTRADICTION_DETECTED = "contradiction_detected"
    TRANSITION_SELECTED = "transition_selected"
    NULL_SELECTED = "null_selected"
    MEMORY_WRITE_COMMITTED = "memory_write_committed"
    WAKE_GRANTED = "wake_granted"
    WAKE_DENIED = "wake_denied"
    WATCH_FAILING = "watch_failing"
    BUDGET_EXHAUSTED = "budget_exhausted"
    SKILL_JUDGED = "skill_judged"
    SUBSTRATE_PARKED = "substrate_parked"
    SUBSTRATE_REPLACED = "substrate_replaced"
    SETTINGS_CHANGED = "settings_changed"
    OCCASION_SET_ASIDE = "occasion_set_aside"
    PERCEPTION_FAILED = "perception_failed"
    RECOVERY_STARTED = "recovery_started"
    ACTION_INTENDED = "action_intended"
    APPROVAL_REQUESTED = "approval_requested"
    ACTION_CANCELLED = "action_cancelled"
    OUTCOME_UNKNOWN = "outcome_unknown"
    TOOLS_UNAVAILABLE = "tools_unavailable"


class Author(enum.StrEnum):
    """Who wrote a note."""

    PERSON = "person"  # the model, from a person's own words
    MODEL = "model"
    SENSE = "sense"  # from an image or a recording
    HOST = "host"  # a command or the Python API


class Owner(enum.StrEnum):
    """Who set a wake."""

    SUBJECT = "subject"
    PERSON = "person"
    CONFIG = "config"
    TASK = "task"
    IDLE = "idle"


class Clamp(enum.StrEnum):
    """Why a wake was not granted as asked."""

    MINIMUM_INTERVAL = "minimum_interval"
    HOURLY_TICKS = "hourly_ticks"
    DAILY_TICKS = "daily_ticks"
    IDLE_BACKOFF = "idle_backoff"
    HOST_LOAD = "host_load"
    NOT_A_REMINDER = "not_a_reminder"


class Hold(enum.StrEnum):
    SUSPENDED = "suspended"
    STOPPED = "stopped"
    RESUMED = "resumed"


class Ruling(enum.StrEnum):
    APPROVED = "approved"
    DENIED = "denied"
    CANCELLED = "cancelled"
    SUCCEEDED = "succeeded"  # what a person found of an unknown outcome
    FAILED = "failed"


class Turn(Frozen):
    """Something said. A long one takes an item id for each passage, counting up from `item`."""

    item: int
    kind: ItemKind
    at: int
    text: Text
    passages: tuple[tuple[int, int], ...] = ()  # start and length
    speaker: Text | None = None
    source: Text | None = None


class Claimed(Frozen):
    subject: Text
    predicate: Text
    value: Text  # as canonical JSON
    actor: Text
    stance: Stance
    mode: Mode
    functional: bool
    valid_from: int | None = None
    valid_until: int | None = None
    contexts: tuple[Text, ...] = ()
    confidence: float | None = None
    asserted_at: int
    made: int  # the record that first held it, which orders it whatever the clock said
    affirmed: int  # the record in which someone last stood behind it
    trusted: bool
    by_host: bool = False


class NoteVersion(Frozen):
    item: int
    key: Text
    version: int
    type: NoteType
    text: Text
    by: Author
    inferred: bool = False
    pinned: bool = False
    closed: bool = False
    due: int | None = None
    sources: tuple[int, ...] = ()
    any_of: tuple[int, ...] = ()
    omissions: Text | None = None
    claim: Claimed | None = None


class Watched(Frozen):
    """What makes a wake a watch."""

    source: Source
    condition: Text  # as JSON, stored anew at each arming
    cue: Text | None = None  # what it is looked up by: a word, a key, a predicate, or the condition itself
    since: int  # when its coverage began
    silence: bool = False
    repeat: bool = False
    excerpt: bool = False  # a host lets the subject see the end of the file


class Fired(Frozen):
    """A watch has put an occasion in the inbox."""

    key: Text
    generation: int
    reason: Text
    sources: tuple[Text, ...]  # the texts that the reason was made from


class WakeGrant(Frozen):
    """A wake: what was asked, what was granted, and why they differ."""

    key: Text
    kind: WakeKind
    owner: Owner
    reason: Text | None = None
    after: int | None = None
    cron: str | None = None
    requested_at: int | None = None
    due_at: int | None = None
    clamps: tuple[Clamp, ...] = ()
    reminder: bool = False
    unnamed: bool = False  # the kernel chose the key
    urgency: float | None = None
    expected_value: float | None = None
    streak: int = 0  # idle wakes in a row
    watch: Watched | None = None

    @property
    def texts(self) -> set[Text]:
        parts = (self.key, self.reason, *((self.watch.condition, self.watch.cue) if self.watch else ()))
        return {part for part in parts if part}


class Notification(Frozen):
    """Something that the subject and its user are both told."""

    type: EventType
    text: Text


class Charge(Frozen):
    ticks: int = 0
    tokens: int = 0
    cost: float = 0
    seconds: float = 0
    energy: float = 0


class Binding(Frozen):
    """One attempt: which substrate was asked, and what came of it."""

    attempt: int
    substrate: str
    model: str
    failure: FailureClass | None = None
    code: str | None = None
    usage: Usage | None = None
    charge: Charge


class Event(Frozen):
    """A node of the causal graph. `after` lists its causes by their place in the same commit.

    An event without any follows from the commit's parent and from the occasion's `cause`.
    """

    type: EventType
    at: int
    after: tuple[int, ...] = ()
    attempt: int | None = None


class Occasioned(Frozen):
    """The occasion that a commit consumed."""

    id: int
    kind: OccasionKind
    origin: Origin
    at: int
    text: Text | None = None
    reason: Text | None = None
    key: Text | None = None
    wake: Text | None = None
    cause: int | None = None
    reminder: bool = False
    missed: int = 0
    action: int | None = None
    outcome: ActionState | None = None


class Perceived(Frozen):
    """A file of the message that a commit consumed, and the notes under which it admitted the observation."""

    id: int
    name: Text
    hash: Text
    observation: Text | None = None
    notes: tuple[int, ...] = ()


class ShownWake(Frozen):
    key: Text
    reason: Text | None = None
    due_at: int | None = None
    cron: str | None = None
    reminder: bool = False


class Manifest(Frozen):
    """What one block of a context showed. A prompt is a pure function of its context's manifests."""

    at: int
    seq: int  # the newest record when it was built
    epoch: int = 0
    settings: Text
    first: int  # the tick that began this generation of the context
    dialect: str | None = None
    tokens: int = 0
    last_item: int = 0  # the newest item; a message is shown under the handle that comes after it
    omitted: int = 0
    pinned: tuple[int, ...] = ()
    recent: tuple[int, ...] = ()
    memory: tuple[int, ...] = ()
    again: tuple[int, ...] = ()
    procedures: tuple[int, ...] = ()  # those that recall found, whether or not they were shown
    marks: dict[int, Standing] = Field(default_factory=dict)
    wakes: tuple[ShownWake, ...] = ()
    notices: tuple[int, ...] = ()
    woken: tuple[Text, ...] = ()  # the reasons of wakes that waited for this occasion
    evidence: Text | None = None
    repair: Text | None = None
    tools: Text | None = None
    rounds_left: int = 0
    self_update_granted: bool = False
    brief: Text | None = None
    shared: bool = False  # other substrates may go on from this block
    truncated: tuple[Channel, ...] = ()


class Intent(Frozen):
    """A tool call, which may be sent only once this is signed."""

    id: int
    tool: Text
    args: Text  # as canonical JSON
    root: int  # the occasion that began its rounds
    round: int
    authority: Text  # the settings under which they began
    nonce: str  # keeps its key apart from those of a restored copy
    expires_at: int
    sources: tuple[int, ...] = ()
    asks: bool = False

    def matches(self, row: Action | None) -> bool:
        return all(getattr(row, name, None) == value for name, value in self if name in Action.model_fields)


class Decision(Frozen):
    action: int
    tool: Text
    args: Text
    ruling: Ruling


class SelfGrant(Frozen):
    """A host's leave for one self_update. Any commit ends it."""

    head: str
    occasion: int


class Commit(Frozen):
    tick: int
    parent: str
    occasion: Occasioned
    transition: Transition
    text: Text | None = None
    sources: tuple[int, ...] = ()
    action: Intent | None = None
    awaited: bool = False
    uncertainties: tuple[Text, ...] = ()
    cancelled: tuple[Text, ...] = ()  # the wakes that the proposal cancelled
    present: Manifest | None = None  # None where the kernel delivered a reminder by itself
    bindings: tuple[Binding, ...] = ()
    deliberation: Text | None = None  # JSON: how the transition was chosen, where there were several answers
    events: tuple[Event, ...]
    frontier: tuple[int, ...]


class Genesis(Frozen):
    subject: str
    public_key: str


class KeyChange(Frozen):
    """The key that signs from the next record on.

    A rotation is signed by the key before. An adoption is signed by the new key itself, for want of the old one, so
    only the new key vouches for what follows.
    """

    public_key: str
    adopted: bool = False


class Merging(Frozen):
    source: Text
    target: Text


class Erasure(Frozen):
    """Authorises the emptying of payloads. A later one that is `finished` says that no copy is left."""

    payloads: tuple[int, ...] = ()
    tombstones: tuple[str, ...] = ()
    finished: bool = False


class Entry(BaseModel):
    """The body of one record: a commit, or a change by a host or the kernel. It is filled in and then appended."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    format: Literal[1] = 1
    seq: int = 0
    prev: str | None = None
    at: int = 0
    genesis: Genesis | None = None
    commit: Commit | None = None
    settings: Text | None = None
    changed: tuple[str, ...] = ()  # the names of the settings that differ
    hold: Hold | None = None
    decision: Decision | None = None
    self_grant: SelfGrant | None = None
    key: KeyChange | None = None
    merge: Merging | None = None
    unmerge: int | None = None
    skill: SkillRecord | None = None
    erasure: Erasure | None = None
    turns: list[Turn] = Field(default_factory=list)
    notes: list[NoteVersion] = Field(default_factory=list)
    files: list[Perceived] = Field(default_factory=list)
    ended_wakes: list[Text] = Field(default_factory=list)
    wakes: list[WakeGrant] = Field(default_factory=list)
    fired: list[Fired] = Field(default_factory=list)
    notices: list[Notification] = Field(default_factory=list)
    summarised: tuple[int, int] | None = None  # up to which turn, and how many turns that is
    payloads: dict[int, str] = Field(default_factory=dict)
