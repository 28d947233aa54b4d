"""What has happened since a place in the chain. It is read from the store, so it has every process's work."""

import enum
import secrets
from typing import Literal, NamedTuple

import sqlalchemy as sa
from pydantic import Field

from cogg.kernel import clock, inbox
from cogg.kernel.actions import journal
from cogg.kernel.chain import log
from cogg.kernel.chain.log import Signed
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.proposal import Transition
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Inbox, Record, table
from cogg.kernel.tick.occasion import RUNNING
from cogg.kernel.values import Moment
from cogg.kernel.views import executions, history

_record = table(Record)
_NEXT = Sql[Record](sa.select(_record).where(_record.c.seq >= param("seq")).order_by(_record.c.seq).limit(100))
_NOT_CHANGES = {"format", "seq", "prev", "at", "changed", "payloads"}


class StreamClass(enum.StrEnum):
    """There is no `partial_result`: only what is committed is streamed."""

    PROGRESS = "progress"
    OBSERVATION = "observation"
    PROPOSAL = "proposal"
    FINAL_RESULT = "final_result"


class RuntimeEvent(executions.AbiObject):
    schema_name: Literal["dcn.runtime-event.v1"] = Field("dcn.runtime-event.v1", alias="schema")
    event_id: str
    event_type: str
    stream_class: StreamClass = Field(alias="class")
    correlation_id: str | None = None
    causation_id: str | None = None
    subject_ref: str
    payload: object
    occurred_at: Moment
    seq: int | None = None  # the newest record that the stream has told of


class Mark(NamedTuple):
    """Cheap to read, and different once there is anything new to tell."""

    seq: int = -1
    pending: int = 0
    approvals: int = 0
    running: tuple[int, ...] = ()


def mark(core: Core) -> Mark:
    if not core.born:
        return Mark()
    with core.read() as tx:
        asking = sum(
            it.state == ActionState.AWAITING_APPROVAL and it.expires_at > tx.now for it in journal.open_actions(tx)
        )
        return Mark(tx.state.seq, inbox.count(tx), asking, tuple(attempt.id for attempt in tx.each(RUNNING)))


def check_place(core: Core, after: int) -> None:
    if after > max(0, newest := mark(core).seq):
        message = f"{core.name} has no event {after}: its newest is {max(0, newest)}."
        raise ConfigError("UNKNOWN_EVENT", message, action="Start again without a last event id.")


def since(core: Core, after: int) -> list[RuntimeEvent]:
    """The next events after a record, one for each record and at most a batch of them."""
    if not core.born:
        return []
    with core.read() as tx:
        return [_event(core, tx, log.parse(row)) for row in tx.all(_NEXT, seq=after + 1)]


def passing(core: Core, event_type: str, payload: object, **fields: object) -> RuntimeEvent:
    """An event that is no record. It says how something stands now, so a client that missed it has lost nothing."""
    now = clock.now()
    known = {"event_id": f"event:{core.name}:passing-{secrets.token_hex(6)}", "subject_ref": f"subject:{core.name}"}
    told = {"event_type": event_type, "class": StreamClass.PROGRESS, "payload": payload}
    return RuntimeEvent.model_validate(known | told | {"occurred_at": clock.stamp(now, core.settings.zone)} | fields)


def _event(core: Core, tx: Tx, signed: Signed) -> RuntimeEvent:
    entry, zone = signed.entry, core.settings.zone
    fields: dict[str, object] = {
        "event_id": f"event:{core.name}:{entry.seq}",
        "occurred_at": clock.stamp(entry.at, zone),
        "seq": entry.seq,
    }
    if entry.commit:
        proposes = entry.commit.transition is Transition.TOOL_ACTION
        row = tx.need(Inbox, entry.commit.occasion.id)
        lineage = executions.lineage(core, tx, row)
        fields |= {
            "event_type": "ActionProposed" if proposes else "ExecutionCompleted",
            "class": StreamClass.PROPOSAL if proposes else StreamClass.FINAL_RESULT,
            "correlation_id": lineage.correlation_id,
            "causation_id": f"event:{core.name}:{row.cause}" if row.root else lineage.execution_id,
            "subject_ref": lineage.execution_id,
            "payload": history.summary(tx, signed, zone),
        }
    else:
        changed = sorted({it.removeprefix("ended_") for it in entry.model_fields_set - _NOT_CHANGES})
        fields |= {
            "event_type": "RecordAppended",
            "class": StreamClass.OBSERVATION,
            "subject_ref": f"subject:{core.name}",
            "payload": {"changed": changed, "notices": [payloads.read(tx, it.text) for it in entry.notices]},
        }
    return RuntimeEvent.model_validate(fields)
