"""One subject's folder, store and key: what every step of the kernel is handed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cogg.kernel import clock, configure
from cogg.kernel.actions.catalogue import Kit
from cogg.kernel.budgets.ledger import Ledger
from cogg.kernel.chain import keys, log
from cogg.kernel.chain.records import Entry, Genesis
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.embedder import Embedder
from cogg.kernel.seam.present import Item
from cogg.kernel.settings import Settings
from cogg.kernel.store import files, locks, payloads, search
from cogg.kernel.store.database import Database, Tx, unwritable
from cogg.kernel.store.sqlite import SqliteDatabase
from cogg.kernel.store.tables import SUBJECT_TABLES
from cogg.kernel.tick.context import Context
from cogg.kernel.watches import matching

if TYPE_CHECKING:
    from cogg.kernel.store.postgres.server import Server


class Core:
    """Making one touches nothing. The subject is born at the first `write`."""

    def __init__(
        self,
        name: str,
        data_dir: Path,
        settings: Settings,
        ledger: Ledger,
        server: "Server | None" = None,
        keys_dir: Path | None = None,
    ) -> None:
        self.name = name
        self.data_dir = data_dir
        self.folder = data_dir / "subjects" / name
        self.settings = settings
        self.ledger = ledger
        self.database: Database = server.database(name) if server else SqliteDatabase(self.folder / "subject.db")
        self.keys_folder = keys_dir / name if keys_dir else self.folder / "keys"
        self.kit = Kit({}, {})  # its toolboxes, where cogg.yaml grants any
        self.embedder: Embedder | None = None  # set where ticks are to recall by meaning too
        self.context: Context | None = None  # the last one read, which spares reading it again
        self.recent: tuple[object, list[Item]] = (None, [])  # likewise the last turns, and what they were read under
        self.swept_epoch: int | None = None  # the last erasure that this process has tried to finish
        self.followed_epoch = 0  # and the last, on any machine, after which it has dropped its contexts
        self.unchecked = bool(settings.watches)  # a watched file or tool may still lack its first check
        self._key: keys.SigningKey | None = None
        self._recorded: tuple[int, Settings] | None = None

    @property
    def born(self) -> bool:
        return self.database.exists()

    @property
    def staging_folder(self) -> Path:
        """Where a restore builds the store."""
        return self.folder / "restoring"

    def read(self) -> AbstractContextManager[Tx]:
        self.database.open()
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
        return self.database.tick_lock(cancelled)

    def locked(self, name: str, cancelled: Callable[[], bool] = bool) -> AbstractContextManager[object]:
        """One of the subject's named locks, which keeps out every other thread and process and dies with its own."""
        return self.database.locked(name, cancelled)

    def phase(self) -> locks.Phase:
        """What is being done under the tick lock, read without waiting or creating anything."""
        return self.database.phase()

    def append(self, tx: Tx, entry: Entry) -> str:
        signed = log.append(tx, self.signing_key(tx), entry)
        self.unchecked |= any(wake.watch.source.polled for wake in entry.wakes if wake.watch)
        if entry.notes and (following := matching.notes(tx, self.settings, entry)):
            self.append(tx, following)
        return signed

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

    def _bear(self) -> None:
        if not self.born:
            if self.database.on_server and (left := self.folder / "subject.db").exists():
                message = f"{self.name} is stored in {left}, and `runtime.database` names a server that lacks it."
                action = "Export it without that setting, and restore it with it. To begin anew, move the file away."
                raise ConfigError("SUBJECT_NOT_MOVED", message, action=action)
            try:
                files.make_private_folder(self.folder)
                with self.database.tick_lock() as lock:
                    lock.enter(locks.Phase.NONE)
                    if not self.born:
                        self._write_genesis()
            except OSError as error:
                raise unwritable(self.folder, error.strerror) from error
        self.database.open()

    def _write_genesis(self) -> None:
        key = keys.generate()
        key.save(self.keys_folder)
        with self.database.creating(SUBJECT_TABLES) as tx:
            search.create(tx)
            entry = Entry(genesis=Genesis(subject=self.name, public_key=key.public))
            configure.begin(tx, entry, self.settings)
            log.append(tx, key, entry)
