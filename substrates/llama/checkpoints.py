"""KV checkpoints on disk: <data_dir>/contexts/<context>/<lineage>/<substrate>.kv.

A lineage is a folder with a random name, made when a context is first used. KV belongs to the lineage in which it was
begun, and no writer makes that folder again. So once a context is dropped, by any process, its old KV cannot be saved.

A file is a magic line, the SHA-256 of the rest, a line of JSON with the fingerprint and the tokens, and the KV.
llama.cpp loads corrupt or foreign KV without complaint, so nothing reaches it unchecked.
"""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path

from cogg.substrates.llama.protocol import Checkpoint

_MAGIC = b"cogg-kv/1\n"
_BODY = len(_MAGIC) + hashlib.sha256().digest_size


def lineage(folder: Path) -> Path | None:
    """The current lineage of a context's folder, begun now if there is none. None if nothing can be written there."""
    try:
        if current := min(folder.glob("kv-*"), default=None):
            return current
        for level in (folder.parent.parent, folder.parent, folder):
            level.mkdir(0o700, parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix="kv-", dir=folder))
    except OSError:
        return None


def erase(folder: Path) -> None:
    """End a context's lineages and delete their files."""
    for path in list(folder.glob("kv-*")):
        with contextlib.suppress(FileNotFoundError):
            path.rename(folder / f"dropped-{path.name}")  # first, so that no writer adds a file meanwhile
    for path in list(folder.glob("dropped-*")):
        while path.exists():  # another process may be deleting it too
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(path)
    with contextlib.suppress(OSError):
        folder.rmdir()


def write(checkpoint: Checkpoint, tokens: list[int], kv: memoryview) -> None:
    """Replace the file in one step. There is no fsync: a file that a power cut tears fails its checksum."""
    path = checkpoint.path
    header = json.dumps({"fingerprint": checkpoint.fingerprint, "tokens": tokens}).encode() + b"\n"
    checksum = hashlib.sha256(header)
    checksum.update(kv)
    descriptor, partial = tempfile.mkstemp(".partial", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines((_MAGIC, checksum.digest(), header, kv))
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)


def read(checkpoint: Checkpoint) -> tuple[list[int], memoryview] | None:
    """The tokens and their KV, or None if the file is missing, damaged or made for something else."""
    try:
        data = checkpoint.path.read_bytes()
    except OSError:
        return None
    if data[:_BODY] != _MAGIC + hashlib.sha256(memoryview(data)[_BODY:]).digest():
        return None
    try:
        end = data.index(b"\n", _BODY)
        header = json.loads(data[_BODY:end])
        tokens, fits = header["tokens"], header["fingerprint"] == checkpoint.fingerprint
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    sound = isinstance(tokens, list) and all(type(token) is int and 0 <= token < 2**31 for token in tokens)
    return (tokens, memoryview(data)[end + 1 :]) if fits and sound else None


def trim(contexts: Path, budget: int) -> None:
    """Delete the oldest files, those that a killed writer left among them, until the rest fit the budget."""
    files = []
    for path in contexts.glob("*/kv-*/*"):
        with contextlib.suppress(FileNotFoundError):
            status = path.stat()
            files.append((status.st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        budget -= size
        if budget < 0:
            path.unlink(missing_ok=True)
