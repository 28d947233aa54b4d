"""The part of a subject that takes claims and gives beliefs."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator, StrictInt

from cogg.api.arguments import checked, whole_number
from cogg.api.part import Part
from cogg.kernel import clock, operations
from cogg.kernel.beliefs import claims, merges
from cogg.kernel.beliefs.merges import MergeDecision
from cogg.kernel.beliefs.projection import Belief
from cogg.kernel.beliefs.succession import Policy
from cogg.kernel.seam.proposal import Claim, Name, Note, written_time
from cogg.kernel.values import Frozen, Moment
from cogg.kernel.views import beliefs, memory
from cogg.kernel.views.beliefs import Beliefs, Viewpoint
from cogg.kernel.views.memory import StoredNote

Time = datetime | str


def _with_offset(value: object) -> datetime:
    if (moment := written_time(value)).tzinfo is None:
        raise ValueError("a time needs its offset, as in 2027-03-01T09:00Z")
    return moment


_Instant = Annotated[Moment, BeforeValidator(_with_offset)] | None


class Request(Frozen):
    """A host's arguments. Unlike a model, a host must give each time its offset."""

    names: tuple[Name, ...] = ()
    contexts: tuple[Name, ...] = ()
    at: _Instant = None
    valid_from: _Instant = None
    valid_until: _Instant = None
    as_of: StrictInt | None = None
    policy: Policy = Policy.SUCCESSION

    def viewpoint(self) -> Viewpoint:
        return Viewpoint(clock.instant(self.at) if self.at else None, self.as_of, self.contexts, self.policy)


class Believing(Part):
    def claim(
        self,
        subject: str,
        predicate: str,
        value: object,
        *,
        by: str | None = None,
        functional: bool = True,
        stance: str = "support",
        mode: str = "stated",
        valid_from: Time | None = None,
        valid_until: Time | None = None,
        contexts: Sequence[str] = (),
        confidence: float | None = None,
        sources: Sequence[str] = (),
        any_of: Sequence[str] = (),
        key: str | None = None,
    ) -> StoredNote:
        """Record a trusted claim, as a note. Closing that note retracts it, and giving its key again supersedes it."""
        checked(Request, valid_from=valid_from, valid_until=valid_until)
        claim = checked(
            Claim,
            subject=subject,
            predicate=predicate,
            value=value,
            by=by,
            functional=functional,
            stance=stance,
            mode=mode,
            valid_from=valid_from,
            valid_until=valid_until,
            contexts=contexts,
            confidence=confidence,
        )
        # Letters that spell no word or number, so that forgetting one never matches a key by chance.
        key = key or f"{subject[:80]}.{predicate[:80]}.{''.join(secrets.choice('jkqvwxz') for _ in range(12))}"
        note = checked(Note, key=key, text=claims.sentence(claim), claim=claim, sources=sources, any_of=any_of)
        operations.write_note(self._core, note)
        return memory.history(self._core, key, limit=1).notes[-1]

    def belief(
        self,
        subject: str,
        predicate: str,
        *,
        at: Time | None = None,
        contexts: Sequence[str] = (),
        policy: str = "succession",
        as_of: int | None = None,
    ) -> Belief:
        """What is believed of one slot at the time `at`, from what was known at the tick `as_of`: by default, now."""
        asked = checked(Request, names=(subject, predicate), at=at, contexts=contexts, policy=policy, as_of=as_of)
        return beliefs.belief(self._core, asked.names[0], asked.names[1], asked.viewpoint())

    def beliefs(
        self,
        subject: str | None = None,
        *,
        limit: int = 100,
        at: Time | None = None,
        contexts: Sequence[str] = (),
        policy: str = "succession",
        as_of: int | None = None,
    ) -> Beliefs:
        """The slots that were most lately claimed, of one entity or of all."""
        names = () if subject is None else (subject,)
        asked = checked(Request, names=names, at=at, contexts=contexts, policy=policy, as_of=as_of)
        entity = next(iter(asked.names), None)
        return beliefs.listing(self._core, entity, asked.viewpoint(), limit=whole_number("limit", limit))

    def merge(self, source: str, target: str, *, expected_version: int | None = None) -> MergeDecision:
        """Treat two names as one entity. `expected_version` is the `identity_version` that the decision was made at."""
        source, target = checked(Request, names=(source, target)).names
        return merges.merge(self._core, source, target, expected_version=expected_version)

    def unmerge(self, decision: int, *, expected_version: int | None = None) -> MergeDecision:
        """Withdraw a merge. The result lists the writes made under it that now need review."""
        return merges.withdraw(self._core, decision, expected_version=expected_version)

    def merges(self) -> list[MergeDecision]:
        return merges.decisions(self._core)
