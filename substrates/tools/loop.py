"""An event loop on a thread of its own, so that async tools and open connections outlive one call."""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import wait
from typing import Any, TypeVar

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.tools import ToolCall, ToolError

T = TypeVar("T")
_POLL = 0.05
_GRACE = 10  # seconds that tasks get to tidy up


def check(call: ToolCall, *, sent: bool = True) -> None:
    """Raise if the call should stop now."""
    if call.cancelled():
        raise ToolError(FailureClass.CANCELLED, "CANCELLED", f"The call of {call.tool} was cancelled.", sent=sent)
    if not call.remaining():
        message, action = f"{call.tool} did not answer in time.", "If it needs longer, raise its `timeout`."
        raise ToolError(FailureClass.DEADLINE_EXCEEDED, "TOOL_TIMEOUT", message, action=action, sent=sent)


class Loop:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda *_: None)  # the default logs the error, which may quote a result
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="cogg-tools", daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, T], call: ToolCall, *, sent: bool = True) -> T:
        """Give the work's result, or cancel it when the call should stop."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            while not future.done():
                if not wait([future], min(_POLL, call.remaining())).done:
                    check(call, sent=sent)
            if future.cancelled():
                message = f"The call of {call.tool} was broken off."
                raise ToolError(FailureClass.DEPENDENCY_FAILED, "TOOL_LOST", message, sent=sent)
            return future.result()
        finally:
            future.cancel()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_GRACE)

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:  # which cancels what is left, and waits
            runner.run(self._closing.wait())
