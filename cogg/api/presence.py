"""How a running `cogg up` is found, and the secrets that it is reached with.

It holds the lock of `<data_dir>/up.lock` for as long as it holds its port, and the file says where that is.
"""

import fcntl
import os
import secrets
import time
from pathlib import Path

from pydantic import ValidationError

from cogg.api.sessions import Sessions
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.store import files, locks
from cogg.kernel.values import Frozen

TOKEN = "token"
PREFECT_AUTH = "prefect-auth"
_LOCK = "up.lock"


class Presence(Frozen):
    pid: int
    config: Path
    host: str
    port: int
    prefect_api_url: str | None = None

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def find(data_dir: Path) -> Presence | None:
    """The `cogg up` that serves this data directory now."""
    try:
        with (data_dir / _LOCK).open("rb") as file:
            content = file.read(65_536)
            alive = content and not locks.try_lock(file.fileno(), fcntl.LOCK_SH)
        return Presence.model_validate_json(content) if alive else None
    except (OSError, ValidationError):
        return None


def link(data_dir: Path, url: str | None = None) -> str:
    """A link that signs one browser in. `url` is the address of a proxy, if the browser comes through one."""
    if (here := find(data_dir)) is None:
        message = f"`cogg up` is not running for {data_dir}."
        raise CoggError(
            FailureClass.CAPABILITY_UNAVAILABLE, "NOT_UP", message, action="Start it, and it prints a link."
        )
    return Sessions(read_secret(data_dir, TOKEN), here.pid).link(url or here.url)


class Claim:
    """Being the one `cogg up` of a data directory."""

    def __init__(self, data_dir: Path) -> None:
        files.make_private_folder(data_dir)
        self._descriptor = os.open(data_dir / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)
        for _ in range(50):  # `find` holds the lock for an instant
            if locks.try_lock(self._descriptor):
                self.withdraw()
                return
            time.sleep(0.01)
        self.close()
        where = f" (process {other.pid}, at {other.url})" if (other := find(data_dir)) else ""
        message = f"`cogg up` is already running for {data_dir}{where}."
        action = "Use that one, stop it, or give this project its own `runtime.data_dir`."
        raise CoggError(FailureClass.RESOURCE_EXHAUSTED, "ALREADY_UP", message, action=action)

    def announce(self, presence: Presence) -> None:
        os.pwrite(self._descriptor, presence.model_dump_json().encode(), 0)

    def withdraw(self) -> None:
        os.ftruncate(self._descriptor, 0)

    def close(self) -> None:
        os.close(self._descriptor)


def secret(data_dir: Path, name: str) -> str:
    """Read the token or Prefect's `user:password`, making it if it is missing or empty."""
    path = data_dir / name
    if not (path.exists() and read_secret(data_dir, name)):
        user = "cogg:" if name == PREFECT_AUTH else ""
        files.write_private(path, f"{user}{secrets.token_hex(24)}".encode())
    return read_secret(data_dir, name)


def read_secret(data_dir: Path, name: str) -> str:
    return (data_dir / name).read_text(encoding="utf-8-sig", errors="replace").strip()
