"""The application. Its routes parse, call the Python API and render."""

from http import HTTPStatus
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import FastAPI
from pydantic import Field
from starlette.responses import Response

from cogg.api.admission import ABI_VERSION
from cogg.api.arguments import Body
from cogg.api.daemon import Daemon
from cogg.http import actions, agenda, completions, errors, invocations, memory, metrics, page, skills, subjects
from cogg.http.guard import PUBLIC, Guard
from cogg.http.replies import Waiting
from cogg.kernel import clock
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.values import Frozen, Moment
from cogg.kernel.views.executions import ASSURANCE


class Health(Frozen):
    status: Literal["ok"] = "ok"
    prefect: Literal["up", "down", "off"]


class About(Frozen):
    version: str
    abi_versions: tuple[str, ...] = (ABI_VERSION,)
    extensions: tuple[str, ...] = ()
    assurance: dict[str, str]
    substrates: list[str]
    prefect_ui_url: str | None


class Code(Body):
    code: Annotated[str, Field(max_length=200)]


class Session(Frozen):
    token: str
    expires_at: Moment


class Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The document, with the token that the guard asks for."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        for method, path in PUBLIC:
            if operation := document["paths"].get(path, {}).get(method.lower()):
                operation["security"] = []
        return document


def build(daemon: Daemon) -> FastAPI:
    release = version("cogg")
    app = Application(
        title="cogg",
        version=release,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # OpenTelemetry's spans and logs would hold queries and refused bodies.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses=errors.DOCUMENTED,
        generate_unique_id_function=lambda route: route.name,
    )
    app.add_middleware(
        Guard, admits=daemon.sessions.admits, settings=lambda: daemon.runtime.assembly.project.config.runtime.api
    )
    errors.install(app)

    @app.get("/health")
    async def health() -> Health:
        return Health(prefect=daemon.prefect)

    waiting = Waiting()
    for module in (invocations, actions, completions):
        app.include_router(module.router(daemon, waiting))
    for module in (subjects, agenda, memory, skills, metrics, page):
        app.include_router(module.router(daemon))

    @app.get("/v1")
    def about() -> About:
        """What this runtime is, and what it can promise."""
        substrates = list(daemon.project.config.substrates)
        return About(
            version=release, assurance=dict(ASSURANCE), substrates=substrates, prefect_ui_url=daemon.prefect_ui_url
        )

    @app.post("/v1/sessions", response_model=Session)
    async def sign_in(given: Code) -> Session | Response:
        """Trade the code of a sign-in link for a token that lasts 30 days."""
        if opened := daemon.sessions.open(given.code):
            return Session(token=opened[0], expires_at=clock.moment(opened[1]))
        message, action = "This link was used already, or is too old.", "`cogg link` prints a new one."
        refusal = CoggError(FailureClass.AUTHORITY_REQUIRED, "BAD_CODE", message, action=action)
        return errors.respond(refusal.envelope, HTTPStatus.UNAUTHORIZED)

    return app
