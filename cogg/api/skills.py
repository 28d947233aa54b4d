"""The part of a subject that puts skills on trial."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from cogg.api.arguments import checked, whole_number
from cogg.api.part import Part
from cogg.kernel.memory import words
from cogg.kernel.seam.proposal import Key, Note, Reason
from cogg.kernel.skills import attempts, library, revisions, trials, views
from cogg.kernel.skills.records import Observer, Purpose, Result
from cogg.kernel.skills.views import Explanation, Skill, SkillAttempt, SkillAttempts, SkillDecision, Skills
from cogg.kernel.store.database import Tx
from cogg.kernel.values import Frozen


def _findable(phrase: str) -> str:
    if not words.terms(phrase):
        raise ValueError(f"{phrase!r} has no word that recall would look for")
    return phrase


class Request(Frozen):
    name: Key
    stratum: Key | None = None


class Scope(Frozen):
    family: Annotated[Key, Field(pattern=r"\S")]
    when: tuple[Annotated[Key, AfterValidator(_findable)], ...] = Field(max_length=32)
    tool: Key | None


class Trial(Frozen):
    strata: dict[Key, Annotated[float, Field(strict=True, ge=1e-6, le=1e6)]] = Field(min_length=1, max_length=16)
    seed: Annotated[int, Field(strict=True, ge=0, le=2**53)] | None


class Outcome(Frozen):
    status: Result
    observer: Observer
    by: Key | None
    key: Key | None
    comment: Reason | None
    terminal: StrictBool
    severe: StrictBool
    correct: StrictBool

    @model_validator(mode="after")
    def _only_failures_are_severe(self) -> Self:
        if self.severe and self.status is not Result.FAILURE:
            raise ValueError("only a failure can be `severe`")
        return self


class Skilled(Part):
    def skills(self, *, limit: int = 100) -> Skills:
        """The newest procedures, each in its current revision."""
        return views.listing(self._core, whole_number("limit", limit))

    def skill(self, name: str) -> Skill:
        with self._about(name) as tx:
            return views.skill(tx, revisions.procedure(tx, name))

    def add_skill(
        self, name: str, text: str | None = None, *, family: str, when: Sequence[str] = (), tool: str | None = None
    ) -> Skill:
        """Write a skill or a new revision of one. Without `text`, take the procedure note that has this key.

        It applies to occasions that have one of the phrases in `when`. The first call of `tool` grades an attempt.
        """
        scope = revisions.Scope(**dict(checked(Scope, family=family, when=when, tool=tool)))
        if text is not None:
            checked(Note, key=name, text=text)
        with self._about(name, write=True) if text is None else self._core.write() as tx:
            revisions.add(self._core, tx, name, text, scope)
        self._changed()
        return self.skill(name)

    def open_trial(self, name: str, *, strata: Mapping[str, float] | None = None, seed: int | None = None) -> Skill:
        """Put the current revision on trial, under the policy in cogg.yaml. `seed` makes a simulation repeatable."""
        trial = checked(Trial, strata=trials.EVERYTHING if strata is None else strata, seed=seed)
        with self._about(name, write=True) as tx:
            trials.begin(self._core, tx, name, trial.strata, None if seed is None else str(seed))
        return self.skill(name)

    def begin_attempt(self, name: str, *, stratum: str | None = None) -> SkillAttempt:
        """Assign an attempt that the host is about to make. Where its `procedure` is None, go without the skill."""
        checked(Request, name=name, stratum=stratum)
        with self._about(name, write=True) as tx:
            return views.attempt(self._core, tx, attempts.need(tx, attempts.begin(self._core, tx, name, stratum)))

    def skill_attempts(self, name: str, *, limit: int = 20, pending: bool = False) -> SkillAttempts:
        """The current revision's newest attempts. With `pending`, only those that still wait for an outcome."""
        with self._about(name) as tx:
            return views.attempts_of(self._core, tx, name, limit=whole_number("limit", limit), pending=pending)

    def record_outcome(
        self,
        attempt: int,
        status: Result | str,
        *,
        observer: Observer | str = Observer.PERSON,
        by: str | None = None,
        key: str | None = None,
        comment: str | None = None,
        terminal: bool = True,
        severe: bool = False,
        correct: bool = False,
    ) -> SkillAttempt:
        """Record what came of an attempt, and take any verdict that is then due. A repeated `key` adds nothing."""
        flags = {"terminal": terminal, "severe": severe, "correct": correct}
        seen = checked(Outcome, status=status, observer=observer, by=by, key=key, comment=comment, **flags)
        attempt = whole_number("attempt", attempt)
        if not self._core.born:
            raise attempts.unknown(attempt)
        with self._core.write() as tx:
            attempts.observe(self._core, tx, attempts.need(tx, attempt), attempts.Observation(**dict(seen)))
            return views.attempt(self._core, tx, attempts.need(tx, attempt))

    def review_skill(self, name: str) -> Skill:
        """Take the verdicts that passing time has made due, and check an adopted skill now."""
        with self._about(name, write=True) as tx:
            if revision := library.revision_of(tx, revisions.procedure(tx, name).text):
                trials.review(self._core, tx, revision.id, asked=True)
        return self.skill(name)

    def withdraw_skill(self, name: str) -> Skill:
        """Revoke the current revision, and end its trial."""
        with self._about(name, write=True) as tx:
            trials.revoke(self._core, tx, revisions.selected(self._core, tx, name), Purpose.WITHDRAWAL)
        return self.skill(name)

    def explain_skill(self, name: str | None = None, *, verdict: int | None = None) -> Explanation:
        """A skill's newest verdict, or any verdict by its id, replayed from the inputs that were kept with it."""
        which = checked(Request, name=name).name if verdict is None else whole_number("verdict", verdict)
        if not self._core.born:
            raise views.no_verdict(which)
        with self._core.read() as tx:
            return views.explain(self._core, tx, which)

    def skill_decision(self, tick: int) -> SkillDecision | None:
        """The procedures that a tick retrieved, was shown and applied, if there were any."""
        if not self._core.born:
            return None
        with self._core.read() as tx:
            return views.decision(tx, whole_number("tick", tick))

    @contextmanager
    def _about(self, name: str, *, write: bool = False) -> Iterator[Tx]:
        """A transaction for a skill that must exist already, so a wrong name gives no subject a store."""
        checked(Request, name=name)
        if not self._core.born:
            raise revisions.unknown(name)
        with self._core.write() if write else self._core.read() as tx:
            yield tx
