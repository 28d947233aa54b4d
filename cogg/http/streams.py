"""Server-sent events. A stream holds no thread while it waits, and no queue: it reads on from its place."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Protocol

from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from cogg.api.daemon import Daemon
from cogg.kernel import clock
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.views.stream import RuntimeEvent

MAX_STREAMS = 256
DOCUMENTED: dict[int | str, dict[str, object]] = {200: {"content": {"text/event-stream": {}}}}

_LOOK_EVERY = 0.5  # seconds, for the work of other processes
_SETTLE = 0.02  # after a pulse, so that a tick has begun and a burst is read at once
_KEEP_ALIVE = 15


class Feed(Protocol):
    over: bool

    def poll(self) -> list[RuntimeEvent]: ...


class Streams:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._open = 0

    def respond(self, subject: str, feed: Feed) -> StreamingResponse:
        if self._open >= MAX_STREAMS:
            message = f"{MAX_STREAMS} event streams are open already."
            raise CoggError(FailureClass.RESOURCE_EXHAUSTED, "TOO_MANY_STREAMS", message, retry_after=5)
        loop, pulsed = asyncio.get_running_loop(), asyncio.Event()
        unlisten = self._daemon.listen(subject, lambda: loop.call_soon_threadsafe(pulsed.set))
        self._open += 1

        def closed() -> None:
            self._open -= 1
            unlisten()

        return _Stream(self._frames(subject, feed, pulsed), closed)

    async def _frames(self, subject: str, feed: Feed, pulsed: asyncio.Event) -> AsyncIterator[str]:
        sent, runtime = clock.running(), self._daemon.runtime
        while not (feed.over or self._daemon.stopping.is_set()) and subject in runtime.subjects:
            pulsed.clear()
            if events := await run_in_threadpool(feed.poll):
                sent = clock.running()
                yield "".join(map(_frame, events))
                continue
            if clock.running() - sent > _KEEP_ALIVE:
                sent = clock.running()
                yield ": alive\n\n"
            with suppress(TimeoutError):
                await asyncio.wait_for(pulsed.wait(), _LOOK_EVERY)
                await asyncio.sleep(_SETTLE)


class _Stream(StreamingResponse):
    def __init__(self, frames: AsyncIterator[str], closed: Callable[[], None]) -> None:
        super().__init__(frames, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
        self._closed = closed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._closed()


def _frame(event: RuntimeEvent) -> str:
    place = "" if event.seq is None else f"id: {event.seq}\n"
    # Some clients also split lines at U+2028 and the like, so only ASCII is sent.
    return f"{place}event: {event.stream_class}\ndata: {event.model_dump_json(ensure_ascii=True)}\n\n"
