"""Where a model's file is, how it gets there, and what identifies it. One cache serves all of a user's projects."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.substrate import SubstrateError
from cogg.substrates.llama.settings import CONVERTIBLE, HUB

_SAMPLES = 16
_SAMPLE_BYTES = 4096


def unavailable(code: str, message: str, action: str) -> SubstrateError:
    return SubstrateError(FailureClass.CAPABILITY_UNAVAILABLE, code, message, action=action, sent=False)


def cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "cogg"


def locate(source: str, root: Path) -> Path:
    """Where the file is, or will be once it is fetched."""
    if not source.startswith(HUB):
        return (root / os.path.expanduser(source)).absolute()  # noqa: PTH111 (Path raises on an unknown user)
    name = source.removeprefix(HUB)
    return cache() / "models" / (f"{name}/converted-Q8_0.gguf" if name in CONVERTIBLE else name)


def fetch(source: str, root: Path) -> "File":
    """Find the file, downloading it first if need be. Of several processes that ask at once, one downloads."""
    path = locate(source, root)
    try:
        if source.startswith(HUB) and not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not path.is_file():
                    _download(source.removeprefix(HUB), path)
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        action = f"Check the name, the network and the room in {path.parent}, or give the path of a GGUF file."
        raise unavailable("MODEL_NOT_FETCHED", f"{source} could not be fetched ({reason}).", action) from None
    with contextlib.suppress(OSError):
        if path.is_file():
            return File.at(path)
    raise unavailable("MODEL_MISSING", f"There is no model file at {path}.", "Put it back, or correct cogg.yaml.")


def _download(name: str, path: Path) -> None:
    from huggingface_hub import hf_hub_download

    from cogg.substrates.llama.convert import SOURCE_FILES, convert

    print(f"Fetching {name} into {path.parent} (once).", file=sys.stderr)
    staging = path.with_suffix(".partial")
    if name in CONVERTIBLE:
        for file in SOURCE_FILES:
            hf_hub_download(name, file, local_dir=staging)
        print("Converting it to GGUF.", file=sys.stderr)
        finished = staging / path.name
        convert(staging, finished, name.partition("/")[2])
    else:
        owner, repository, file = name.split("/", 2)
        finished = Path(hf_hub_download(f"{owner}/{repository}", file, local_dir=staging))
    with finished.open("rb") as written:
        os.fsync(written)
    finished.replace(path)
    shutil.rmtree(staging)


@dataclass(frozen=True, slots=True)
class File:
    """One version of a file."""

    path: Path
    stamp: tuple[int, int, int]

    @classmethod
    def at(cls, path: Path) -> "File":
        status = path.stat()
        return cls(path.resolve(), (status.st_ino, status.st_size, status.st_mtime_ns))

    def digest(self) -> str:
        """The SHA-256 of the whole file, remembered between runs. Raises OSError if this version is gone."""
        record = cache() / "digests" / hashlib.sha256(os.fsencode(self.path)).hexdigest()
        with contextlib.suppress(OSError, ValueError):
            stamp, known = json.loads(record.read_bytes())
            if tuple(stamp) == self.stamp:
                return str(known)
        with self.path.open("rb") as file:
            computed = "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
        if File.at(self.path) != self:
            raise FileNotFoundError(self.path)
        with contextlib.suppress(OSError):  # a read-only home only costs time
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(json.dumps([self.stamp, computed]))
        return computed


def sample(path: Path) -> str:
    """A short hash of the size and of pieces spread over the file: it tells models apart, and a copy keeps it."""
    size = path.stat().st_size
    pieces = hashlib.sha256(str(size).encode())
    with path.open("rb", buffering=0) as file:
        for number in range(_SAMPLES + 1):
            file.seek(max(0, size - _SAMPLE_BYTES) * number // _SAMPLES)
            pieces.update(file.read(_SAMPLE_BYTES))
    return pieces.hexdigest()[:8]
