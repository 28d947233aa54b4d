"""What every request must get past: its Host, its Origin, the token and a limit on its size."""

import hmac
import re
from collections.abc import Callable
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cogg.flows.config.runtime import ApiSettings
from cogg.http import errors
from cogg.kernel.failures import CoggError, FailureClass

MAX_BODY = 32 * 2**20  # the longest message fits, even with every character escaped

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::[0-9]{1,5})?")
_TOO_LARGE = f"A request's body holds at most {MAX_BODY // 2**20} MiB"


class Guard:
    """A loopback address is not a credential, and no forwarding header is believed."""

    def __init__(self, app: ASGIApp, token: str, settings: Callable[[], ApiSettings]) -> None:
        self._app = app
        self._token = token.encode()
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _TOO_LARGE)
            return message

        await (self._refusal(scope) or self._app)(scope, limited, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, api = Headers(scope=scope), self._settings()
        host, proxies = headers.get("host", "").lower(), [name.lower() for name in api.allowed_hosts]
        allow = "Add its name to `runtime.api.allowed_hosts`."
        if _name(host) not in (*_LOOPBACK, api.host.lower(), *proxies):
            return _refuse(HTTPStatus.FORBIDDEN, FailureClass.POLICY_DENIED, "FOREIGN_HOST", "Unknown Host.", allow)
        # A page on another port of this machine is as foreign as one on another machine.
        origin = headers.get("origin", f"://{host}").lower().partition("://")[2]
        if origin != host and _name(origin) not in proxies:
            return _refuse(HTTPStatus.FORBIDDEN, FailureClass.POLICY_DENIED, "FOREIGN_ORIGIN", "Foreign Origin.", allow)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        known = hmac.compare_digest(given.strip().encode("latin-1"), self._token) and scheme.lower() == "bearer"
        if not known and (scope["method"], scope["path"]) != ("GET", "/health"):
            message, action = "The token is missing or wrong.", "Send `Authorization: Bearer` and <data_dir>/token."
            return _refuse(HTTPStatus.UNAUTHORIZED, FailureClass.AUTHORITY_REQUIRED, "BAD_TOKEN", message, action)
        if int(headers.get("content-length", 0)) > MAX_BODY:
            status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            return _refuse(status, FailureClass.INVALID_REQUEST, status.name, f"{_TOO_LARGE}.", None)
        return None


def _name(authority: str) -> str | None:
    found = _AUTHORITY.fullmatch(authority)
    return found[1] or found[2] if found else None


def _refuse(status: HTTPStatus, failure: FailureClass, code: str, message: str, action: str | None) -> Response:
    return errors.respond(CoggError(failure, code, message, action=action).envelope, status)
