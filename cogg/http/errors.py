"""Failures as HTTP responses. Each is the error envelope, under the status that fits its class."""

import math
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from cogg.kernel.failures import CoggError, ConfigError, ErrorEnvelope, FailureClass, StoreError

_STATUSES = {
    FailureClass.INVALID_REQUEST: HTTPStatus.BAD_REQUEST,
    FailureClass.INCOMPATIBLE_SCHEMA: HTTPStatus.BAD_REQUEST,
    FailureClass.CONFLICT: HTTPStatus.CONFLICT,
    FailureClass.BUDGET_EXCEEDED: HTTPStatus.TOO_MANY_REQUESTS,
    FailureClass.RESOURCE_EXHAUSTED: HTTPStatus.TOO_MANY_REQUESTS,
    FailureClass.CANCELLED: HTTPStatus.SERVICE_UNAVAILABLE,
    FailureClass.CAPABILITY_UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
    FailureClass.DEADLINE_EXCEEDED: HTTPStatus.GATEWAY_TIMEOUT,
    FailureClass.INTERNAL_ERROR: HTTPStatus.INTERNAL_SERVER_ERROR,
}


def respond(error: ErrorEnvelope, code: int | None = None, **fields: object) -> JSONResponse:
    """What is not in the table is a substrate's fault, and so a bad gateway."""
    headers = {} if error.retry_after is None else {"Retry-After": str(math.ceil(error.retry_after))}
    if code == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    body = {"status": "failed", **fields, "error": error.model_dump(mode="json")}
    return JSONResponse(body, code or _STATUSES.get(error.failure_class, HTTPStatus.BAD_GATEWAY), headers)


def install(app: FastAPI) -> None:
    @app.exception_handler(CoggError)
    async def typed(_: Request, error: CoggError) -> JSONResponse:
        if error.code == "UNKNOWN_SUBJECT":
            return respond(error.envelope, HTTPStatus.NOT_FOUND)
        return respond(error.envelope, HTTPStatus.INTERNAL_SERVER_ERROR if isinstance(error, StoreError) else None)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        problems = (f"{'.'.join(str(part)[:40] for part in it['loc'])}: {it['msg']}" for it in error.errors()[:5])
        return respond(ConfigError("INVALID_BODY", f"The request is refused: {'; '.join(problems)}.").envelope)

    @app.exception_handler(HTTPException)
    async def plain(_: Request, error: HTTPException) -> JSONResponse:
        response = respond(
            ConfigError(HTTPStatus(error.status_code).name, f"{error.detail}.").envelope, error.status_code
        )
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def unexpected(_: Request, error: Exception) -> JSONResponse:
        return respond(CoggError(FailureClass.INTERNAL_ERROR, "BUG", f"cogg raised {type(error).__name__}.").envelope)
