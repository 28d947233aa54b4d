"""An occasion and its tool rounds as one execution of the Cognitive ABI: its lineage, its state and what came of it."""

import enum
import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import ConfigDict, Field

from cogg.kernel import clock, inbox
from cogg.kernel.actions import journal
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError, FailureClass
from cogg.kernel.seam.proposal import Transition
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Action, Attempt, AttemptState, Inbox, InboxState, table
from cogg.kernel.tick import reports
from cogg.kernel.tick.agenda import Agenda
from cogg.kernel.tick.results import TickResult, TickStatus
from cogg.kernel.values import Frozen, Moment
from cogg.kernel.views.status import PendingOccasion, pending_occasion

# `signed` can be checked offline against the subject's key. `declared` is only cogg's word, which the chain records.
ASSURANCE: dict[str, Literal["signed", "declared", "none"]] = {
    "identity": "signed",
    "authority": "declared",
    "provider": "declared",
    "model": "declared",
    "request_binding": "signed",
    "response_binding": "none",
    "result_binding": "signed",
    "artifact_binding": "none",
    "freshness": "none",
    "privacy": "none",
    "replay_resistance": "signed",
    "finality": "none",
}

_MOST_ATTEMPTS = 64  # of each occasion; a long outage leaves more
_REFUSED = (FailureClass.VALIDATION_FAILED, FailureClass.POLICY_DENIED)
_CLASSES = {Transition.SPEECH: "answer", Transition.REFLECTION: "observation"}

_attempt, _action, _inbox = table(Attempt), table(Action), table(Inbox)
_OPEN = Sql[Inbox](sa.select(_inbox.c.id).where(_inbox.c.open == 1))
_ATTEMPTS = Sql[Attempt](
    sa.select(_attempt).where(_attempt.c.occasion == param("of")).order_by(_attempt.c.id.desc()).limit(_MOST_ATTEMPTS)
)
_ACTIONS = Sql[Action](sa.select(_action).where(_action.c.root == param("root")).order_by(_action.c.id))


