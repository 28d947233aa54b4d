"""One subject's folder, store and key: what every step of the kernel is handed."""

import fcntl
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path

from cogg.kernel import clock, configure
from cogg.kernel.budgets.ledger import Ledger
from cogg.kernel.chain import keys, log
from cogg.kernel.chain.records import Entry, Genesis
from cogg.kernel.failures import FailureClass, StoreError
from cogg.kernel.seam.embedder import Embedder
from cogg.kernel.seam.present import Item
from cogg.kernel.settings import Settings
from cogg.kernel.store import files, locks, payloads, schema, search
from cogg.kernel.store.database import Database, Tx, unwritable
from cogg.kernel.store.tables import SUBJECT_TABLES
from cogg.kernel.tick.context import Context


class Core:
    """Making one touches nothing. The subject is born at the first `write`."""

    def __init__(self, name: str, data_dir: Path, settings: Settings, ledger: Ledger) -> None:
        self.name = name
        self.data_dir = data_dir
        self.folder = data_dir / "subjects" / name
        self.settings = settings
        self.ledger = ledger
        self.database = Database(self.folder / "subject.db")
        self.embedder: Embedder | None = None  # set where ticks are to recall by meaning too
        self.context: Context | None = None  # the last one read, which spares reading it again
        self.recent: tuple[object, list[Item]] = (None, [])  # likewise the last turns, and what they were read under
        self.swept_epoch: int | None = None  # the last erasure that this process has tried to finish
        self._opening = threading.Lock()
        self._in_use: int | None = None  # a shared lock on the folder, which keeps migrations out
        self._key: keys.SigningKey | None = None
        self._recorded: tuple[int, Settings] | None = None

    @property
    def born(self) -> bool:
        return self._in_use is not None or self.database.path.exists()

    @cached_property
    def lock_path(self) -> Path:
        return self.folder / "tick.lock"

    @property
    def keys_folder(self) -> Path:
        return self.folder / "keys"

    @property
    def staging_folder(self) -> Path:
        """Where a restore builds the store."""
        return self.folder / "restoring"

    def read(self) -> AbstractContextManager[Tx]:
        self._open()
        return self.database.transaction()

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """A write transaction. If cogg.yaml has changed since the last one, that is recorded first."""
        self._bear()
        with self.database.transaction(write=True) as tx:
            if not self.settings_recorded(tx):
                self.append(tx, configure.change(tx, self.settings))
            yield tx

    def tick_lock(self, cancelled: Callable[[], bool] = bool) -> AbstractContextManager[locks.TickLock]:
        self._bear()
        return locks.tick_lock(self.lock_path, cancelled)

    def locked(self, name: str, cancelled: Callable[[], bool] = bool) -> AbstractContextManager[object]:
        """One of the subject's named locks, which keeps out every other thread and process and dies with its own."""
        return locks.locked(self.folder / f"{name}.lock", cancelled)

    def phase(self) -> locks.Phase:
        """What is being done under the tick lock, read without waiting or creating anything."""
        return locks.phase(self.lock_path)

    def append(self, tx: Tx, entry: Entry) -> str:
        return log.append(tx, self.signing_key(tx), entry)

    def signing_key(self, tx: Tx) -> keys.SigningKey:
        if self._key is None or self._key.public != tx.state.public_key:
            self._key = keys.load(self.keys_folder, tx.state.public_key)
        return self._key

    def settings_recorded(self, tx: Tx) -> bool:
        settings = self.settings
        if not (self._recorded and self._recorded[0] == tx.state.settings and self._recorded[1] is settings):
            if payloads.read(tx, tx.state.settings) != configure.text(settings):
                return False
            self._recorded = (tx.state.settings, settings)
        return True

    def recording_due(self, tx: Tx) -> int | None:
        """When a tick should record this process's cogg.yaml, if the store has another."""
        if self.settings_recorded(tx):
            return None
        # If another process has recorded a different file over ours, the two must not take turns at full speed.
        overwritten = self._recorded is not None and self._recorded[1] is self.settings
        return log.at_seq(tx, tx.state.seq).entry.at + clock.MINUTE if overwritten else tx.now

    def close(self) -> None:
        self.database.close()
        with self._opening:
            if self._in_use is not None:
                os.close(self._in_use)
                self._in_use = None

    def _bear(self) -> None:
        if not self.born:
            try:
                files.make_private_folder(self.folder)
                with locks.tick_lock(self.lock_path) as lock:
                    lock.enter(locks.Phase.NONE)
                    if not self.born:
                        self._write_genesis()
            except OSError as error:
                raise unwritable(self.folder, error.strerror) from error
        self._open()

    def _write_genesis(self) -> None:
        key = keys.generate()
        key.save(self.keys_folder)
        with schema.creating(self.database.path, SUBJECT_TABLES) as tx:
            search.create(tx)
            entry = Entry(genesis=Genesis(subject=self.name, public_key=key.public))
            configure.begin(tx, entry, self.settings)
            log.append(tx, key, entry)

    def _open(self) -> None:
        if self._in_use is not None:
            return
        with self._opening:
            if self._in_use is None:
                descriptor = os.open(self.folder, os.O_RDONLY)
                try:
                    self._migrate(descriptor)
                except BaseException:
                    os.close(descriptor)
                    raise
                self._in_use = descriptor

    def _migrate(self, folder: int) -> None:
        fcntl.flock(folder, fcntl.LOCK_SH)
        if schema.is_behind(self.database):
            if not locks.try_lock(folder):
                raise StoreError(
                    FailureClass.CONFLICT,
                    "STORE_IN_USE",
                    f"The store of {self.name} needs an upgrade, but another cogg process has it open.",
                    action="Stop that process, then try again.",
                )
            schema.upgrade(self.database.path)
            fcntl.flock(folder, fcntl.LOCK_SH)
