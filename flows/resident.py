"""Assemblies that outlive a run, so that a worker keeps its models loaded, and that follow their cogg.yaml."""

import atexit
import logging
import threading
from pathlib import Path

from cogg.flows.assembly import Assembly
from cogg.flows.config import roster
from cogg.flows.config.load import find, load
from cogg.flows.forgetting import follow_erasures
from cogg.kernel.failures import ConfigError

log = logging.getLogger(__name__)

_LAST_LOOK = 5  # seconds that closing waits for a look at a server that may be down

_residents: dict[Path, "Resident"] = {}
_lock = threading.RLock()


class Resident:
    """While one is open, the flow runs of this process that name its cogg.yaml use its assembly."""

    def __init__(self, config: Path) -> None:
        self._saved: object = (_stamp(config), ())
        self._reading = threading.Lock()
        self.assembly = Assembly(load(config))
        self.problem: ConfigError | None = None  # with the file as it was last saved
        self._following = threading.Thread(target=follow_erasures, args=(self.assembly,), daemon=True)
        if self.assembly.stores.server:
            self._following.start()
        with _lock:
            _residents[config.resolve()] = self

    def refresh(self) -> None:
        """Apply cogg.yaml if it was saved. A broken one is reported once, and the old one stays."""
        path = self.assembly.project.path
        with self._reading:
            if (saved := (_stamp(path), _stamp(self.assembly.project.data_dir / roster.FILE))) == self._saved:
                return
            self._saved, self.problem = saved, None
            try:
                if (project := load(path)) != self.assembly.project:
                    self.assembly.apply(project)
                    log.info("Applied %s.", path)
            except ConfigError as error:
                self.problem = error
                log.warning("%s\nThe settings from before stay in force.", error.message)

    def close(self) -> None:
        with _lock:
            _residents.pop(self.assembly.project.path.resolve(), None)
        self.assembly.stopping.set()
        if self._following.is_alive():
            self._following.join(_LAST_LOOK)
        self.assembly.close()


def assembly_of(config: str) -> Assembly:
    path = find(config)
    with _lock:
        if (resident := _residents.get(path.resolve())) is None:
            atexit.register((resident := Resident(path)).close)
    resident.refresh()
    return resident.assembly


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_ino, found.st_size, found.st_mtime_ns
