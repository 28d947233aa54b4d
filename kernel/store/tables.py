"""The tables. Times are milliseconds since 1970. A column that would hold text names a row of `payload` instead."""

import enum

from sqlalchemy import BigInteger, Index, Integer, Table
from sqlalchemy import text as sql
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

Long = BigInteger().with_variant(Integer, "sqlite")


class Row(SQLModel, registry=registry()):
    """Has a registry of its own, so that a host's SQLModel tables and cogg's never meet."""

    model_config = {"defer_build": True}


def table(model: type[Row]) -> Table:
    return Row.metadata.tables[model.__name__.lower()]


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=sql(where))


class Origin(enum.StrEnum):
    """Who started a tick, which decides the limits that bind it."""

    PERSON = "person"
    SUBJECT = "subject"
    IDLE = "idle"


class InboxState(enum.StrEnum):
    PENDING = "pending"
    HELD = "held"  # a substrate abstained
    SET_ASIDE = "set_aside"  # it keeps failing, or can never fit
    DONE = "done"
    DROPPED = "dropped"


class AttemptState(enum.StrEnum):
    RUNNING = "running"
    COMMITTED = "committed"
    ABSTAINED = "abstained"
    PERCEIVED = "perceived"  # a sense gave its observation
    HEARD = "heard"  # it was answered, and another answer was chosen
    FAILED = "failed"
    INTERRUPTED = "interrupted"
    SUPERSEDED = "superseded"


class OutboxState(enum.StrEnum):
    PENDING = "pending"
    SENT = "sent"
    FAILED = "failed"


# The chain: append-only, and without content.


class Record(Row, table=True):
    __table_args__ = (_partial("record_tick", "tick", where="tick IS NOT NULL", unique=True),)

    seq: int = Field(primary_key=True, sa_type=Long)
    tick: int | None = Field(default=None, sa_type=Long)  # set on commits
    body: str
    signature: bytes


# Payloads: each piece of text once. Erasure empties a row and keeps its id.


class Payload(Row, table=True):
    __table_args__ = (_partial("payload_tag", "tag", where="tag IS NOT NULL"),)

    id: int = Field(primary_key=True, sa_type=Long)
    salt: bytes | None = None
    tag: int | None = Field(default=None, sa_type=Long)  # a hash, on text that is looked up by value
    text: str | None = None


# The journal: checked by verify, never rebuilt.


class Inbox(Row, table=True):
    __table_args__ = (
        _partial("inbox_open", "state", "priority", "id", where="open = 1"),
        _partial("inbox_reminders", "deliver_by", where="open = 1 AND deliver_by IS NOT NULL"),
        _partial("inbox_wake", "wake", where="open = 1 AND wake IS NOT NULL"),
        _partial("inbox_action", "action", where="action IS NOT NULL"),
        _partial("inbox_key", "key", where="key IS NOT NULL", unique=True),
    )

    id: int = Field(primary_key=True, sa_type=Long)
    kind: str
    origin: str
    priority: int
    state: str = InboxState.PENDING
    open: int = 1  # neither done nor dropped
    at: int = Field(sa_type=Long)
    text: int | None = Field(default=None, sa_type=Long)
    reason: int | None = Field(default=None, sa_type=Long)
    key: int | None = Field(default=None, sa_type=Long)  # idempotency
    lineage: int | None = Field(default=None, sa_type=Long)  # the correlation and causation ids that its sender gave
    deadline: int | None = Field(default=None, sa_type=Long)  # from then on, nothing commits for it
    seals: str | None = None  # its payloads' digests, until a commit signs them
    wake: int | None = Field(default=None, sa_type=Long)  # the key of the wake that fired
    cause: int | None = Field(default=None, sa_type=Long)  # the record that set that wake
    files: int = 0  # images and recordings
    missed: int = 0
    urgency: float = 0
    deliver_by: int | None = Field(default=None, sa_type=Long)  # a reminder: when its reason is sent without a model
    unspoken: int = 0  # a reminder that a model has already passed over
    posted: int = 0  # a reminder that went to the outbox before its commit, as another tick was running
    awaited: int = Field(default=0, sa_type=Long)  # the process that is waiting for the reply
    not_before: int | None = Field(default=None, sa_type=Long)
    strikes: int = 0  # ticks that ended in invalid output
    crashes: int = 0
    crashed_tick: int | None = Field(default=None, sa_type=Long)
    failure: str | None = None
    code: str | None = None
    tick: int | None = Field(default=None, sa_type=Long)
    # A tool_result: its action, how that ended, and the occasion that began the rounds.
    action: int | None = Field(default=None, sa_type=Long)
    outcome: str | None = None
    root: int | None = Field(default=None, sa_type=Long)


