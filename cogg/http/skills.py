"""The routes that put skills on trial. A skill's name may hold any character, so it is never part of a path."""

from functools import partial
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import StrictBool

from cogg.api.arguments import Body
from cogg.api.daemon import Daemon
from cogg.http.paging import Cursor, Limit, Page, newest
from cogg.kernel.seam.proposal import Key
from cogg.kernel.skills.records import Observer, Result
from cogg.kernel.skills.views import Explanation, Skill, SkillAttempt, SkillAttempts, Skills


class SkillPage(Page, Skills):
    pass


class AttemptPage(Page, SkillAttempts):
    pass


class Named(Body):
    name: Key


class NewSkill(Named):
    text: str | None = None
    family: str
    when: tuple[str, ...] = ()
    tool: str | None = None


class NewTrial(Named):
    strata: dict[str, float] | None = None


class NewAttempt(Named):
    stratum: str | None = None


class Outcome(Body):
    status: Result
    observer: Observer = Observer.PERSON
    by: str | None = None
    key: str | None = None
    comment: str | None = None
    terminal: StrictBool = True
    severe: StrictBool = False
    correct: StrictBool = False


def router(daemon: Daemon) -> APIRouter:
    routes = APIRouter(prefix="/v1/subjects/{name}/skills", tags=["skills"])

    @routes.get("")
    def skills(name: str, limit: Limit = 100, cursor: Cursor = None) -> SkillPage:
        page, following = newest(lambda most: daemon.subject(name).skills(limit=most).skills, limit, cursor)
        return SkillPage(skills=page, next=following)

    @routes.post("", status_code=HTTPStatus.CREATED)
    def add_skill(name: str, skill: NewSkill) -> Skill:
        """Write a skill, or a new revision of one."""
        return daemon.subject(name).add_skill(**dict(skill))

    @routes.post("/trials", status_code=HTTPStatus.CREATED)
    def open_trial(name: str, trial: NewTrial) -> Skill:
        return daemon.subject(name).open_trial(**dict(trial))

    @routes.get("/attempts")
    def attempts(name: str, skill: Key, pending: bool = False, limit: Limit = 20, cursor: Cursor = None) -> AttemptPage:
        read = partial(daemon.subject(name).skill_attempts, skill, pending=pending)
        page, following = newest(lambda most: read(limit=most).attempts, limit, cursor)
        return AttemptPage(attempts=page, next=following)

    @routes.post("/attempts", status_code=HTTPStatus.CREATED)
    def begin_attempt(name: str, attempt: NewAttempt) -> SkillAttempt:
        """Assign an attempt that the caller is about to make."""
        return daemon.subject(name).begin_attempt(**dict(attempt))

    @routes.post("/attempts/{attempt}/outcomes")
    def record_outcome(name: str, attempt: Annotated[int, Path(ge=1)], outcome: Outcome) -> SkillAttempt:
        return daemon.subject(name).record_outcome(attempt, **dict(outcome))

    @routes.post("/review")
    def review_skill(name: str, skill: Named) -> Skill:
        return daemon.subject(name).review_skill(skill.name)

    @routes.post("/withdraw")
    def withdraw_skill(name: str, skill: Named) -> Skill:
        return daemon.subject(name).withdraw_skill(skill.name)

    @routes.get("/verdict")
    def explain_skill(
        name: str, skill: Key | None = None, verdict: Annotated[int | None, Query(ge=1)] = None
    ) -> Explanation:
        """A skill's newest verdict, or any verdict by its id."""
        return daemon.subject(name).explain_skill(skill, verdict=verdict)

    return routes
