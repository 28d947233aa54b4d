"""The routes for what a subject has ahead of it: its inbox and its wakes."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import StrictBool

from cogg.api.daemon import Daemon
from cogg.api.ticker import Body
from cogg.http.paging import Cursor, Limit, Page, cut
from cogg.kernel.seam.proposal import Cron, Key, LocalTime, Reason
from cogg.kernel.values import Duration
from cogg.kernel.views.status import PendingOccasion, Status, WakeStatus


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


def router(daemon: Daemon) -> APIRouter:
    routes = APIRouter(prefix="/v1/subjects/{name}", tags=["agenda"])

    @routes.get("/inbox")
    def inbox(name: str, limit: Limit = 100, cursor: Cursor = None) -> InboxPage:
        """Pending, held and set-aside occasions, in order of arrival."""
        found = daemon.subject(name).open_occasions(limit + 1, after=cursor or 0)
        return InboxPage(pending=found[:limit], next=int(found[limit - 1].id) if len(found) > limit else None)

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

    return routes
