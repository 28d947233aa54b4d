"""What `cogg up` does for its subjects between ticks, off the path of any reply."""

import logging
import threading
from collections.abc import Callable

from cogg.api.runtime import Runtime
from cogg.kernel import clock
from cogg.kernel.failures import CoggError

_QUIET = 2  # seconds that pass before new memory is embedded
_EVERYONE = 300  # and before every subject is looked at, since another process may have imported some
_REPLY_FIRST = 0.02  # seconds for a reply to get out, before other work competes with it for the interpreter

log = logging.getLogger(__name__)


class Preparing:
    """Starts `prepare` for each subject that is noted, from a thread that runs `run`."""

    def __init__(self, prepare: Callable[[str], None], stopping: threading.Event) -> None:
        self._prepare = prepare
        self._stopping = stopping
        self._noted: set[str] = set()
        self._any = threading.Event()

    def note(self, subject: str) -> None:
        self._noted.add(subject)
        self._any.set()

    def run(self) -> None:
        while not self._stopping.is_set():
            if self._any.wait() and not self._stopping.wait(_REPLY_FIRST):
                self._any.clear()
                while self._noted:
                    threading.Thread(target=self._prepare, args=(self._noted.pop(),), daemon=True).start()

    def interrupt(self) -> None:
        self._any.set()


class Embedding:
    """Keeps the semantic index of each subject complete, in a thread that runs `run`."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._behind: set[str] = set()

    def note(self, subject: str) -> None:
        self._behind.add(subject)

    def run(self) -> None:
        stopping, sweep = self._runtime.assembly.stopping, 0.0
        while not stopping.wait(_QUIET):
            if clock.running() >= sweep:
                sweep = clock.running() + _EVERYONE
                self._behind.update(self._runtime.subjects)
            try:
                while self._behind and not stopping.is_set():
                    if (name := self._behind.pop()) in self._runtime.subjects:
                        self._runtime.subject(name).embed(stop=stopping.is_set)
            except CoggError as error:
                log.warning("Memory is not embedded for now: %s (%s).", error.failure_class, error.code)
                stopping.wait(_EVERYONE)
