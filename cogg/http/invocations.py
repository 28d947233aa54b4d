"""The routes that give a subject an occasion, and those that follow what comes of it."""

from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from cogg.api.daemon import Daemon
from cogg.api.feeds import SubjectFeed
from cogg.api.ticker import Body
from cogg.http import errors
from cogg.http.streams import DOCUMENTED, Streams
from cogg.kernel.tick.results import TickStatus
from cogg.kernel.values import Frozen


class Said(Body):
    text: str


class Reply(Frozen):
    """With any status but the first two, the message is stored and is not answered yet."""

    status: Literal["speech", "no_external_speech", "waiting", "abstained", "suspended"]
    tick: int
    occasion: str | None
    speech: str | None = None
    waiting_for: str | None = None


def router(daemon: Daemon) -> APIRouter:
    routes, streams = APIRouter(prefix="/v1", tags=["invocations"]), Streams(daemon)

    @routes.post("/subjects/{name}/messages", response_model=Reply, response_model_exclude_none=True)
    def message(
        name: str, said: Said, response: Response, idempotency_key: Annotated[str | None, Header()] = None
    ) -> Reply | Response:
        """Store a message, and tick until it is settled. A key that is sent again gets the first result."""
        result = daemon.subject(name).message(said.text, key=idempotency_key)
        fields = result.model_dump(mode="json", include={"status", "tick", "occasion", "speech", "waiting_for"})
        if result.error:
            return errors.respond(result.error, **fields)
        if result.status is TickStatus.COMMITTED:
            fields["status"] = "no_external_speech" if result.speech is None else "speech"
        else:
            response.status_code = HTTPStatus.ACCEPTED
        return Reply.model_validate(fields)

    @routes.get("/subjects/{name}/events", response_class=StreamingResponse, responses=DOCUMENTED)
    async def follow_subject(
        name: str,
        after: Annotated[int | None, Query(ge=0, le=2**53)] = None,
        last_event_id: Annotated[int | None, Header(ge=0, le=2**53)] = None,
    ) -> StreamingResponse:
        """The subject's events from now on, or after the one that is named."""
        place = after if last_event_id is None else last_event_id
        feed = await run_in_threadpool(
            lambda: SubjectFeed(daemon.runtime.assembly.core(daemon.subject(name).name), place)
        )
        return streams.respond(name, feed)

    return routes
