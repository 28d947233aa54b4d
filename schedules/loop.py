"""The plain loop: it starts each subject's tick when the kernel says that one is due, and never before."""

import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from cogg.kernel import clock
from cogg.kernel.failures import CoggError

LOOK_EVERY = clock.SECOND  # which is also how soon a laptop's waking is noticed
_ASK_ALL_EVERY = 3 * clock.SECOND  # for a change that came with no poke
PREPARE_AHEAD = 45 * clock.SECOND
_HURRY_EVERY = 2  # seconds
_AFTER_NO_PROGRESS = clock.SECOND // 2
_AFTER_ERROR = 10 * clock.SECOND

log = logging.getLogger(__name__)


class Subjects(Protocol):
    def names(self) -> Iterable[str]: ...

    def next_due(self, name: str) -> int | None: ...

    def serve(self, name: str) -> bool:
        """Run the tick that is due, and say whether it committed. The loop has counted it, so it is not `ticking`."""

    def hurry(self, name: str) -> None:
        """Send what cannot wait for the tick that is running."""

    def prepare(self, name: str) -> None:
        """Get ready for a tick that is coming."""


class Loop:
    """Each tick has a thread of its own, so a slow subject delays no other.

    `calling` counts a subject's ticks that only wait for a tool. They hold no lock, so its next tick may start.
    """

    def __init__(self, subjects: Subjects, stopping: threading.Event, calling: Callable[[str], int]) -> None:
        self._subjects = subjects
        self._calling = calling
        self._stopping = stopping
        self._busy: Counter[str] = Counter()
        self._idle = threading.Condition()
        self._poked = threading.Event()
        self._due: dict[str, int | None] = {}
        self._hurried: dict[str, float] = {}
        self._prepared: dict[str, int] = {}
        self._not_before: dict[str, float] = {}  # on `clock.running()`, so that a changed clock cannot stretch it

    def run(self) -> None:
        """Return when `stopping` is set."""
        looked, names = 0, []
        while not self._stopping.is_set():
            self._poked.clear()
            if abs(clock.now() - looked) >= _ASK_ALL_EVERY:
                looked, self._due = clock.now(), {}
            try:
                names = list(self._subjects.names())
            except Exception as error:
                log.warning("The settings could not be taken up (%s).", type(error).__name__)
            waits = [at - clock.now() for at in list(map(self._attend, names)) if at]
            self._poked.wait(min([LOOK_EVERY, *waits]) / clock.SECOND)

    def poke(self, name: str) -> None:
        """What is due for this subject may have changed."""
        self._due.pop(name, None)
        self._poked.set()

    @contextmanager
    def ticking(self, name: str) -> Iterator[None]:
        """A block in which someone else ticks the subject, so that the loop does not."""
        self._enter(name)
        try:
            yield
        finally:
            self._leave(name)

    def wait_until_idle(self, seconds: float) -> None:
        with self._idle:
            self._idle.wait_for(lambda: not self._busy.total(), seconds)

    def _attend(self, name: str) -> int | None:
        """Start what is due, or return when to look again."""
        if self._busy[name] and self._busy[name] > self._calling(name):
            if clock.running() - self._hurried.setdefault(name, clock.running()) > _HURRY_EVERY:
                self._hurried[name] = math.inf  # one at a time
                self._start(name, self._hurry)
            return None
        if (rest := self._not_before.get(name, 0) - clock.running()) > 0:
            return clock.now() + round(rest * clock.SECOND) + 1
        due = self._due.get(name, 0)
        if due is not None and due <= clock.now():  # only a fresh answer starts a tick
            due = None
            with self._guarded(name):
                due = self._due[name] = self._subjects.next_due(name)
        if due is None:
            return None
        if due <= clock.now():
            self._enter(name)
            self._start(name, self._serve)
            return None
        if due - clock.now() <= PREPARE_AHEAD and self._prepared.get(name) != due:
            self._prepared[name] = due
            self._start(name, self._subjects.prepare)
        return due

    def _serve(self, name: str) -> None:
        try:
            with self._guarded(name):
                if not self._subjects.serve(name):
                    self._rest(name, _AFTER_NO_PROGRESS)
        finally:
            self._leave(name)

    def _hurry(self, name: str) -> None:
        with self._guarded(name):
            self._subjects.hurry(name)
        self._hurried.pop(name, None)

    def _start(self, name: str, work: Callable[[str], None]) -> None:
        threading.Thread(target=work, args=(name,), name=f"cogg-{name}", daemon=True).start()

    def _enter(self, name: str) -> None:
        with self._idle:
            self._busy[name] += 1

    def _leave(self, name: str) -> None:
        with self._idle:
            self._busy[name] -= 1
            self._idle.notify_all()
        self.poke(name)

    def _rest(self, name: str, span: int) -> None:
        self._not_before[name] = clock.running() + span / clock.SECOND

    @contextmanager
    def _guarded(self, name: str) -> Iterator[None]:
        """A message may quote a person or a model, so only a class and a code are logged."""
        try:
            yield
        except Exception as error:
            self._rest(name, _AFTER_ERROR)
            what = f"{error.failure_class} ({error.code})" if isinstance(error, CoggError) else type(error).__name__
            if not self._stopping.is_set():
                log.warning("%s: %s. `cogg tick --subject %s` says more.", name, what, name)
