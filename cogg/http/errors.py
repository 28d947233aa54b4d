"""Failures as HTTP responses. Each is the error envelope, under the status that fits its class."""

import math
import secrets
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ConfigDict, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from cogg.kernel.failures import CoggError, ConfigError, ErrorEnvelope, FailureClass, StoreError
from cogg.kernel.values import Frozen

# A request that is refused. Whatever else is raised at a caller is the fault of what it sent.
_REFUSED = {
    FailureClass.INVALID_REQUEST: HTTPStatus.BAD_REQUEST,
    FailureClass.INCOMPATIBLE_SCHEMA: HTTPStatus.BAD_REQUEST,
    FailureClass.ADMISSION_REJECTED: HTTPStatus.UNPROCESSABLE_ENTITY,
    FailureClass.EVIDENCE_UNAVAILABLE: HTTPStatus.UNPROCESSABLE_ENTITY,
    FailureClass.VALIDATION_FAILED: HTTPStatus.UNPROCESSABLE_ENTITY,
    FailureClass.DEADLINE_EXCEEDED: HTTPStatus.UNPROCESSABLE_ENTITY,
    FailureClass.AUTHORITY_REQUIRED: HTTPStatus.FORBIDDEN,
    FailureClass.AUTHORITY_DENIED: HTTPStatus.FORBIDDEN,
    FailureClass.POLICY_DENIED: HTTPStatus.FORBIDDEN,
    FailureClass.PRIVACY_CONSTRAINT: HTTPStatus.FORBIDDEN,
}
_STATUSES = {
    FailureClass.CONFLICT: HTTPStatus.CONFLICT,
    FailureClass.BUDGET_EXCEEDED: HTTPStatus.TOO_MANY_REQUESTS,
    FailureClass.RESOURCE_EXHAUSTED: HTTPStatus.TOO_MANY_REQUESTS,
    FailureClass.CANCELLED: HTTPStatus.SERVICE_UNAVAILABLE,
    FailureClass.CAPABILITY_UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
    FailureClass.DEADLINE_EXCEEDED: HTTPStatus.GATEWAY_TIMEOUT,
    FailureClass.INTERNAL_ERROR: HTTPStatus.INTERNAL_SERVER_ERROR,
}
_PLAINLY = {  # for what the framework refuses before any route runs
    HTTPStatus.BAD_REQUEST: "The body cannot be read: it is not UTF-8, or its JSON is too deep or has a huge number.",
    HTTPStatus.NOT_FOUND: "There is no such route. The API is under /v1, and `GET /openapi.json` lists it.",
}
_KINDS = "SUBJECT STEP TICK OCCASION WAKE NOTE ITEM EXECUTION ACTION APPROVAL WATCH SKILL MEDIA ATTEMPT VERDICT"
_NOT_FOUND = {f"UNKNOWN_{kind}" for kind in _KINDS.split()}


class Error(ErrorEnvelope):
    error_id: str = Field(description="It is also in the request's line of the log.")
    details: dict[str, object] = Field(default_factory=dict)
    caused_by: tuple[str, ...] = Field((), description="The attempts that failed on the way to it.")


class Failure(Frozen):
    """If it names an `occasion`, that is stored, and the fields of a reply come with it."""

    model_config = ConfigDict(extra="allow")

    status: str
    error: Error


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "The request is refused."},
    "5XX": {"model": Failure, "description": "The store or every substrate has failed."},
}


class _Failed(JSONResponse):
    error: Error

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["cogg.error"] = self.error  # for the log
        await super().__call__(scope, receive, send)


def named(error: ErrorEnvelope, **more: object) -> Error:
    return Error.model_validate({"error_id": f"error:{secrets.token_hex(8)}"} | dict(error) | more)


def respond(error: ErrorEnvelope, code: int | None = None, /, **fields: object) -> JSONResponse:
    """What is not in the table is a substrate's fault, and so a bad gateway."""
    headers = {} if error.retry_after is None else {"Retry-After": str(math.ceil(error.retry_after))}
    if code == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    error = named(error)
    body = {"status": "failed", **fields, "error": error.model_dump(mode="json")}
    response = _Failed(body, code or _STATUSES.get(error.failure_class, HTTPStatus.BAD_GATEWAY), headers)
    response.error = error
    return response


def status_of(error: CoggError) -> HTTPStatus | None:
    """For an error that was raised at the caller, rather than met by a tick."""
    if isinstance(error, StoreError):
        return HTTPStatus.INTERNAL_SERVER_ERROR
    return HTTPStatus.NOT_FOUND if error.code in _NOT_FOUND else _REFUSED.get(error.failure_class)


def invalid(error: RequestValidationError) -> CoggError:
    if (first := error.errors()[0])["type"] == "json_invalid":
        return ConfigError("INVALID_BODY", f"The body is not valid JSON, at character {first['loc'][-1]}.")
    problems = (f"{'.'.join(str(part)[:40] for part in it['loc'])}: {it['msg']}" for it in error.errors()[:5])
    return ConfigError("INVALID_BODY", f"The request is refused: {'; '.join(problems).replace('Value error, ', '')}.")


def install(app: FastAPI) -> None:
    @app.exception_handler(CoggError)
    async def typed(_: Request, error: CoggError) -> JSONResponse:
        return respond(error.envelope, status_of(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        refusal = invalid(error)
        if isinstance(error.body, bytes):  # it was not parsed
            refusal.action = "Send JSON, with `Content-Type: application/json`."
        return respond(refusal.envelope, HTTPStatus.BAD_REQUEST)

    @app.exception_handler(HTTPException)
    async def plain(_: Request, error: HTTPException) -> JSONResponse:
        status = HTTPStatus(error.status_code)
        response = respond(ConfigError(status.name, _PLAINLY.get(status, f"{error.detail}.")).envelope, status)
        response.headers.update(error.headers or {})
        return response
