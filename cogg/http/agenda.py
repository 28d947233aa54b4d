"""The routes for what a subject has ahead of it: its inbox, its wakes and its watches."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import StrictBool, model_validator

from cogg.api.arguments import Body
from cogg.api.daemon import Daemon
from cogg.http.paging import Cursor, Limit, Page, cut, first
from cogg.kernel.seam.proposal import Cron, Key, LocalTime, Reason
from cogg.kernel.seam.watch import Condition
from cogg.kernel.values import Duration
from cogg.kernel.views.status import PendingOccasion, Status, WakeStatus
from cogg.kernel.watches.hosting import WatchStatus


class InboxPage(Page):
    pending: Sequence[PendingOccasion]


class WakePage(Page):
    wakes: Sequence[WakeStatus]


class NewWake(Body):
    """It takes one of `after`, `at` and `cron`."""

    reason: Reason
    after: Duration | None = None
    at: LocalTime | None = None
    cron: Cron | None = None
    key: Key | None = None
    reminder: StrictBool = True


class WatchPage(Page):
    watches: Sequence[WatchStatus]


class NewWatch(NewWake):
    """It takes a condition under `when` or `unless`. Only cogg.yaml and the command line can name a `file`."""

    when: Condition | None = None
    unless: Condition | None = None
    repeat: StrictBool = False

    @model_validator(mode="after")
    def _names_no_path(self) -> Self:
        if any(condition and condition.file for condition in (self.when, self.unless)):
            raise ValueError("a file cannot be watched over HTTP; use cogg.yaml or the command line")
        return self


def router(daemon: Daemon) -> APIRouter:
    routes = APIRouter(prefix="/v1/subjects/{name}", tags=["agenda"])

    @routes.get("/inbox")
    def inbox(name: str, limit: Limit = 100, cursor: Cursor = None) -> InboxPage:
        """Pending, held and set-aside occasions, in order of arrival."""
        found = daemon.subject(name).open_occasions(limit + 1, after=cursor or 0)
        page, following = first(found, limit, lambda it: int(it.id))
        return InboxPage(pending=page, next=following)

    @routes.post("/inbox/{occasion}/retry")
    def retry(name: str, occasion: str) -> Status:
        return daemon.subject(name).retry(occasion)

    @routes.delete("/inbox/{occasion}")
    def drop(name: str, occasion: str) -> Status:
        return daemon.subject(name).drop(occasion)

    @routes.get("/wakes")
    def wakes(name: str, limit: Limit = 100, cursor: Cursor = None) -> WakePage:
        coming, following = cut(daemon.subject(name).wakes(), limit, cursor)
        return WakePage(wakes=coming, next=following)

    @routes.post("/wakes", status_code=HTTPStatus.CREATED)
    def add_wake(name: str, wake: NewWake) -> WakeStatus:
        """Set a wake. Setting a key again replaces that wake."""
        return daemon.subject(name).add_wake(**dict(wake))

    @routes.delete("/wakes")
    def cancel_wake(name: str, key: Annotated[Key, Query()]) -> Status:
        return daemon.subject(name).cancel_wake(key)

    @routes.get("/watches")
    def watches(name: str, limit: Limit = 100, cursor: Cursor = None) -> WatchPage:
        standing, following = cut(daemon.subject(name).watches(), limit, cursor)
        return WatchPage(watches=standing, next=following)

    @routes.post("/watches", status_code=HTTPStatus.CREATED)
    def add_watch(name: str, watch: NewWatch) -> WatchStatus:
        return daemon.subject(name).watch(**dict(watch))

    @routes.delete("/watches", status_code=HTTPStatus.NO_CONTENT)
    def cancel_watch(name: str, key: Annotated[Key, Query()]) -> None:
        daemon.subject(name).cancel_watch(key)

    return routes
