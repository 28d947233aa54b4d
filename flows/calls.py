"""The tool calls that this process has out."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from cogg.kernel.seam.tools import Toolbox


class Calls:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._out: list[tuple[str, Toolbox]] = []
        self._retired: WeakSet[Toolbox] = WeakSet()

    def count(self, subject: str) -> int:
        with self._lock:
            return sum(name == subject for name, _ in self._out)

    @contextmanager
    def making(self, subject: str, toolbox: Toolbox) -> Iterator[None]:
        with self._lock:
            self._out.append((subject, toolbox))
        try:
            yield
        finally:
            with self._lock:
                self._out.remove((subject, toolbox))
            if toolbox in self._retired:
                self.retire(toolbox)

    def retire(self, toolbox: Toolbox) -> None:
        """Close a toolbox that cogg.yaml no longer has, once its calls have ended."""
        with self._lock:
            self._retired.add(toolbox)
            idle = all(it is not toolbox for _, it in self._out)
        if idle:
            toolbox.close()
