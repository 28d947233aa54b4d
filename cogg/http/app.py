"""The routes. They parse, call the Python API and render."""

from http import HTTPStatus
from importlib.metadata import version
from typing import Annotated, Literal

from fastapi import FastAPI, Header
from starlette.responses import Response

from cogg.api.daemon import Daemon
from cogg.api.subject import Subject
from cogg.api.ticker import Body, TickRequest
from cogg.http import errors
from cogg.http.guard import Guard
from cogg.kernel.tick.results import TickResult, TickStatus
from cogg.kernel.values import Frozen

_NEXT = TickRequest()


class Health(Frozen):
    status: Literal["ok"] = "ok"
    prefect: Literal["up", "down", "off"]


class Said(Body):
    text: str


class Reply(Frozen):
    """With any status but the first two, the message is stored and is not answered yet."""

    status: Literal["speech", "no_external_speech", "waiting", "abstained", "suspended"]
    tick: int
    occasion: str | None
    speech: str | None = None
    waiting_for: str | None = None


def build(daemon: Daemon) -> FastAPI:
    app = FastAPI(title="cogg", version=version("cogg"), docs_url=None, redoc_url=None, redirect_slashes=False)
    app.add_middleware(Guard, token=daemon.token, settings=lambda: daemon.runtime.assembly.project.config.runtime.api)
    errors.install(app)

    def subject(name: str) -> Subject:
        daemon.refresh()  # the caller may have read a newer cogg.yaml
        return daemon.runtime.subject(name)

    @app.get("/health")
    async def health() -> Health:
        return Health(prefect=daemon.prefect)

    @app.post("/v1/subjects/{name}/messages", response_model=Reply, response_model_exclude_none=True)
    def message(
        name: str, said: Said, response: Response, idempotency_key: Annotated[str | None, Header()] = None
    ) -> Reply | Response:
        """Store a message, and tick until it is settled. A key that is sent again gets the first result."""
        result = subject(name).message(said.text, key=idempotency_key)
        fields = result.model_dump(mode="json", include={"status", "tick", "occasion", "speech", "waiting_for"})
        if result.error:
            return errors.respond(result.error, **fields)
        if result.status is TickStatus.COMMITTED:
            fields["status"] = "no_external_speech" if result.speech is None else "speech"
        else:
            response.status_code = HTTPStatus.ACCEPTED
        return Reply.model_validate(fields)

    @app.post("/v1/subjects/{name}/ticks")
    def tick(name: str, request: TickRequest = _NEXT) -> TickResult:
        """Run the one tick that is due, or say what the subject is waiting for."""
        return daemon.requested(subject(name).name, request)

    @app.post("/v1/subjects/{name}/changes", status_code=HTTPStatus.NO_CONTENT)
    def changed(name: str) -> None:
        """Say that another process has changed what is due, so that it is looked at now."""
        daemon.changed(subject(name).name)

    return app
