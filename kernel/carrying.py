"""Exporting a subject, checking an export, and restoring one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cogg.kernel.actions import intents
from cogg.kernel.budgets.ledger import Ledger
from cogg.kernel.chain import archive, keys, log, verify
from cogg.kernel.chain.archive import Header, Reader
from cogg.kernel.chain.records import Entry, KeyChange
from cogg.kernel.chain.verify import Verification
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, ConfigError, FailureClass, StoreError, unreadable
from cogg.kernel.memory import index
from cogg.kernel.settings import Settings
from cogg.kernel.store import files, schema, search
from cogg.kernel.store.sqlite import SqliteDatabase
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import SUBJECT_TABLES, table
from cogg.kernel.values import Frozen, Progress


class Carried(Frozen):
    subject: str
    tick: int
    head: str
    public_key: str
    file: Path
    with_key: bool  # the private key travelled, or was here already


def export(core: Core, path: Path, *, passphrase: str | None, overwrite: bool, progress: Progress | None) -> Carried:
    """One snapshot, so the subject can go on ticking. The file appears whole or not at all."""
    if not core.born:
        raise ConfigError("NEVER_RUN", f"{core.name} has never run, so there is nothing to export.")
    if core.folder.parent.resolve() in path.resolve().parents:
        raise ConfigError("CANNOT_WRITE", f"{path} is among the subjects' own files.", action="Name a file elsewhere.")
    if path.is_dir() or (path.exists() and not overwrite) or not path.parent.is_dir():
        problem = "exists already" if path.exists() else "is in a folder that does not exist"
        raise ConfigError("CANNOT_WRITE", f"{path} {problem}.", action="Name a new file, or pass --overwrite.")
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file, core.read() as tx:
            state = tx.state
            key = core.signing_key(tx) if passphrase or keys.find(core.keys_folder, state.public_key) else None
            header = Header(
                format="cogg:export/v1",
                revision=schema.REVISION,
                subject=core.name,
                tick=state.tick,
                head=state.head,
                public_key=state.public_key,
                sealed_key=archive.seal(key, passphrase) if key and passphrase else None,
            )
            archive.write(tx, header, key, file, progress)
            file.flush()
            os.fsync(descriptor)
        files.publish(Path(draft), path)
    finally:
        Path(draft).unlink(missing_ok=True)
    return _carried(core, header, path, state.public_key, with_key=bool(passphrase))


def describe(path: Path) -> Header:
    with _reading(path, None) as reader:
        return reader.header


def check(path: Path, *, public_key: str | None, head: str | None, progress: Progress | None) -> Verification:
    """Verify an export with nothing but the file and, to know whose it is, a public key."""
    try:
        with tempfile.TemporaryDirectory(prefix="cogg-export-") as folder, _reading(path, progress) as reader:
            return _stage(reader, Path(folder), public_key, head, progress)[1]
    except CoggError as error:
        if error.code != "INVALID_EXPORT":
            raise
        return Verification(ok=False, commits=0, problems=(error.message,))


def restore(
    core: Core, path: Path, *, passphrase: str | None, public_key: str | None, progress: Progress | None
) -> Carried:
    """Make the subject from an export that verifies. Without its private key, it goes on under a new one."""
    _refuse_to_overwrite(core)
    with _reading(path, progress) as reader:
        header = reader.header
        if header.sealed_key and passphrase is None:
            raise ConfigError("PASSPHRASE_NEEDED", "The export holds a sealed key.", action="Give its passphrase.")
        key = archive.unseal(header.sealed_key, passphrase) if header.sealed_key and passphrase is not None else None
        files.make_private_folder(core.folder)
        with core.locked("tick"):
            _refuse_to_overwrite(core)
            shutil.rmtree(core.staging_folder, ignore_errors=True)
            try:
                staged, found = _stage(reader, core.staging_folder, public_key, None, progress)
                if not found.ok:
                    raise archive.invalid(f"it does not verify ({found.problems[0]})")
                key = _key_for(core, staged, header, key)
                with closing(staged.database), staged.database.transaction(write=True) as tx:
                    intents.restored(tx)
                _move_in(core, staged)
            finally:
                shutil.rmtree(core.staging_folder, ignore_errors=True)
    return _carried(core, header, path, key.public, with_key=key.public == header.public_key)


@contextmanager
def _reading(path: Path, progress: Progress | None) -> Iterator[Reader]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise unreadable(path, error) from None
    with file:
        yield Reader(path, file, progress)


def _stage(
    reader: Reader, folder: Path, public_key: str | None, head: str | None, progress: Progress | None
) -> tuple[Core, Verification]:
    with closing(Core("staged", folder, Settings(), Ledger(folder))) as staged:
        files.make_private_folder(staged.folder)
        try:
            with staged.database.creating(SUBJECT_TABLES) as tx:
                search.create(tx)
                signed = reader.load(tx)
                verify.derive(tx, progress)
            found = verify.verify(staged, head=head, public_key=public_key, progress=progress)
        except StoreError as error:
            if error.code != "STORE_DAMAGED":
                raise
            raise archive.invalid("its rows do not make a store") from None
        except (ValueError, TypeError, AttributeError):
            raise archive.invalid("its rows do not make a store") from None
    if found.ok and (found.head, found.public_key) != (reader.header.head, reader.header.public_key):
        raise archive.invalid("its header does not describe its chain")
    if public_key and not signed:
        raise archive.invalid("it is not signed, so its end may have been cut off")
    return staged, found


def _move_in(core: Core, staged: Core) -> None:
    if isinstance(core.database, SqliteDatabase) and isinstance(staged.database, SqliteDatabase):
        core.database.take(staged.database)
        return
    with closing(staged), staged.read() as source, core.database.creating(SUBJECT_TABLES) as tx:
        for model in SUBJECT_TABLES:
            rows = source.each(Sql[Any](sa.select(table(model))))
            while batch := [row._asdict() for row in islice(rows, 64)]:
                tx.insert_many(model, batch)
        search.create(tx)
        index.rebuild(tx)


def _key_for(core: Core, staged: Core, header: Header, key: keys.SigningKey | None) -> keys.SigningKey:
    if kept := keys.find(core.keys_folder, header.public_key):
        return kept
    if not (key and key.public == header.public_key):
        key = keys.generate()
        with closing(staged.database), staged.database.transaction(write=True) as tx:
            log.append(tx, key, Entry(key=KeyChange(public_key=key.public, adopted=True)))
    key.save(core.keys_folder)
    return key


def _refuse_to_overwrite(core: Core) -> None:
    if core.born:
        action = "Restore it under another subject of cogg.yaml, or into another data directory."
        raise CoggError(
            FailureClass.CONFLICT, "SUBJECT_EXISTS", f"{core.name} exists, and is never overwritten.", action=action
        )


def _carried(core: Core, header: Header, path: Path, public_key: str, *, with_key: bool) -> Carried:
    return Carried(
        subject=core.name, tick=header.tick, head=header.head, public_key=public_key, file=path, with_key=with_key
    )
