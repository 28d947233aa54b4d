"""What every request must get past: its Host, its Origin, the token and a limit on its size. Each is logged."""

import logging
import re
from collections.abc import Callable
from http import HTTPMethod, HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cogg.api import logs
from cogg.flows.config.runtime import ApiSettings
from cogg.http import errors
from cogg.kernel import clock, strict_json
from cogg.kernel.failures import CoggError, FailureClass

MAX_BODY = 48 * 2**20  # the longest message fits with every character escaped, and the largest file as base64
MAX_PUBLIC_BODY = 1024
MAX_VALUES = 200_000  # in the JSON of a body; each wrong one costs a kilobyte to report
PUBLIC = (("GET", "/health"), ("POST", "/v1/sessions"), ("GET", "/"))  # and the page's files, which hold no data

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::[0-9]{1,5})?")
_SAFE = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store"}

log = logging.getLogger(logs.REQUESTS)


class Guard:
    """A loopback address is not a credential, and no forwarding header is believed."""

    def __init__(self, app: ASGIApp, admits: Callable[[str], bool], settings: Callable[[], ApiSettings]) -> None:
        self._app = app
        self._admits = admits
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        public = (scope["method"], scope["path"]) in PUBLIC or _is_static(scope)
        most, began = MAX_PUBLIC_BODY if public else MAX_BODY, clock.running()
        received = status = 0
        chunks: list[bytes] = []

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            chunks.append(message.get("body", b""))
            received += len(chunks[-1])
            if received > most:
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, _too_large(most))
            if not message.get("more_body"):
                _check_values(chunks)
            return message

        async def marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in _SAFE.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await (self._refusal(Headers(scope=scope), public, most) or self._app)(scope, limited, marked)
        except Exception as raised:  # its text may quote a message, so only its type goes anywhere
            bug = CoggError(FailureClass.INTERNAL_ERROR, "BUG", f"cogg raised {type(raised).__name__}.")
            log.error("%s %s: %s", scope["method"], _route(scope), bug.message)
            if not status:
                await errors.respond(bug.envelope)(scope, limited, marked)
        finally:
            if log.isEnabledFor(logging.INFO):
                _record(scope, status, clock.running() - began)

    def _refusal(self, headers: Headers, public: bool, most: int) -> Response | None:
        api = self._settings()
        host, proxies = headers.get("host", "").lower(), [name.lower() for name in api.allowed_hosts]
        if _name(host) not in (*_LOOPBACK, api.host.lower(), *proxies):
            message = f"cogg does not answer to the Host {host[:200]!r}."
            action = "If that is this machine or your proxy, add its name to `runtime.api.allowed_hosts`."
            return _refuse(HTTPStatus.FORBIDDEN, FailureClass.POLICY_DENIED, "FOREIGN_HOST", message, action)
        # A page on another port of this machine is as foreign as one on another machine.
        origin = headers.get("origin", f"://{host}").lower().partition("://")[2]
        if origin != host and _name(origin) not in proxies:
            message = f"Only cogg's own page may call from a browser, and the Origin is {headers['origin'][:200]!r}."
            action = "Call from a program instead. A proxy's name goes in `runtime.api.allowed_hosts`."
            return _refuse(HTTPStatus.FORBIDDEN, FailureClass.POLICY_DENIED, "FOREIGN_ORIGIN", message, action)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        given = given.encode("latin-1").strip().decode(errors="replace")
        if not (public or (self._admits(given) and scheme.lower() == "bearer")):
            message, action = "The token is missing or wrong.", "Send `Authorization: Bearer` and <data_dir>/token."
            return _refuse(HTTPStatus.UNAUTHORIZED, FailureClass.AUTHORITY_REQUIRED, "BAD_TOKEN", message, action)
        if int(headers.get("content-length", 0)) > most:
            status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            return _refuse(status, FailureClass.INVALID_REQUEST, status.name, f"{_too_large(most)}.", None)
        return None


def _check_values(chunks: list[bytes]) -> None:
    try:
        strict_json.check_size(b"".join(chunks), MAX_VALUES)
    except ValueError as error:
        raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The body is refused: {error}") from None
    finally:
        chunks.clear()


def _is_static(scope: Scope) -> bool:
    return bool(scope["method"] == "GET" and scope["path"].startswith("/static/"))


def _name(authority: str) -> str | None:
    found = _AUTHORITY.fullmatch(authority)
    return found[1] or found[2] if found else None


def _too_large(most: int) -> str:
    return f"The body of this request holds at most {most:,} bytes"


def _refuse(status: HTTPStatus, failure: FailureClass, code: str, message: str, action: str | None) -> Response:
    return errors.respond(CoggError(failure, code, message, action=action).envelope, status)


def _route(scope: Scope) -> str:
    """The pattern, since the path and the query are the caller's text."""
    return getattr(scope.get("route"), "path", "-")


def _record(scope: Scope, status: int, seconds: float) -> None:
    method, route = scope["method"] if scope["method"] in HTTPMethod.__members__ else "-", _route(scope)
    error: errors.Error | None = scope.get("cogg.error")
    told = logs.fields(
        "request",
        method=method,
        route=route,
        status=status,
        ms=round(seconds * 1000, 1),
        subject=scope.get("path_params", {}).get("name") if 0 < status < HTTPStatus.BAD_REQUEST else None,
        execution_id=scope.get("cogg.execution"),
        error_id=error and error.error_id,
        code=error and error.code,
    )
    log.info("%s %s: %d", method, route, status, extra=told)
