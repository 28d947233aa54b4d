"""What the pool keeps in memory: loaded models, and each subject's context on them."""

import contextlib
import itertools
import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from cogg.kernel.seam.substrate import Continuation
from cogg.substrates import meters
from cogg.substrates.dialects.base import Dialect
from cogg.substrates.llama.files import File
from cogg.substrates.llama.placement import Memory, spread
from cogg.substrates.llama.process import Process
from cogg.substrates.llama.protocol import Adapter, Checkpoint, Failed, Free, Open, Save, Shape
from cogg.substrates.llama.settings import LlamaSettings


@dataclass(frozen=True, slots=True)
class Setup:
    """A substrate, with its files as they are now."""

    name: str
    settings: LlamaSettings
    model: File
    adapters: tuple[tuple[File, float], ...]
    dialect: Dialect = field(compare=False)  # it follows from the settings


@dataclass(frozen=True, slots=True)
class Home:
    """A subject's context, and the lineage that was current when a request for it was made."""

    context: str
    lineage: Path | None

    @property
    def dropped(self) -> bool:
        return self.lineage is not None and not self.lineage.exists()


@dataclass(eq=False)
class Model:
    file: File
    process: Process
    shape: Shape | None = None
    gpu_layers: int | None = None  # None while the weights are not loaded
    users: int = 0
    last_used: float = 0
    wanted_until: dict[str, float] = field(default_factory=dict)  # by substrate

    def memory(self) -> Memory:
        if self.shape is None or self.gpu_layers is None:
            return Memory()
        return spread(self.shape.weight_bytes, self.shape, self.gpu_layers)


@dataclass(eq=False)
class Slot:
    """One context in a model's process. Whoever asks the process about it holds its lock."""

    model: Model
    setup: Setup
    home: Home
    size: Memory
    sleeps_at: float
    last_used: float
    number: int = field(default_factory=itertools.count().__next__)
    lock: threading.RLock = field(default_factory=threading.RLock)
    source: Continuation | None = None  # where its KV came from; None until it is open
    unsaved: bool = False
    leaving: bool = False  # a request that is using it should stop

    def memory(self) -> Memory:
        return self.size

    def open(self, should_stop: Callable[[], bool]) -> None:
        settings = self.setup.settings
        adapters = tuple(Adapter(file.path, file.stamp, scale) for file, scale in self.setup.adapters)
        checkpoint = self._checkpoint(existing=True)
        restored = self.model.process.ask(Open(self.number, settings.context_size, adapters, checkpoint), should_stop)
        self.source = Continuation.WARM if restored else Continuation.COLD
        meters.context_opened(self.setup.name, restored=restored, had_checkpoint=checkpoint is not None)

    def save(self, max_bytes: int) -> None:
        if self.unsaved and (checkpoint := self._checkpoint(existing=False)):
            with contextlib.suppress(Failed):  # KV is only an accelerator
                self.model.process.ask(Save(self.number, checkpoint, max_bytes))
        self.unsaved = False

    def free(self) -> None:
        with contextlib.suppress(Failed):  # it went with its process
            self.model.process.ask(Free((self.number,)))

    def _checkpoint(self, *, existing: bool) -> Checkpoint | None:
        setup, lineage, shape = self.setup, self.home.lineage, self.model.shape
        if not setup.settings.checkpoint or lineage is None or shape is None or self.home.dropped:
            return None
        path = lineage / f"{quote(setup.name, safe='')}.kv"
        try:
            if existing and not path.exists():
                return None  # before the model is hashed, which a first reply should not wait for
            fingerprint = {
                "model": setup.model.digest(),
                "adapters": [(file.digest(), scale) for file, scale in setup.adapters],
                "backend": shape.backend,
                "gpu_layers": self.model.gpu_layers,
                "context_size": setup.settings.context_size,
                "dialect": setup.dialect.version,
                "allow_abstention": setup.settings.allow_abstention,
                "lineage": [self.home.context, lineage.name],
            }
        except OSError:
            return None
        return Checkpoint(path, json.dumps(fingerprint))
