"""Residency: which models and contexts are in memory, for all the llama substrates of one site.

light sleep   the model is loaded and the context's KV is in memory
deep sleep    after `keep_hot_after_use`, or to make room: the KV is on disk
hibernation   after `hibernate_after`, or to make room: the model is unloaded
"""

import atexit
import contextlib
import logging
import math
import threading
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cogg.kernel import clock
from cogg.kernel.seam.substrate import Call, Continuation
from cogg.substrates import meters
from cogg.substrates.llama import checkpoints
from cogg.substrates.llama.files import File
from cogg.substrates.llama.placement import Memory, place, spread
from cogg.substrates.llama.process import Process
from cogg.substrates.llama.protocol import (
    Chat,
    Complete,
    Completion,
    Ending,
    Failed,
    Free,
    Inspect,
    Load,
    Shape,
    Unload,
)
from cogg.substrates.llama.resident import Home, Model, Setup, Slot
from cogg.substrates.llama.turns import Turns, rank
from cogg.substrates.settings import Site

_LINGER = 5.0  # seconds that a process which has only counted a prompt waits for the call
_LULL = 0.1  # a prefill ahead of need waits this long, in case the real call or the end of the program is at hand
_PATROL = 2.0  # how soon a context that another process dropped leaves this one's memory
_STOPPED = Completion(Ending.STOPPED, "", 0, 0, 0)

_log = logging.getLogger(__name__)
_turns = Turns()
_pools: "weakref.WeakValueDictionary[Site, Pool]" = weakref.WeakValueDictionary()
_pools_lock = threading.Lock()


def pool_for(site: Site) -> "Pool":
    with _pools_lock:
        return _pools.setdefault(site, Pool(site))


@atexit.register
def _close_all() -> None:
    for pool in list(_pools.values()):
        pool.close()


@dataclass(frozen=True, slots=True)
class Job:
    setup: Setup
    home: Home
    chat: Chat
    schema: str | None = None  # None: only prefill
    max_output_tokens: int = 0
    rouses: bool = True  # False: it is not worth waking the context for, or keeping it awake

    @property
    def key(self) -> tuple[str, str]:
        return self.setup.name, self.home.context


