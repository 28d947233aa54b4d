"""OpenAI's Chat Completions, with each subject as a model. Nothing of a reply is sent before it is committed."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator
from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Request
from pydantic import Field
from starlette.responses import JSONResponse, Response, StreamingResponse

from cogg.api.chat_requests import ChatRequest
from cogg.api.chats import Chats, Try
from cogg.api.daemon import Daemon
from cogg.http import errors, streams
from cogg.http.replies import Waiting
from cogg.kernel import clock
from cogg.kernel.actions.journal import ActionStatus
from cogg.kernel.failures import CoggError, ErrorEnvelope
from cogg.kernel.seam.substrate import Usage
from cogg.kernel.tick.results import TickResult, TickStatus
from cogg.kernel.values import Frozen
from cogg.kernel.views.executions import ExecutionState

_QUIET = 2  # seconds before a stream starts, in which a failure can still have its status; then between keep-alives


class Model(Frozen):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "cogg"


class Models(Frozen):
    object: Literal["list"] = "list"
    data: list[Model]


class AssistantMessage(Frozen):
    role: Literal["assistant"] = "assistant"
    content: str


class Choice(Frozen):
    index: int = 0
    message: AssistantMessage
    finish_reason: Literal["stop"] = "stop"


class TokenUsage(Frozen):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ChatOutcome(Frozen):
    status: TickStatus
    tick: int
    occasion: str | None
    speech: str | None = Field(description="If it is null, the content is a notice from cogg.")


class Completion(Frozen):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: TokenUsage
    cogg: ChatOutcome


def router(daemon: Daemon, waiting: Waiting) -> APIRouter:
    routes, chats = APIRouter(prefix="/v1", tags=["chat clients"]), Chats(daemon.runtime)

    @routes.get("/models")
    def list_models() -> Models:
        return Models(data=[Model(id=name) for name in daemon.project.config.subjects])

    @routes.get("/models/{name}")
    def get_model(name: str) -> Model:
        return Model(id=daemon.subject(name).name)

    @routes.post("/chat/completions", response_model=Completion, responses=streams.DOCUMENTED)
    async def complete_chat(
        asked: ChatRequest,
        request: Request,
        idempotency_key: Annotated[str | None, Header()] = None,
        x_stainless_retry_count: Annotated[int | None, Header(ge=0, description="OpenAI's clients send it.")] = None,
    ) -> Response:
        """Give the subject the last message. The rest of the history is ignored, since the subject has its own."""
        waiting.check()
        exchange = _Exchange(chats, asked)
        exchange.answer = asyncio.ensure_future(
            waiting.run(lambda: exchange.ask(daemon, idempotency_key, x_stainless_retry_count))
        )
        leaving = asyncio.ensure_future(request.receive())  # after the body, only a disconnect can come
        patience = _QUIET if asked.stream else None
        await asyncio.wait([exchange.answer, leaving], timeout=patience, return_when=asyncio.FIRST_COMPLETED)
        gone = not leaving.cancel()
        answer = exchange.answer.result() if exchange.answer.done() else None
        if asked.stream and not (gone or isinstance(answer, Response)):
            unbuffered = {"X-Accel-Buffering": "no"}
            return StreamingResponse(exchange.frames(), media_type="text/event-stream", headers=unbuffered)
        exchange.end()
        return JSONResponse(answer.model_dump(mode="json")) if isinstance(answer, Completion) else answer or Response()

    return routes


class _Exchange:
    """One request. Its tick runs in a thread, and goes on if the client hangs up."""

    answer: asyncio.Future[Completion | Response]

    def __init__(self, chats: Chats, asked: ChatRequest) -> None:
        self._chats = chats
        self._asked = asked
        self._try: Try | None = None
        self._id, self._created = f"chatcmpl-{secrets.token_hex(12)}", clock.now() // clock.SECOND

    def ask(self, daemon: Daemon, key: str | None, retries: int | None) -> Completion | Response:
        try:
            subject = daemon.subject(self._asked.model)
            self._try = Try(subject.name, *self._asked.newest(), len(self._asked.turns) - 1, retries, key)
            result = self._chats.send(self._try)
        except CoggError as error:
            return _failure(error.envelope, errors.status_of(error))
        if result.error and not (result.action and result.status is TickStatus.WAITING):
            occasion = result.began or result.occasion
            if occasion and subject.execution(occasion).state is ExecutionState.CANCELLED:
                return _failure(result.error, HTTPStatus.CONFLICT)
            return _failure(result.error, occasion=occasion)
        used = result.usage or Usage()
        return Completion(
            id=self._id,
            created=self._created,
            model=result.subject,
            choices=[Choice(message=AssistantMessage(content=_content(result)))],
            usage=TokenUsage(
                prompt_tokens=used.prompt_tokens,
                completion_tokens=used.output_tokens,
                total_tokens=used.prompt_tokens + used.output_tokens,
            ),
            cogg=ChatOutcome(status=result.status, tick=result.tick, occasion=result.occasion, speech=result.speech),
        )

    async def frames(self) -> AsyncIterator[str]:
        try:
            yield self._chunk({"role": "assistant", "content": ""})
            while not (await asyncio.wait([self.answer], timeout=_QUIET))[0]:
                yield ": alive\n\n"
            if isinstance(answer := self.answer.result(), Response):
                yield _frame({"error": json.loads(bytes(answer.body))["error"]})
            else:
                yield self._chunk({"content": answer.choices[0].message.content})
                yield self._chunk({}, "stop", cogg=answer.cogg.model_dump())
                if (options := self._asked.stream_options) and options.include_usage:
                    yield self._chunk({}, choices=[], usage=answer.usage.model_dump())
            yield "data: [DONE]\n\n"
        finally:
            self.end()

    def end(self) -> None:
        """The client has its answer, or has gone."""
        if self._try is None:
            return
        if not self.answer.done():
            asyncio.get_running_loop().run_in_executor(None, self._chats.hung_up, self._try)
        elif isinstance(self.answer.result(), Completion):
            self._chats.delivered(self._try)

    def _chunk(self, delta: dict[str, str], finish_reason: str | None = None, **more: object) -> str:
        shared = {"id": self._id, "object": "chat.completion.chunk", "created": self._created}
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return _frame({**shared, "model": self._asked.model, "choices": choices, **more})


def _frame(data: dict[str, object]) -> str:
    return f"data: {json.dumps(data)}\n\n"


def _content(result: TickResult) -> str:
    """An app shows nothing but content, so where there is no speech, cogg says why under its own name."""
    if result.speech is not None:
        last = result.speech
    elif result.abstention:
        last = f"[cogg: {result.subject} abstained ({result.abstention.reason}). `cogg inbox` holds the message.]"
    elif action := result.action:
        last = f"[cogg: {result.subject} has proposed the call below. {result.waiting_for}]\n\n{_call(action)}"
    elif result.status is TickStatus.COMMITTED:
        last = f"[cogg: {result.subject} took this in, and said nothing.]"
    else:
        last = f"[cogg: The message is stored, and not answered yet. {result.waiting_for}]"
    return "\n\n".join((*result.earlier_speech, last, *(f"[cogg: {why}]" for why in result.unperceived)))


def _call(action: ActionStatus) -> str:
    """One indented line of ASCII, which Markdown shows as it is, whatever the arguments hold."""
    return f"    {json.dumps({'tool': action.tool, 'args': action.args})}"


def _failure(error: ErrorEnvelope, status: int | None = None, *, occasion: str | None = None) -> Response:
    """The envelope has the `message` and `code` that these clients read. They show only the message."""
    stored = occasion and f"The message is stored as occasion {occasion}."
    message = " ".join(filter(None, (error.message, error.required_action, stored)))
    response = errors.respond(error.model_copy(update={"message": message}), status)
    # The official clients would try any 409, 429 and 5xx again at once. cogg has already sat out the short waits.
    response.headers["X-Should-Retry"] = "true" if error.retryable and not occasion else "false"
    return response
