"""Calling a running `cogg up`. It uses the standard library's client, which is quick to import and knows no proxies."""

import json
import select
import threading
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from cogg.api import presence
from cogg.api.presence import Presence
from cogg.kernel.failures import CoggError, ConfigError, ErrorEnvelope, FailureClass, StoreError

_PATIENCE = 3  # seconds, for all but a tick's result

# The errors of a tick itself. Any other refusal is about the daemon, and the caller can do without that.
_RAISED = (HTTPStatus.BAD_REQUEST, HTTPStatus.CONFLICT, HTTPStatus.INTERNAL_SERVER_ERROR)


def post(data_dir: Path, daemon: Presence, path: str, body: str, stopping: threading.Event) -> bytes | None:
    """Return the answer's body, or None if the daemon is gone, frozen or stopping."""
    try:
        with closing(HTTPConnection(daemon.host, daemon.port, timeout=_PATIENCE)) as connection:
            connection.request("GET", "/health")
            connection.auto_open = 0
            connection.getresponse().read(4096)
            # If it still holds its lock it has held its port all along, so this connection is to no other program.
            if presence.find(data_dir) != daemon:
                return None
            token = presence.read_secret(data_dir, presence.TOKEN)
            headers = {"Authorization": f"Bearer {token}".encode(), "Content-Type": b"application/json"}
            connection.request("POST", path, body.encode(), headers)
            while not select.select([connection.sock], [], [], 0.1)[0]:
                if stopping.is_set():
                    raise CoggError(FailureClass.CANCELLED, "CANCELLED", "Cancelled while `cogg up` ran the tick.")
            response = connection.getresponse()
            answer = response.read()
    except (OSError, HTTPException):
        return None
    if response.status in _RAISED:
        raise _raised(ErrorEnvelope.model_validate(json.loads(answer)["error"], extra="ignore"))
    return answer if response.status < HTTPStatus.MULTIPLE_CHOICES else None


def _raised(error: ErrorEnvelope) -> CoggError:
    if error.failure_class is FailureClass.INVALID_REQUEST:
        return ConfigError(error.code, error.message, action=error.required_action)
    kind = StoreError if error.code.startswith("STORE_") else CoggError
    return kind(
        error.failure_class, error.code, error.message, action=error.required_action, retry_after=error.retry_after
    )
