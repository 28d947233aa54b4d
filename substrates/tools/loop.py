"""An event loop on a thread of its own, so that async tools and open connections outlive one call."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from cogg.kernel import clock
from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.tools import ToolCall, ToolError

T = TypeVar("T")
THREAD = "cogg-tools"
_POLL = 0.05
_GRACE = 10  # seconds that tasks get to tidy up


def check(call: ToolCall, *, sent: bool = True) -> None:
    """Raise if the call should stop now."""
    if call.cancelled():
        raise ToolError(FailureClass.CANCELLED, "CANCELLED", f"The call of {call.tool} was cancelled.", sent=sent)
    if not call.remaining():
        message, action = f"{call.tool} did not answer in time.", "If it needs longer, raise its `timeout`."
        raise ToolError(FailureClass.DEADLINE_EXCEEDED, "TOOL_TIMEOUT", message, action=action, sent=sent)


class _EventLoop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        return clock.running()  # which goes on when a test freezes time

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        """Log nothing, since an error may quote a result."""


class Loop:
    """The thread starts at first use."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[_EventLoop, asyncio.Event, threading.Thread] | None = None

    def run(self, work: Coroutine[Any, Any, T], call: ToolCall | None, *, sent: bool = True) -> T:
        """Give the work's result, or cancel it when the call should stop."""
        future = self._submit(work)
        try:
            while not future.done():
                if not wait([future], _POLL).done and call:
                    check(call, sent=sent)
            if future.cancelled():
                raise ToolError(FailureClass.DEPENDENCY_FAILED, "TOOL_LOST", "The call was broken off.", sent=sent)
            return future.result()
        finally:
            future.cancel()

    def finish(self, work: Coroutine[Any, Any, None]) -> None:
        wait([self._submit(work)], _GRACE)

    def close(self) -> None:
        with self._lock:
            running, self._running = self._running, None
        if running:
            loop, closing, thread = running
            loop.call_soon_threadsafe(closing.set)
            thread.join(_GRACE)

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        with self._lock:
            if not self._running:
                loop, closing = _EventLoop(), asyncio.Event()
                thread = threading.Thread(target=_serve, args=(loop, closing), name=THREAD, daemon=True)
                thread.start()
                self._running = loop, closing, thread
            return asyncio.run_coroutine_threadsafe(work, self._running[0])


def _serve(loop: _EventLoop, closing: asyncio.Event) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:  # which cancels what is left, and waits for it
        runner.run(closing.wait())
