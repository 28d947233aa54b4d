"""A value that is slow to get. Every tick asks for it, so a failure to get it is kept for a while too."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from cogg.kernel import clock
from cogg.kernel.seam.tools import ToolError

T = TypeVar("T")
FIRST_PAUSE, LONGEST_PAUSE = 5.0, 600.0


class Kept(Generic[T]):
    def __init__(self, fetch: Callable[[], T]) -> None:
        self._fetch = fetch
        self._lock = threading.Lock()
        self._value: T | None = None
        self._failure: ToolError | None = None
        self._pause = self._until = 0.0

    def get(self) -> T:
        with self._lock:
            if (value := self._value) is not None:
                return value
            if self._failure and clock.running() < self._until:
                raise self._failure.with_traceback(None)
            began = clock.running()
            try:
                self._value = value = self._fetch()
            except ToolError as error:
                # A server that hangs holds up ticks for a tenth of the time at most.
                self._pause = min(max(FIRST_PAUSE, 2 * self._pause, 10 * (clock.running() - began)), LONGEST_PAUSE)
                self._failure, self._until = error, clock.running() + self._pause
                raise
            self._failure, self._pause = None, 0
            return value

    def drop(self) -> None:
        """Fetch it again when it is next asked for. This never waits."""
        self._value = self._failure = None