class Action(Row, table=True):
    """A tool call. Its commit signs what it is, and this row says how far it has come."""

    __table_args__ = (_partial("action_open", "id", where="open = 1"), Index("action_root", "root", "id"))

    id: int = Field(primary_key=True, sa_type=Long)
    seq: int = Field(sa_type=Long)
    tick: int = Field(sa_type=Long)
    at: int = Field(sa_type=Long)
    occasion: int = Field(sa_type=Long)
    root: int = Field(sa_type=Long)
    round: int
    tool: int = Field(sa_type=Long)
    args: int = Field(sa_type=Long)
    authority: int = Field(sa_type=Long)
    nonce: str
    expires_at: int = Field(sa_type=Long)
    state: str
    code: str | None = None
    open: int = 1
    approval: int | None = Field(default=None, sa_type=Long)  # the record that approves it
    owner: int | None = Field(default=None, sa_type=Long)  # the process that holds the lease
    fence: int = 0
    lease_until: int | None = Field(default=None, sa_type=Long)
    epoch: int = 0  # of erasure, when it was sent
    result: int | None = Field(default=None, sa_type=Long)  # the occasion that tells how it ended


class Attempt(Row, table=True):
    __table_args__ = (
        Index("attempt_occasion", "occasion"),
        _partial("attempt_running", "id", where="state = 'running'"),
        _partial("attempt_self_started", "at", where="origin != 'person'"),
        _partial("attempt_metered", "at", where="metered = 1"),
    )

    id: int = Field(primary_key=True, sa_type=Long)
    occasion: int = Field(sa_type=Long)
    tick: int = Field(sa_type=Long)  # of the head that it was admitted on
    substrate: str
    model: str
    state: str = AttemptState.RUNNING
    hosted: int = 0  # a host holds it, outside the tick lock
    origin: str
    at: int = Field(sa_type=Long)
    ended_at: int | None = Field(default=None, sa_type=Long)
    evidence: int | None = Field(default=None, sa_type=Long)
    seals: str | None = None
    failure: str | None = None
    code: str | None = None
    prompt_tokens: int = 0
    room: int = 0  # the output limit
    usage: str | None = None
    # The reservation while it runs, and then the charge.
    ticks: int = 0
    tokens: int = Field(default=0, sa_type=Long)
    cost: float = 0
    seconds: float = 0
    energy: float = 0
    metered: int = 0  # it counts against money or compute


class File(Row, table=True):
    """An image or a recording that came with a message. Copies share their hash, content and observation."""

    id: int = Field(primary_key=True, sa_type=Long)
    occasion: int = Field(index=True, sa_type=Long)
    type: str
    size: int
    name: int = Field(sa_type=Long)
    hash: int = Field(index=True, sa_type=Long)
    content: int = Field(sa_type=Long)  # as base64
    interruptions: int = 0
    observation: int | None = Field(default=None, sa_type=Long)
    attempt: int | None = Field(default=None, sa_type=Long)  # that made the observation, and seals it
    problem: int | None = Field(default=None, sa_type=Long)  # the notice that says why there is none
    notes: str | None = None  # once admitted, a JSON list of items


class Receipt(Row, table=True):
    attempt: int = Field(primary_key=True, sa_type=Long)
    id: str  # the hash of the body
    body: str


class Health(Row, table=True):
    """A substrate whose last call failed. One that works has no row."""

    substrate: str = Field(primary_key=True)
    failures: int
    since: int = Field(sa_type=Long)
    retry_at: int | None = Field(default=None, sa_type=Long)  # None: parked
    blocked_until: int = Field(default=0, sa_type=Long)  # the server's own Retry-After
    free: int = 0  # the call was never sent, so trying again costs nothing
    once_more: int = 0  # a person has written since
    lost: int = 0  # the subject has been told
    failure: str
    code: str
    action: str | None = None


