"""The routes that list, make, reroute, look at and control subjects."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import Field, StrictBool
from starlette.responses import Response

from cogg.api import roster
from cogg.api.arguments import Body
from cogg.api.daemon import Daemon
from cogg.api.roster import Described
from cogg.api.ticker import TickRequest
from cogg.flows.config.models import Name
from cogg.flows.config.roster import Made
from cogg.http.paging import Cursor, Limit, Page, cut, first
from cogg.kernel.chain.verify import Verification
from cogg.kernel.failures import ConfigError, StoreError
from cogg.kernel.tick.results import TickResult
from cogg.kernel.values import Count, Frozen
from cogg.kernel.views.contexts import Generation
from cogg.kernel.views.history import Replay, Timeline
from cogg.kernel.views.status import Lifecycle, Status

_NEXT = TickRequest()


class Brief(Frozen):
    name: str
    tick: int
    lifecycle: Lifecycle
    reason: str


class Subjects(Page):
    subjects: list[Brief]


class Settings(Made, Body):
    """What `GET` gave can be edited and sent back."""

    name: Name | None = Field(None, description="It cannot be changed.")
    declared: StrictBool | None = Field(None, description="It is ignored.")


class NewSubject(Made, Body):
    name: Name = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")


class Step(Body):
    name: Name = Field(description="A substrate that cogg.yaml declares.")
    position: Count | None = Field(None, description="Its place in the route, from 0. Default: the last.")


class TimelinePage(Page, Timeline):
    pass


class Contexts(Page):
    contexts: Sequence[Generation]


def router(daemon: Daemon) -> APIRouter:
    routes = APIRouter(prefix="/v1/subjects", tags=["subjects"])

    def described(name: str) -> Described:
        daemon.subject(name)
        return roster.describe(daemon.project, name)

    def brief(name: str) -> Brief:
        """One subject's broken store does not hide the others."""
        try:
            now = daemon.subject(name).status()
        except StoreError as error:
            return Brief(name=name, tick=0, lifecycle=Lifecycle.DEGRADED, reason=str(error))
        return Brief(name=name, tick=now.tick, lifecycle=now.lifecycle, reason=now.reason)

    @routes.get("")
    def list_subjects(limit: Limit = 100, cursor: Cursor = None) -> Subjects:
        names, following = cut(list(daemon.project.config.subjects), limit, cursor)
        return Subjects(subjects=[brief(name) for name in names], next=following)

    @routes.post("", status_code=HTTPStatus.CREATED, responses={HTTPStatus.OK: {"model": Described}})
    def make_subject(new: NewSubject, response: Response) -> Described:
        """Make a subject from what cogg.yaml declares. Asking again for the same one answers 200."""
        with daemon.rearranging() as project:
            is_new = roster.make(project, new.name, new)
        response.status_code = HTTPStatus.CREATED if is_new else HTTPStatus.OK
        response.headers["Location"] = f"/v1/subjects/{new.name}"
        return described(new.name)

    @routes.get("/{name}")
    def get_subject(name: str) -> Described:
        return described(name)

    @routes.put("/{name}")
    def change_subject(name: str, settings: Settings) -> Described:
        """Replace the settings of a subject that was made over HTTP. One that is left out goes back to its default."""
        if settings.name not in (None, name):
            raise ConfigError("INVALID_BODY", "The body names another subject than the path, and none can be renamed.")
        with daemon.rearranging() as project:
            roster.change(project, daemon.subject(name).name, settings)
        return described(name)

    @routes.delete("/{name}", status_code=HTTPStatus.NO_CONTENT)
    def remove_subject(name: str) -> None:
        """Stop serving a subject that was made over HTTP. Its store stays."""
        with daemon.rearranging() as project:
            roster.remove(project, daemon.subject(name).name)

    @routes.post("/{name}/substrates")
    def add_substrate(name: str, step: Step) -> Described:
        """Add a substrate to the route, or move it."""
        with daemon.rearranging() as project:
            roster.add_substrate(project, name, step.name, step.position)
        return described(name)

    @routes.delete("/{name}/substrates/{substrate}")
    def remove_substrate(name: str, substrate: str) -> Described:
        with daemon.rearranging() as project:
            roster.remove_substrate(project, name, substrate)
        return described(name)

    @routes.get("/{name}/state")
    def state(name: str) -> Status:
        """What the subject is doing, why, and when that will change."""
        return daemon.subject(name).status()

    @routes.get("/{name}/timeline")
    def timeline(name: str, limit: Limit = 20, cursor: Cursor = None) -> TimelinePage:
        """The newest commits, oldest first. The cursor is a tick, and gives the commits before it."""
        found = daemon.subject(name).timeline(limit, before=cursor)
        oldest = found.commits[0].tick if found.commits else 1
        return TimelinePage(**dict(found), next=oldest if oldest > 1 else None)

    @routes.get("/{name}/timeline/{tick}")
    def replay(name: str, tick: Annotated[int, Path(ge=0, le=2**53)]) -> Replay:
        """One tick explained."""
        return daemon.subject(name).replay(tick)

    @routes.get("/{name}/contexts")
    def contexts(name: str, limit: Limit = 20, cursor: Cursor = None) -> Contexts:
        """The generations of the subject's context, newest first."""
        found = daemon.subject(name).contexts(limit + 1, before=cursor)
        page, following = first(found, limit, lambda it: it.first_tick)
        return Contexts(contexts=page, next=following)

    @routes.get("/{name}/verify")
    def verify(
        name: str, head: Annotated[str | None, Query(pattern="^(sha256:)?[0-9a-f]{64}$")] = None
    ) -> Verification:
        """Check the whole chain. `head` is a commit that must be in it."""
        return daemon.subject(name).verify(head=head)

    @routes.post("/{name}/suspend")
    def suspend(name: str) -> Status:
        return daemon.subject(name).suspend()

    @routes.post("/{name}/resume")
    def resume(name: str) -> Status:
        return daemon.subject(name).resume()

    @routes.post("/{name}/ticks")
    def tick(name: str, request: TickRequest = _NEXT) -> TickResult:
        """Run the one tick that is due, or say what the subject is waiting for."""
        return daemon.requested(daemon.subject(name).name, request)

    @routes.post("/{name}/changes", status_code=HTTPStatus.NO_CONTENT)
    def changed(name: str) -> None:
        """Say that another process has changed what is due, so that it is looked at now."""
        daemon.changed(daemon.subject(name).name)

    return routes
