"""A value that is slow to get. Every tick asks for it, so a failure to get it is kept for a while too."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from cogg.kernel import clock
from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.tools import ToolError

T = TypeVar("T")
FIRST_PAUSE, LONGEST_PAUSE = 5.0, 600.0


class Kept(Generic[T]):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._value: T | None = None
        self._failure: ToolError | None = None
        self._pause = self._until = 0.0

    def get(self, fetch: Callable[[], T], good: Callable[[T], bool] = bool) -> T:
        with self._lock:
            if self._value is not None and good(self._value):
                return self._value
            self._value, began = None, clock.running()
            if self._failure and began < self._until:
                raise self._failure.with_traceback(None)
            try:
                self._value = fetch()
            except ToolError as error:
                if error.failure_class is FailureClass.CAPABILITY_UNAVAILABLE:  # and not one caller's own deadline
                    # A server that hangs holds up ticks for a tenth of the time at most.
                    self._pause = min(max(FIRST_PAUSE, 2 * self._pause, 10 * (clock.running() - began)), LONGEST_PAUSE)
                    self._failure, self._until = error, clock.running() + self._pause
                raise
            self._failure, self._pause = None, 0
            return self._value

    def drop(self) -> T | None:
        """Give up the value, without waiting for a fetch."""
        value, self._value = self._value, None
        return value
