"""What an invocation is answered with, whether or not its caller waited."""

import re
from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated, Any, Literal, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Header
from pydantic_core import to_jsonable_python
from starlette.responses import JSONResponse, Response

from cogg.api.admission import ABI_VERSION
from cogg.api.invocations import Admitted
from cogg.http import errors
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.proposal import Abstention
from cogg.kernel.tick.results import TickResult, TickStatus
from cogg.kernel.values import Frozen
from cogg.kernel.views.executions import AuthorityRequirement, Execution, ExecutionState, Node

T = TypeVar("T")

MAX_WAITING = 256

Prefer = Annotated[str | None, Header(description="`respond-async` answers 202 at once.")]

_ASYNC = re.compile(r"(?:^|,)\s*respond-async\s*(?:[,;]|$)", re.IGNORECASE)
_ENDINGS = {ExecutionState.CANCELLED: HTTPStatus.CONFLICT}  # and not 503, which asks for another try


class Reply(Frozen):
    """With any status but the first two, the occasion is stored and is not answered yet."""

    status: Literal["speech", "no_external_speech", "accepted", "waiting", "abstained", "suspended"]
    tick: int | None = None
    occasion: str
    speech: str | None = None
    execution_id: str
    correlation_id: str
    causation_id: str | None = None
    state: ExecutionState
    abi_version: str = ABI_VERSION
    admission: Literal["accepted", "accepted_with_declared_constraints"] = "accepted"
    constraints: tuple[str, ...] | None = None
    continuation_ref: str | None = None
    waiting_for: str | None = None
    abstention: Abstention | None = None
    authority_requirement: AuthorityRequirement | None = None
    partial: bool | None = None
    nodes: tuple[Node, ...] | None = None  # given when it is partial
    unperceived: tuple[str, ...] | None = None  # why a file was not seen or heard


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    HTTPStatus.OK.value: {"model": Reply},
    HTTPStatus.ACCEPTED.value: {"model": Reply},
}


class Waiting:
    """The threads of the callers who wait for a tick. They are kept apart, so that reads never queue behind them."""

    def __init__(self) -> None:
        self._threads = CapacityLimiter(MAX_WAITING)

    def check(self) -> None:
        if not self._threads.available_tokens:
            message, action = f"{MAX_WAITING} requests wait for a tick already.", "Send `Prefer: respond-async`."
            raise CoggError(FailureClass.RESOURCE_EXHAUSTED, "TOO_MANY_WAITING", message, action=action, retry_after=1)

    async def run(self, work: Callable[[], T]) -> T:
        return await to_thread.run_sync(work, limiter=self._threads, abandon_on_cancel=True)


def is_async(prefer: str | None) -> bool:
    return bool(prefer and _ASYNC.search(prefer))


def is_plain(result: TickResult) -> bool:
    """One tick answered it, so the reply needs no look at the execution."""
    return result.status is TickStatus.COMMITTED and not (result.action or result.began)


def answered(admitted: Admitted, result: TickResult) -> Response:
    fields = {**admitted.lineage._asdict(), "occasion": admitted.occasion, "state": ExecutionState.COMPLETED}
    return _render(fields | _admission(admitted.constraints) | _speech(result), HTTPStatus.OK)


def accepted(execution: Execution, constraints: tuple[str, ...] = ()) -> Response:
    """For a caller who does not wait."""
    fields = _standing(execution) | _admission(constraints) | {"status": "accepted"}
    return _render(fields, HTTPStatus.ACCEPTED, {"Preference-Applied": "respond-async"})


def waited(execution: Execution, result: TickResult | None, constraints: tuple[str, ...] = ()) -> Response:
    """For a caller who has waited. `result` is what its last tick met, which may be out of date."""
    fields = _standing(execution) | _admission(constraints)
    result = execution.result if execution.state.ended and execution.state is not ExecutionState.FAILED else result
    if result is None:
        return _render(fields | {"status": "waiting"}, HTTPStatus.ACCEPTED)
    if execution.state is ExecutionState.COMPLETED:
        return _render(fields | _speech(result), HTTPStatus.OK)
    fields |= {"tick": result.tick, "waiting_for": result.waiting_for, "abstention": result.abstention}
    if result.error and result.error.failure_class is not FailureClass.AUTHORITY_REQUIRED:
        causes = tuple(node.id for node in execution.nodes if node.failure)
        error = errors.named(result.error, caused_by=causes)
        told = {key: value for key, value in fields.items() if value is not None} | {"status": result.status}
        return errors.respond(error, _ENDINGS.get(execution.state), **to_jsonable_python(told))
    held = result.status in (TickStatus.ABSTAINED, TickStatus.SUSPENDED)
    return _render(fields | {"status": result.status.value if held else "waiting"}, HTTPStatus.ACCEPTED)


def _standing(execution: Execution) -> dict[str, object]:
    names = ("execution_id", "correlation_id", "causation_id", "occasion", "state", "authority_requirement")
    fields = {name: getattr(execution, name) for name in names}
    if execution.continuation:
        fields["continuation_ref"] = execution.continuation.continuation_id
    return fields | ({"partial": True, "nodes": execution.nodes} if execution.partial else {})


def _admission(constraints: tuple[str, ...]) -> dict[str, object]:
    if constraints:
        return {"admission": "accepted_with_declared_constraints", "constraints": constraints}
    return {"admission": "accepted"}


def _speech(result: TickResult) -> dict[str, object]:
    status = "no_external_speech" if result.speech is None else "speech"
    return {"status": status, "tick": result.tick, "speech": result.speech, "unperceived": result.unperceived or None}


def _render(fields: dict[str, object], status: HTTPStatus, headers: dict[str, str] | None = None) -> Response:
    reply = Reply.model_validate(fields)
    where = {
        "Location" if status is HTTPStatus.ACCEPTED else "Content-Location": f"/v1/executions/{reply.execution_id}"
    }
    return Response(reply.model_dump_json(exclude_none=True), status, (headers or {}) | where, JSONResponse.media_type)
