"""The routes for a subject's actions, the approvals that they wait for, and its self-state."""

from collections.abc import Callable, Sequence

from fastapi import APIRouter
from pydantic import StrictBool
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from cogg.api.arguments import Body
from cogg.api.daemon import Daemon
from cogg.api.subject import Subject
from cogg.http import replies
from cogg.http.paging import Cursor, Limit, Page, cut, first
from cogg.http.replies import Prefer, Waiting
from cogg.kernel.actions import journal
from cogg.kernel.actions.journal import ActionStatus
from cogg.kernel.selfhood import SelfState
from cogg.kernel.tick.results import TickResult


class Approvals(Page):
    approvals: Sequence[ActionStatus]
    unknown_outcomes: Sequence[ActionStatus]  # all that wait for `settle`


class Actions(Page):
    actions: Sequence[ActionStatus]


class Denial(Body):
    reason: str = ""


class Finding(Body):
    succeeded: StrictBool
    result: str = ""


_NO_REASON = Denial()


def router(daemon: Daemon, waiting: Waiting) -> APIRouter:
    routes = APIRouter(prefix="/v1/subjects/{name}", tags=["actions"])

    async def decide(name: str, prefer: str | None, decision: Callable[[Subject, bool], TickResult]) -> Response:
        def work() -> Response:
            result = decision(subject := daemon.subject(name), wait)
            execution = subject.execution(result.began or result.occasion or "")
            return replies.waited(execution, result) if wait else replies.accepted(execution)

        if wait := not replies.is_async(prefer):
            waiting.check()
        return await (waiting.run(work) if wait else run_in_threadpool(work))

    @routes.get("/approvals")
    def approvals(name: str, limit: Limit = 100, cursor: Cursor = None) -> Approvals:
        """The actions that wait for approval, oldest first."""
        subject = daemon.subject(name)
        asked, following = cut(subject.approvals(), limit, cursor)
        return Approvals(approvals=asked, unknown_outcomes=subject.unknown_outcomes(), next=following)

    @routes.post("/approvals/{action}/approve", responses=replies.DOCUMENTED)
    async def approve(name: str, action: str, prefer: Prefer = None) -> Response:
        """Approve the exact call, and wait for the subject's answer. Approving again repeats nothing."""
        return await decide(name, prefer, lambda subject, wait: subject.approve(action, wait=wait))

    @routes.post("/approvals/{action}/deny", responses=replies.DOCUMENTED)
    async def deny(name: str, action: str, denial: Denial = _NO_REASON, prefer: Prefer = None) -> Response:
        return await decide(name, prefer, lambda subject, wait: subject.deny(action, denial.reason, wait=wait))

    @routes.get("/actions")
    def actions(name: str, limit: Limit = 20, cursor: Cursor = None) -> Actions:
        """The newest actions first."""
        found = daemon.subject(name).actions(limit + 1, before=None if cursor is None else journal.name(cursor))
        page, following = first(found, limit, lambda it: journal.number(it.id))
        return Actions(actions=page, next=following)

    @routes.post("/actions/{action}/settle", responses=replies.DOCUMENTED)
    async def settle(name: str, action: str, found: Finding, prefer: Prefer = None) -> Response:
        """Record what became of an action whose outcome was unknown."""
        return await decide(name, prefer, lambda subject, wait: subject.settle(action, **dict(found), wait=wait))

    @routes.get("/self")
    def self_state(name: str) -> SelfState:
        """The profile and the open commitments."""
        return daemon.subject(name).self_state()

    return routes
