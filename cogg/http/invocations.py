"""The routes that give a subject an occasion, and those that follow what comes of it."""

import asyncio
import base64
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, Header, Query, Request
from pydantic import Field, PlainValidator, WithJsonSchema
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from cogg.api.admission import Requirements
from cogg.api.arguments import Body
from cogg.api.daemon import Daemon
from cogg.api.invocations import Admitted
from cogg.api.subject import OPERATOR_REASON, Subject
from cogg.api.texts import Attachment
from cogg.http import errors, replies, streams
from cogg.http.replies import Prefer, Waiting
from cogg.kernel import clock
from cogg.kernel.actions.decisions import Cancellation
from cogg.kernel.failures import CoggError, ConfigError
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.proposal import Key
from cogg.kernel.values import Frozen
from cogg.kernel.views.executions import Execution, ExecutionState

IdempotencyKey = Annotated[
    str | None, Header(description="Sending it again stores nothing, and gets the first result.")
]
Place = Annotated[int | None, Field(ge=0, le=2**53)]


def _decoded(data: object) -> bytes:
    try:
        if isinstance(data, str):
            return base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        pass
    raise ValueError("it must be base64")


class File(Frozen):
    name: Key
    data: Annotated[bytes, PlainValidator(_decoded), WithJsonSchema({"type": "string", "contentEncoding": "base64"})]


class Observed(Requirements, Body):
    text: str


class Said(Requirements, Body):
    text: str = Field("", description="It may be left out when there is an attachment.")
    attachments: tuple[File, ...] = Field((), max_length=100)


class Woken(Requirements, Body):
    reason: str = OPERATOR_REASON


class CancellationRequest(Body):
    """Only the id in the path counts. The token is the authority."""

    schema_name: Literal["dcn.cancellation-request.v1"] | None = Field(None, alias="schema")
    execution_id: Key | None = None
    reason: Key | None = None
    authority_ref: Key | None = None
    requested_at: Key | None = None


class Cancelled(Frozen):
    status: Cancellation
    execution: Execution | None = None


_WOKEN = Woken()