class ExecutionState(enum.StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    EXPIRED = "expired"
    FAILED = "failed"

    @property
    def ended(self) -> bool:
        return self not in (ExecutionState.QUEUED, ExecutionState.RUNNING, ExecutionState.WAITING)


class AbiObject(Frozen):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class Lineage(NamedTuple):
    execution_id: str
    correlation_id: str
    causation_id: str | None


class Validation(AbiObject):
    schema_name: Literal["dcn.validation-result.v1"] = Field("dcn.validation-result.v1", alias="schema")
    subject_ref: str
    status: Literal["accepted", "rejected"]


class Node(Frozen):
    """One call of a substrate or a tool."""

    id: str
    name: str
    state: AttemptState | ActionState
    failure: FailureClass | None = None
    code: str | None = None
    validation: Validation | None = None  # of what an attempt proposed


class Continuation(AbiObject):
    schema_name: Literal["dcn.continuation.v1"] = Field("dcn.continuation.v1", alias="schema")
    continuation_id: str
    correlation_id: str
    checkpoint_ref: str  # the subject's head
    waiting_for: tuple[str, ...]
    expires_at: Moment | None


class AuthorityRequirement(AbiObject):
    schema_name: Literal["dcn.authority-requirement.v1"] = Field("dcn.authority-requirement.v1", alias="schema")
    capability: str
    requested_scope: dict[str, Any]
    reason: Literal["required_for_proposed_transition"] = "required_for_proposed_transition"
    continuation_ref: str
    approval: str  # the id to approve or deny


class EvidenceGraphRef(AbiObject):
    schema_name: Literal["dcn.evidence-graph-ref.v1"] = Field("dcn.evidence-graph-ref.v1", alias="schema")
    graph_id: str
    root_commitment: str  # the signed commit
    required_nodes: tuple[str, ...] = ()
    availability_refs: tuple[str, ...]


class Execution(Frozen):
    execution_id: str
    correlation_id: str
    causation_id: str | None
    subject: str
    occasion: str
    state: ExecutionState
    deadline: Moment | None
    result: TickResult | None  # so far, unless the state is `completed`
    result_classes: tuple[str, ...]
    partial: bool  # an action did not succeed, or it ended after some of its rounds had committed
    nodes: tuple[Node, ...]
    continuation: Continuation | None  # while it can still go on
    authority_requirement: AuthorityRequirement | None
    evidence: EvidenceGraphRef | None
    assurance: dict[str, str] | None


def name(subject: str, occasion: int | str, kind: str = "execution") -> str:
    return f"{kind}:{subject}:{occasion}"


def lineage(core: Core, tx: Tx, row: Inbox) -> Lineage:
    """The ids that a sender gave are its text, so they are kept in a payload, as a JSON pair."""
    root = tx.need(Inbox, row.root) if row.root else row
    text = payloads.read(tx, root.lineage)
    correlation, causation = json.loads(text) if text and text != payloads.ERASED else (None, None)
    cause = None if root.cause is None else name(core.name, root.cause, "event")
    return Lineage(name(core.name, root.id), correlation or name(core.name, root.id, "corr"), causation or cause)


def execution(core: Core, occasion: str) -> Execution:
    if core.born:
        with core.read() as tx:
            if row := inbox.get(tx, occasion):
                return _execution(core, tx, tx.need(Inbox, row.root) if row.root else row)
    raise ConfigError("UNKNOWN_EXECUTION", f"{core.name} has no execution {occasion[:40]!r}.")


def open_occasions(core: Core, *, limit: int, after: int) -> list[PendingOccasion]:
    if not core.born:
        return []
    with core.read() as tx:
        ids = sorted(row.id for row in tx.each(_OPEN) if row.id > after)[:limit]  # the inbox is bounded
        return [pending_occasion(tx, tx.need(Inbox, occasion), core.settings.zone) for occasion in ids]


def _execution(core: Core, tx: Tx, root: Inbox) -> Execution:
    ids, actions = lineage(core, tx, root), tx.all(_ACTIONS, root=root.id)
    row, stopped = journal.follow(tx, root.id)
    nodes = tuple(_nodes(core, tx, root, actions))
    state = _state(row, stopped, nodes, late=inbox.is_late(root, tx.now))
    expired = state is ExecutionState.EXPIRED
    result = reports.failed(core, tx, None, reports.expired()) if expired else reports.outcome(core, tx, root.id)
    deadline = clock.stamp_if_any(root.deadline, core.settings.zone)
    resumed_by = name(core.name, root.id, "continuation")
    continuation = asked = evidence = None
    if not state.ended:
        continuation = Continuation(
            continuation_id=resumed_by,
            correlation_id=ids.correlation_id,
            checkpoint_ref=tx.state.head,
            waiting_for=tuple(_obstacles(core, tx, row, result)),
            expires_at=result.action.expires_at if result and result.action and not deadline else deadline,
        )
    if result and (call := result.action) and call.state is ActionState.AWAITING_APPROVAL:
        asked = AuthorityRequirement(
            capability=call.tool, requested_scope=call.args, continuation_ref=resumed_by, approval=call.id
        )
    classes = ["continuation"] * bool(continuation) + ["capability_requirement"] * bool(asked)
    if result and state is ExecutionState.COMPLETED:
        classes.append(_CLASSES.get(result.kind or Transition.NULL, "decision"))
        ticks = (*(action.tick for action in actions), result.tick)
        evidence = EvidenceGraphRef(
            graph_id=name(core.name, root.id, "evidence-graph"),
            root_commitment=result.head,
            availability_refs=tuple(f"/v1/subjects/{core.name}/timeline/{tick}" for tick in ticks),
        )
    whole = state is ExecutionState.COMPLETED and all(it.state == ActionState.SUCCEEDED for it in actions)
    return Execution(
        **ids._asdict(),
        subject=core.name,
        occasion=str(root.id),
        state=state,
        deadline=deadline,
        result=result,
        result_classes=tuple(classes),
        partial=state.ended and bool(actions) and not whole,
        nodes=nodes,
        continuation=continuation,
        authority_requirement=asked,
        evidence=evidence,
        assurance=dict(ASSURANCE) if evidence else None,
    )


def _state(row: Inbox, stopped: Action | None, nodes: tuple[Node, ...], *, late: bool) -> ExecutionState:
    """`row` is the newest occasion of the rounds, and `stopped` the action that they have come to."""
    if row.state == InboxState.DROPPED:
        return ExecutionState.EXPIRED if row.code == inbox.EXPIRED else ExecutionState.CANCELLED
    if stopped and stopped.state == ActionState.CANCELLED:
        return ExecutionState.CANCELLED
    if row.state == InboxState.DONE and not stopped:
        return ExecutionState.COMPLETED
    if row.state == InboxState.SET_ASIDE:
        return ExecutionState.FAILED
    if late:
        return ExecutionState.EXPIRED
    if any(node.state in (AttemptState.RUNNING, ActionState.READY, ActionState.DISPATCHED) for node in nodes):
        return ExecutionState.RUNNING
    return ExecutionState.WAITING if nodes or row.failure else ExecutionState.QUEUED


def _nodes(core: Core, tx: Tx, root: Inbox, actions: list[Action]) -> Iterator[Node]:
    yield from _attempts(core, tx, root.id)
    for action in actions:
        named, tool = name(core.name, journal.name(action.id), "action"), payloads.read(tx, action.tool)
        yield Node(id=named, name=tool, state=ActionState(action.state), code=action.code)
        if action.result:
            yield from _attempts(core, tx, action.result)


def _attempts(core: Core, tx: Tx, occasion: int) -> Iterator[Node]:
    for row in reversed(tx.all(_ATTEMPTS, of=occasion)):
        named, failure = name(core.name, row.id, "attempt"), FailureClass(row.failure) if row.failure else None
        judged = row.state == AttemptState.COMMITTED or failure in _REFUSED
        validation = Validation(subject_ref=named, status="rejected" if failure else "accepted") if judged else None
        state = AttemptState(row.state)
        yield Node(id=named, name=row.substrate, state=state, failure=failure, code=row.code, validation=validation)


def _obstacles(core: Core, tx: Tx, row: Inbox, result: TickResult | None) -> Iterator[str]:
    agenda = Agenda(tx, core.settings)
    if tx.state.hold:
        yield agenda.explain().reason
    elif result and result.waiting_for:
        yield result.waiting_for
    elif result and result.status is TickStatus.ABSTAINED:
        yield "Its substrate abstained. Evidence or a retry takes it up again."
    elif row.open and (wait := agenda.obstacle(row)):
        yield wait.reason