class Outbox(Row, table=True):
    __table_args__ = (_partial("outbox_unsent", "state", "next_at", where="state != 'sent'"),)

    id: int = Field(primary_key=True, sa_type=Long)
    text: int = Field(sa_type=Long)
    target: str  # a hash of the URL, which may hold a secret
    state: str = OutboxState.PENDING
    at: int = Field(sa_type=Long)
    next_at: int = Field(sa_type=Long)
    tries: int = 0


class Poll(Row, table=True):
    """How the checks of a watched file or tool stand. A check that finds nothing new changes only this."""

    condition: int = Field(primary_key=True, sa_type=Long)
    next_at: int = Field(index=True, sa_type=Long)
    checked_at: int | None = Field(default=None, sa_type=Long)
    seen: int | None = Field(default=None, sa_type=Long)  # a hash, keyed with the condition's erasable salt
    failures: int = 0


class Spend(Row, table=True):
    """A paid attempt, in the ledger that all subjects share."""

    id: int = Field(primary_key=True, sa_type=Long)
    at: int = Field(index=True, sa_type=Long)
    origin: str
    cost: float


# Projections: rebuilt from the chain and the payloads.


class State(Row, table=True):
    id: int = Field(default=1, primary_key=True)
    genesis: str
    public_key: str
    seq: int = Field(sa_type=Long)
    tip: str  # the hash of the newest record
    tick: int = Field(sa_type=Long)
    head: str  # the hash of the newest commit
    settings: int = Field(sa_type=Long)
    hold: str | None = None  # suspended or stopped
    self_grant: int | None = Field(default=None, sa_type=Long)  # the occasion on which this head may update itself
    epoch: int = 0  # raised by each erasure
    erasing: int = 0  # an erasure has not yet been carried to every surface
    revised: int = Field(default=0, sa_type=Long)  # the newest record that makes earlier contexts wrong
    noticed: int = Field(default=0, sa_type=Long)  # the newest notice that the subject has seen
    items: int = Field(default=0, sa_type=Long)  # the highest item id
    summarised: int = Field(default=0, sa_type=Long)  # the newest turn that a summary covers
    unsummarised: int = Field(default=0, sa_type=Long)  # the subject's own turns since then


class Item(Row, table=True):
    """A turn, a passage of a long turn, or a version of a note: a span of one payload."""

    __table_args__ = (_partial("item_source", "source", where="source IS NOT NULL"), Index("item_at", "at"))

    id: int = Field(primary_key=True, sa_type=Long)
    kind: str
    at: int = Field(sa_type=Long)
    text: int = Field(sa_type=Long)
    start: int = 0
    length: int | None = None  # None: the whole text
    speaker: int | None = Field(default=None, sa_type=Long)
    source: int | None = Field(default=None, sa_type=Long)


class Note(Row, table=True):
    __table_args__ = (
        Index("note_key", "key", "version", unique=True),
        Index("note_text", "text"),
        _partial("note_pinned", "item", where="current = 1 AND pinned = 1"),
    )

    item: int = Field(primary_key=True, sa_type=Long)
    key: int = Field(sa_type=Long)
    text: int = Field(sa_type=Long)
    version: int
    current: int = 1
    seq: int = Field(sa_type=Long)  # the record that wrote it
    retired: int | None = Field(default=None, sa_type=Long)  # and the one that wrote the next version
    claimed: str | None = None  # the ids of what it claims, which tell one claim from another
    type: str
    by: str
    inferred: int = 0
    pinned: int = 0
    closed: int = 0
    due: int | None = Field(default=None, sa_type=Long)
    omissions: int | None = Field(default=None, sa_type=Long)


class Citation(Row, table=True):
    item: int = Field(primary_key=True, sa_type=Long)
    source: int = Field(primary_key=True, index=True, sa_type=Long)
    any_of: int = 0


class Claim(Row, table=True):
    __table_args__ = (Index("claim_slot", "subject", "predicate"),)

    item: int = Field(primary_key=True, sa_type=Long)
    subject: int = Field(sa_type=Long)
    predicate: int = Field(sa_type=Long)
    value: int = Field(sa_type=Long)
    actor: int = Field(sa_type=Long)
    stance: str
    mode: str
    functional: int
    valid_from: int | None = Field(default=None, sa_type=Long)
    valid_until: int | None = Field(default=None, sa_type=Long)
    contexts: str  # a JSON list of ids
    confidence: float | None = None
    asserted_at: int = Field(sa_type=Long)
    made: int = Field(sa_type=Long)
    affirmed: int = Field(sa_type=Long)
    trusted: int
    by_host: int


