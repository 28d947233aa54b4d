"""The present: everything that a substrate is shown for one attempt. Times are on the subject's own clock."""

import enum
from dataclasses import dataclass

from cogg.kernel.seam.evidence import Packet
from cogg.kernel.seam.proposal import Action, NoteType, Proposal
from cogg.kernel.seam.tools import ActionState, Tool
from cogg.kernel.values import Moment


class OccasionKind(enum.StrEnum):
    EXTERNAL_MESSAGE = "external_message"
    SCHEDULED_WAKE = "scheduled_wake"
    IDLE_WAKE = "idle_wake"
    OPERATOR_WAKE = "operator_wake"
    TOOL_RESULT = "tool_result"
    SENSOR_EVENT = "sensor_event"
    RECOGNITION_EVENT = "recognition_event"
    MEMORY_PRESSURE = "memory_pressure"
    GOAL_DEADLINE = "goal_deadline"
    SUBSTRATE_AVAILABLE = "substrate_available"
    SUBSTRATE_LOST = "substrate_lost"
    SYSTEM_RECOVERY = "system_recovery"


class ItemKind(enum.StrEnum):
    MESSAGE = "message"
    REPLY = "reply"
    RESULT = "result"  # what a tool returned
    IMPORTED = "imported"
    NOTE = "note"


class Standing(enum.StrEnum):
    """Why a note is not simply to be believed, or how a procedure has fared."""

    CONTESTED = "contested"
    UNCERTAIN = "uncertain"
    NOT_NOW = "does not hold now"
    NEEDS_REVIEW = "needs review"
    UNPROVEN = "unproven"
    VALIDATED = "validated"
    REVOKED = "revoked: do not follow"
    WITHHELD = "withheld"  # by a trial, so it is never shown


class Channel(enum.StrEnum):
    """The parts of a present that are fitted, and can be cut, one by one."""

    OCCASION = "occasion"
    CONSTRAINTS = "constraints"  # rules and pinned notes
    COMMITMENTS = "commitments"  # open tasks and coming wakes
    FAILURES = "failures"  # notices
    EXPERIENCES = "experiences"  # recent turns
    EVIDENCE = "evidence"  # recalled turns and notes
    TOOLS = "tools"


@dataclass(frozen=True, slots=True)
class ActionResult:
    """How an action ended. The occasion's `text` is what the tool returned, and its `reason` is the kernel's word."""

    action: Action
    state: ActionState
    request: str  # the start of the message, or the wake's reason, that began these rounds
    rounds_left: int  # tool calls that may still follow


@dataclass(frozen=True, slots=True)
class Occasion:
    id: str
    kind: OccasionKind
    at: Moment  # when the message arrived, or the wake was due
    text: str | None = None  # a message or an event
    reason: str | None = None  # why a wake was set, or what the kernel has to report
    key: str | None = None  # the wake's key
    handle: str | None = None  # what a note cites to name this message as its source
    reminder: bool = False  # a person is to be told the reason
    missed: int = 0  # earlier slots of a repeating wake that this one stands for
    omitted: int = 0  # characters cut from the end of `text` to fit the window
    result: ActionResult | None = None  # on a tool_result


@dataclass(frozen=True, slots=True)
class Item:
    """A turn, a passage of a long turn, or one version of a note."""

    id: str  # its handle: m12 for a turn, n7 for a note
    kind: ItemKind
    text: str
    at: Moment
    speaker: str | None = None  # who said an imported turn
    source_id: str | None = None  # an imported turn's own id
    partial: bool = False  # one passage of a longer text
    key: str | None = None  # from here on, notes only
    type: NoteType | None = None
    version: int | None = None
    pinned: bool = False
    closed: bool = False
    inferred: bool = False  # no person said it
    due: Moment | None = None
    standing: Standing | None = None  # `text` then ends with it, in brackets


@dataclass(frozen=True, slots=True)
class ComingWake:
    key: str
    reason: str
    due_at: Moment | None  # None while it waits for an event
    cron: str | None = None
    reminder: bool = False


@dataclass(frozen=True, slots=True)
class Block:
    """What one tick adds to an append-only context: only what the blocks before it have not shown."""

    at: Moment
    occasion: Occasion
    pinned: tuple[Item, ...] = ()
    recent: tuple[Item, ...] = ()
    memory: tuple[Item, ...] = ()
    again: tuple[Item, ...] = ()  # the best matches that were shown before, for a dialect that repeats them
    wakes: tuple[ComingWake, ...] = ()
    notices: tuple[str, ...] = ()
    inputs: tuple[Packet, ...] = ()
    tools: tuple[Tool, ...] = ()
    self_update_granted: bool = False
    truncated: tuple[Channel, ...] = ()
    answer: Proposal | None = None  # what was committed; None in the newest block


@dataclass(frozen=True, slots=True)
class Coverage:
    channel: Channel
    completed: bool
    truncated: bool


@dataclass(frozen=True, slots=True)
class Present:
    subject: str
    context: str  # names this subject's working context, for a substrate that keeps one
    tick: int  # the last committed tick; this attempt proposes the next
    now: Moment
    persona: str
    occasion: Occasion
    pinned: tuple[Item, ...] = ()  # rules, open tasks and pinned notes, word for word
    recent: tuple[Item, ...] = ()  # the last turns, oldest first; on memory_pressure, the turns to summarise
    memory: tuple[Item, ...] = ()  # what the occasion calls to mind, best first
    wakes: tuple[ComingWake, ...] = ()
    notices: tuple[str, ...] = ()  # from the kernel: a denied wake, a spent budget
    inputs: tuple[Packet, ...] = ()
    tools: tuple[Tool, ...] = ()  # what it may call now, best match first; all of them are in `blocks`
    self_update_granted: bool = False  # a host allows a self_update on this occasion
    coverage: tuple[Coverage, ...] = ()
    # The same present for a model: the context's earlier ticks with their answers, then this one. A prompt is a pure
    # function of `persona`, `blocks` and `repair`, and the prompt of one tick is a prefix of the next.
    blocks: tuple[Block, ...] = ()
    repair: str | None = None  # what was wrong with the last answer to this occasion
