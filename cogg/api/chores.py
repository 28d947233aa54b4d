"""What `cogg up` does for its subjects between ticks, off the path of any reply."""

import logging

from cogg.api.runtime import Runtime
from cogg.kernel import clock
from cogg.kernel.failures import CoggError

_QUIET = 2  # seconds that pass before new memory is embedded
_EVERYONE = 300  # and before every subject is looked at, since another process may have imported some

log = logging.getLogger(__name__)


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