def router(daemon: Daemon, waiting: Waiting) -> APIRouter:
    routes, opened = APIRouter(prefix="/v1", tags=["invocations"]), streams.Streams(daemon)

    async def invoke(
        request: Request,
        kind: OccasionKind,
        text: str,
        requirements: Requirements,
        *,
        key: str | None,
        wait: bool,
        attach: Sequence[Attachment] = (),
    ) -> Response:
        subject: Subject
        admitted: Admitted | None = None

        def store() -> None:
            nonlocal subject, admitted
            subject = daemon.subject(request.path_params["name"])
            admitted = subject.invoke(kind, text, requirements, key=key, attach=attach, awaited=wait)
            request.scope["cogg.execution"] = admitted.lineage.execution_id

        def answer() -> Response:
            if admitted is None:  # with no deadline to watch, one thread does it all
                store()
            assert admitted
            if not wait:
                return replies.accepted(subject.execution(admitted.occasion), admitted.constraints)
            if replies.is_plain(result := subject.wait_for(admitted)):
                return replies.answered(admitted, result)
            return replies.waited(subject.execution(admitted.occasion), result, admitted.constraints)

        async def notice_a_hang_up() -> None:
            await request.receive()  # after the body, only a disconnect can come
            if wait and admitted:
                with suppress(CoggError):
                    await run_in_threadpool(subject.stop_waiting, admitted)

        noticing = asyncio.ensure_future(notice_a_hang_up())
        try:
            if not wait:
                return await run_in_threadpool(answer)
            waiting.check()
            if requirements.deadline is None:
                return await waiting.run(answer)
            await run_in_threadpool(store)
            assert admitted
            # The kernel keeps the deadline. This only lets the caller go, if it stands behind another's long tick.
            left = None if admitted.deadline is None else (admitted.deadline + 1 - clock.now()) / clock.SECOND
            with anyio.move_on_after(left):
                return await waiting.run(answer)
            execution = await run_in_threadpool(subject.execution, admitted.occasion)
            return replies.waited(execution, execution.result, admitted.constraints)
        except CoggError as error:
            ids = {"correlation_id": requirements.correlation_id, "causation_id": requirements.causation_id}
            fields = {"admission": "rejected", "state": "rejected", **ids}
            if admitted:
                fields = {"admission": "accepted", "occasion": admitted.occasion, **admitted.lineage._asdict()}
            return errors.respond(error.envelope, errors.status_of(error), **fields)
        finally:
            noticing.cancel()

    def find(execution_id: str) -> tuple[Subject, str]:
        """A continuation's id names its execution too."""
        kind, name, occasion = (*execution_id.split(":", 2), "", "")[:3]
        if kind not in ("execution", "continuation") or name not in daemon.project.config.subjects:
            raise ConfigError("UNKNOWN_EXECUTION", f"There is no execution {execution_id[:120]!r}.")
        return daemon.subject(name), occasion

    @routes.post("/subjects/{name}/messages", responses=replies.DOCUMENTED)
    async def message(
        request: Request, name: str, said: Said, idempotency_key: IdempotencyKey = None, prefer: Prefer = None
    ) -> Response:
        """Store a message, and tick until it is settled."""
        kind, files = OccasionKind.EXTERNAL_MESSAGE, [Attachment(it.name, it.data) for it in said.attachments]
        wait = not replies.is_async(prefer)
        return await invoke(request, kind, said.text, said, key=idempotency_key, wait=wait, attach=files)

    @routes.post("/subjects/{name}/events", status_code=HTTPStatus.ACCEPTED, response_model=replies.Reply)
    async def event(request: Request, name: str, seen: Observed, idempotency_key: IdempotencyKey = None) -> Response:
        """Store something that a program observed. Its tick is bound by every limit, so the answer does not wait."""
        return await invoke(request, OccasionKind.SENSOR_EVENT, seen.text, seen, key=idempotency_key, wait=False)

    @routes.post("/subjects/{name}/wake", responses=replies.DOCUMENTED)
    async def wake(
        request: Request, name: str, why: Woken = _WOKEN, idempotency_key: IdempotencyKey = None, prefer: Prefer = None
    ) -> Response:
        """Give the subject a tick now, as its operator."""
        wait = not replies.is_async(prefer)
        return await invoke(request, OccasionKind.OPERATOR_WAKE, why.reason, why, key=idempotency_key, wait=wait)

    @routes.get("/subjects/{name}/events", response_class=StreamingResponse, responses=streams.DOCUMENTED)
    async def follow_subject(
        name: str, after: Annotated[Place, Query()] = None, last_event_id: Annotated[Place, Header()] = None
    ) -> StreamingResponse:
        """The subject's events from now on, or after the one that is named."""
        place = after if last_event_id is None else last_event_id
        return opened.respond(name, await run_in_threadpool(lambda: daemon.subject(name).follow(place)))

    @routes.get("/executions/{execution_id}")
    def execution(execution_id: str) -> Execution:
        subject, occasion = find(execution_id)
        return subject.execution(occasion)

    @routes.get("/executions/{execution_id}/events", response_class=StreamingResponse, responses=streams.DOCUMENTED)
    async def follow_execution(execution_id: str) -> StreamingResponse:
        """The execution each time that it changes. The stream ends with its `final_result`."""
        subject, occasion = await run_in_threadpool(find, execution_id)
        return opened.respond(subject.name, await run_in_threadpool(subject.follow_execution, occasion))

    @routes.post("/executions/{execution_id}/cancel")
    def cancel(execution_id: str, asked: CancellationRequest | None = None) -> Cancelled:
        """Stop an execution, in whichever process it runs. `status` says whether that was still possible."""
        if asked and asked.execution_id not in (None, execution_id):
            raise ConfigError("INVALID_BODY", "The body names another execution than the path.")
        try:
            subject, occasion = find(execution_id)
            before = subject.execution(occasion)
        except ConfigError:
            return Cancelled(status=Cancellation.UNKNOWN_EXECUTION)
        if before.state is ExecutionState.EXPIRED:
            return Cancelled(status=Cancellation.ALREADY_COMPLETED, execution=before)
        return Cancelled(status=subject.cancel(occasion), execution=subject.execution(occasion))

    return routes