class Pool:
    """Loading and computing need the turn. `_state` guards the tables, and is never held during a request."""

    def __init__(self, site: Site) -> None:
        self._policy = site.residency
        self._folder = site.data_dir / "contexts"
        self._state = threading.Condition()
        self._models: dict[File, Model] = {}
        self._slots: dict[tuple[str, str], Slot] = {}
        self._ahead: dict[tuple[str, str], tuple[float, Job]] = {}
        self._keeping = False

    def home(self, context: str) -> Home:
        return Home(context, checkpoints.lineage(self._folder / context))

    @contextlib.contextmanager
    def model(
        self, setup: Setup, should_stop: Callable[[], bool], linger: float = _LINGER
    ) -> Iterator[tuple[Model, Shape]]:
        """The model's process, started if need be and kept from hibernating meanwhile."""
        with self._state:
            model = self._models.get(setup.model)
            if model is None or not model.process.alive:
                model = self._models[setup.model] = Model(setup.model, Process(setup.model.path))
            self._retire(setup)
            model.users += 1
            model.wanted_until.setdefault(setup.name, 0)
            self._keep()
        try:
            model.shape = model.shape or model.process.ask(Inspect(), should_stop)
            yield model, model.shape
        finally:
            with self._state:
                model.users -= 1
                if setup.name in model.wanted_until:
                    model.wanted_until[setup.name] = max(model.wanted_until[setup.name], clock.running() + linger)

    def complete(self, job: Job, call: Call, check: Callable[[], None]) -> tuple[Completion, Continuation]:
        """`check` raises if the call should leave the queue."""
        with _turns.take(rank(call, clock.running()), check):
            check()
            with self._state:
                self._ahead.pop(job.key, None)
            return self._run(job, lambda: call.cancelled() or not call.remaining(), give_way=bool)

    @contextlib.contextmanager
    def visit(self, needed: Memory, call: Call, check: Callable[[], None]) -> Iterator[None]:
        """Take the turn, and make room within the budgets, for a model that is gone again when the block ends."""
        with _turns.take(rank(call, clock.running()), check):
            self._make_room(needed, None)
            yield

    def prefill(self, job: Job) -> None:
        """Compute a context when nothing else needs the machine. A later job for the context replaces this one."""
        with self._state:
            self._ahead[job.key] = clock.running() + _LULL, job
            self._keep()

    def drop(self, context: str) -> None:
        checkpoints.erase(self._folder / context)  # first: from here on, no job that began earlier runs or is saved
        with self._state:
            self._ahead = {key: waiting for key, waiting in self._ahead.items() if key[1] != context}
            slots = [slot for slot in self._slots.values() if slot.home.context == context]
            models = list(self._models.values())
        for slot in slots:
            self._remove(slot, save=False)
        for model in models:
            with contextlib.suppress(Failed):
                model.process.ask(Free(()))

    def close(self, name: str | None = None) -> None:
        """Save the contexts of one substrate, or of all, and stop the models that no other wants."""
        with self._state:
            self._ahead = {key: waiting for key, waiting in self._ahead.items() if name not in (None, key[0])}
            slots = [slot for slot in self._slots.values() if name in (None, slot.setup.name)]
        for slot in slots:
            slot.leaving = True
        for slot in slots:
            self._remove(slot, save=True)
        with self._state:
            for model in list(self._models.values()):
                model.wanted_until = {user: at for user, at in model.wanted_until.items() if name not in (None, user)}
                if not model.wanted_until:
                    self._stop(model)
            self._state.notify()

    def _run(
        self, job: Job, should_stop: Callable[[], bool], give_way: Callable[[], bool]
    ) -> tuple[Completion, Continuation]:
        with self.model(job.setup, should_stop, linger=0) as (model, shape):
            slot = self._slot(job, model, shape, should_stop)
            threads, readouts = job.setup.settings.threads, job.setup.dialect.readouts
            request = Complete(slot.number, job.chat, threads, job.schema, job.max_output_tokens, readouts)

            def interrupted() -> bool:
                return slot.leaving or job.home.dropped or should_stop() or give_way()

            try:
                if slot.source is None:
                    slot.open(should_stop)
                if interrupted():
                    return _STOPPED, Continuation.COLD
                source, slot.source, slot.unsaved = slot.source, Continuation.HOT, True
                completion = model.process.ask(request, interrupted)
                return completion, source if source and completion.cached_tokens else Continuation.COLD
            finally:
                if slot.source is None or job.home.dropped:
                    self._remove(slot, save=False)
                if job.rouses or slot.sleeps_at == math.inf:
                    self._used(slot)
                slot.lock.release()

    def _slot(self, job: Job, model: Model, shape: Shape, should_stop: Callable[[], bool]) -> Slot:
        """The job's context, locked, with the weights loaded and both within the budgets."""
        if slot := self._slots.get(job.key):
            slot.lock.acquire()
            if not slot.leaving and (slot.model, slot.setup, slot.home) == (model, job.setup, job.home):
                return slot
            slot.lock.release()
            self._remove(slot, save=False)

        settings = job.setup.settings
        layers = place(shape, settings.context_size, settings.gpu_layers, self._policy)
        layers = layers if model.gpu_layers is None else model.gpu_layers
        size = spread(shape.kv_bytes_per_token * settings.context_size, shape, layers)
        self._make_room(size + spread(shape.weight_bytes, shape, layers), model)
        if model.gpu_layers is None:
            with meters.loading(job.setup.name):
                model.process.ask(Load(layers, self._policy.allow_mmap), should_stop)
            model.gpu_layers = layers
        slot = Slot(model, job.setup, job.home, size, sleeps_at=math.inf, last_used=clock.running())
        slot.lock.acquire()
        with self._state:
            self._slots[job.key] = slot
        return slot

    def _make_room(self, needed: Memory, model: Model | None) -> None:
        """Put the least recently used to sleep. A model is used when its contexts are, so they go before it."""
        while True:
            with self._state:
                others = [other for other in self._models.values() if other is not model and other.memory() != Memory()]
                residents: list[Slot | Model] = [*self._slots.values(), *others]
            if not residents or sum((resident.memory() for resident in residents), needed).fits(self._policy):
                return
            oldest = min(residents, key=lambda resident: resident.last_used)
            if isinstance(oldest, Slot):
                self._remove(oldest, save=True)
            else:
                oldest.gpu_layers = None
                with contextlib.suppress(Failed):
                    oldest.process.ask(Unload())

    def _used(self, slot: Slot) -> None:
        now, hot = clock.running(), slot.setup.settings.residency == "hot"
        hibernate = self._policy.hibernate_after.total_seconds() * hot
        with self._state:
            slot.last_used = slot.model.last_used = now
            slot.sleeps_at = now + min(self._policy.keep_hot_after_use.total_seconds(), hibernate)
            slot.model.wanted_until[slot.setup.name] = now + hibernate
            self._state.notify()

    def _remove(self, slot: Slot, *, save: bool) -> None:
        slot.leaving = True
        with slot.lock:
            if save and slot.unsaved:
                slot.save(self._policy.checkpoint_disk_budget)
                with contextlib.suppress(OSError):
                    checkpoints.trim(self._folder, self._policy.checkpoint_disk_budget)
            slot.unsaved = False
            slot.free()
            with self._state:
                self._slots = {key: other for key, other in self._slots.items() if other is not slot}

    def _retire(self, setup: Setup) -> None:
        """Let go of what the substrate loaded from a file that has since been replaced."""
        for model in self._models.values():
            if model.file != setup.model and setup.name in model.wanted_until:
                model.wanted_until[setup.name] = 0
        for slot in self._slots.values():
            if slot.setup.name == setup.name and slot.setup != setup:
                slot.sleeps_at = 0

    def _stop(self, model: Model) -> None:
        model.process.stop()
        del self._models[model.file]

    def _keep(self) -> None:
        """Make sure that the keeper runs. It ends by itself once nothing is resident."""
        if not self._keeping:
            self._keeping = True
            threading.Thread(target=self._keeper, name="cogg-llama-keeper", daemon=True).start()

    def _keeper(self) -> None:
        while True:
            try:
                self._sleep_what_is_due()
                self._prefill_one()
            except Exception as error:
                _log.debug("Work ahead of need failed with %s.", type(error).__name__)  # the real call will say why
            with self._state:
                if not (self._models or self._slots or self._ahead):
                    self._keeping = False
                    return
                times = [slot.sleeps_at for slot in self._slots.values()] + [at for at, _ in self._ahead.values()]
                times += [max(model.wanted_until.values()) for model in self._models.values()]
                self._state.wait(min(max(min(times) - clock.running(), _LULL / 2), _PATROL))

    def _sleep_what_is_due(self) -> None:
        for slot in list(self._slots.values()):
            if slot.lock.acquire(blocking=False):
                try:
                    if slot.sleeps_at <= clock.running() or slot.home.dropped or not slot.model.process.alive:
                        self._remove(slot, save=True)
                finally:
                    slot.lock.release()
        with self._state:
            for model in list(self._models.values()):
                busy = model.users or any(slot.model is model for slot in self._slots.values())
                if not busy and (max(model.wanted_until.values()) <= clock.running() or not model.process.alive):
                    self._stop(model)

    def _prefill_one(self) -> None:
        if not self._ahead or not _turns.idle():
            return
        with _turns.take(math.inf):
            with self._state:
                waiting = min(self._ahead.values(), key=lambda waiting: waiting[0], default=None)
            if waiting is None or waiting[0] > clock.running():
                return
            job, finished = waiting[1], True

            def withdrawn() -> bool:
                return job.key not in self._ahead or job.home.dropped

            try:
                if job.rouses or job.key in self._slots:
                    completion, _ = self._run(job, withdrawn, give_way=_turns.wanted)
                    finished = completion.ending is Ending.COMPLETE or withdrawn()
            finally:
                with self._state:
                    if finished and self._ahead.get(job.key) is waiting:
                        del self._ahead[job.key]