class Scope(Row, table=True):
    """A context that a host's claim has registered."""

    name: int = Field(primary_key=True, sa_type=Long)


class Merge(Row, table=True):
    id: int = Field(primary_key=True, sa_type=Long)  # the record that made it
    source: int = Field(sa_type=Long)
    target: int = Field(sa_type=Long)
    withdrawn: int | None = Field(default=None, sa_type=Long)


class Tombstone(Row, table=True):
    """Stands for an imported id that was itself erased."""

    digest: str = Field(primary_key=True)


class Wake(Row, table=True):
    __table_args__ = (
        _partial("wake_plain", "due_at", "key", where="watch IS NULL"),
        _partial("wake_cue", "watch", "cue", where="watch IS NOT NULL"),
        _partial("wake_own", "key", where="own = 1"),
        _partial("wake_armed", "generation", "key", where="watch IS NOT NULL"),
    )

    key: int = Field(primary_key=True, sa_type=Long)
    generation: int = Field(sa_type=Long)  # the record that set it
    due_at: int | None = Field(default=None, index=True, sa_type=Long)
    awaits: str | None = Field(default=None, index=True)  # the wake kind, if an event can end it
    watch: str | None = None  # the source of its condition, if it has one
    cue: int | None = Field(default=None, sa_type=Long)
    own: int = 0  # a watch that the subject set for itself
    body: str  # the grant, as the chain has it


class Notice(Row, table=True):
    id: int = Field(primary_key=True, sa_type=Long)
    at: int = Field(sa_type=Long)
    type: str
    text: int = Field(sa_type=Long)


class Revision(Row, table=True):
    """One behaviour of a skill, and how it stands."""

    id: int = Field(primary_key=True, sa_type=Long)  # here and in the next two tables, the record that made it
    key: int = Field(index=True, sa_type=Long)
    text: int = Field(index=True, sa_type=Long)
    stage: str
    trial: int | None = Field(default=None, sa_type=Long)  # the newest
    open: int = 0  # that trial has no final verdict
    seed: str | None = None
    places: int = 0  # attempts that it still takes
    looks: int = 0
    tries: int = 0  # trials since the last adoption
    verdict: int | None = Field(default=None, sa_type=Long)  # the newest
    adoption: int | None = Field(default=None, sa_type=Long)
    monitored: int = Field(default=0, sa_type=Long)  # the newest outcome that a whole round of monitoring has seen


class Assignment(Row, table=True):
    """One attempt at a skill's task."""

    __table_args__ = (Index("assignment_trial", "trial", "arm", "graded"),)

    id: int = Field(primary_key=True, sa_type=Long)
    revision: int = Field(index=True, sa_type=Long)
    at: int = Field(sa_type=Long)
    trial: int | None = Field(default=None, sa_type=Long)
    arm: str | None = None
    stratum: int
    episode: int | None = Field(default=None, index=True, sa_type=Long)
    tick: int | None = Field(default=None, sa_type=Long)
    matched: int
    applied: int
    by_model: int
    result: str | None = None
    graded: int | None = Field(default=None, sa_type=Long)  # the newest outcome that counted


class Grading(Row, table=True):
    """An outcome of an attempt at a skill's task or, with no attempt, a verdict."""

    __table_args__ = (Index("grading_attempt", "revision", "attempt"),)

    id: int = Field(primary_key=True, sa_type=Long)
    revision: int = Field(sa_type=Long)
    attempt: int | None = Field(default=None, sa_type=Long)


PROJECTIONS: tuple[type[Row], ...] = (State, Item, Note, Citation, Claim, Scope, Merge, Tombstone, Wake, Notice)
KEPT: tuple[type[Row], ...] = (Record, Payload, Inbox, Action, Attempt, File, Receipt, Health, Outbox, Poll)
PROJECTIONS += (Revision, Assignment, Grading)
SUBJECT_TABLES = (*KEPT, *PROJECTIONS)
