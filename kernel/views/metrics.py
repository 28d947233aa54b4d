"""Counting what a subject has done since a moment. The store is the source, so ticks of every process count."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field

import sqlalchemy as sa

from cogg.kernel import clock
from cogg.kernel.chain import log
from cogg.kernel.chain.records import Commit, Entry, EventType, Owner
from cogg.kernel.core import Core
from cogg.kernel.seam.proposal import Transition
from cogg.kernel.seam.substrate import Usage
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Attempt, AttemptState, Origin, table

BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)  # seconds

_PAUSE = clock.SECOND
_UNCOMMITTED = (AttemptState.FAILED, AttemptState.INTERRUPTED, AttemptState.SUPERSEDED)

_attempt = table(Attempt)
_FROM = sa.select(_attempt).where(_attempt.c.id >= param("first")).order_by(_attempt.c.id)
_ATTEMPTS = Sql[Attempt](_FROM)
_FIRST_AT = Sql[int](_FROM.with_only_columns(_attempt.c.at).limit(1))
_LAST_ID = Sql[int](sa.select(sa.func.coalesce(sa.func.max(_attempt.c.id), 0)))


@dataclass(slots=True)
class Durations:
    counts: list[int] = field(default_factory=lambda: [0] * (len(BOUNDS) + 1))  # up to each bound, and beyond
    seconds: float = 0

    def add(self, milliseconds: int) -> None:
        seconds = max(0, milliseconds) / clock.SECOND
        self.counts[bisect_left(BOUNDS, seconds)] += 1
        self.seconds += seconds


@dataclass(slots=True)
class Tally:
    """Each `catch_up` reads only what was stored since the one before."""

    since: int
    internal_ticks: int = 0
    external_ticks: int = 0
    null_ticks: int = 0
    wakes_requested: int = 0
    wakes_delayed: int = 0
    wakes_denied: int = 0
    recoveries: int = 0
    commit_failures: int = 0
    prompt_tokens: int = 0
    generated_tokens: int = 0
    compute_seconds: float = 0
    cost: float = 0
    failures: Counter[tuple[str, str]] = field(default_factory=Counter)  # by substrate and class
    ticks: Durations = field(default_factory=Durations)
    answers: Durations = field(default_factory=Durations)
    _next: tuple[int, int] | None = None  # the first record and the first attempt that were not read yet
    _running: list[int] = field(default_factory=list)

    def catch_up(self, core: Core) -> None:
        if not core.born:
            return
        with core.read() as tx:
            seq, first = self._next or _first_since(tx, self.since)
            attempts = [*(tx.need(Attempt, it) for it in self._running), *tx.each(_ATTEMPTS, first=first)]
            self._next, self._running = (seq, max([first, *(it.id + 1 for it in attempts)])), []
            for attempt in attempts:
                self._count_attempt(attempt)
            for row in tx.each(log.SINCE, seq=seq):
                self._count_record(log.parse(row).entry)
                self._next = row.seq + 1, self._next[1]

    def _count_attempt(self, attempt: Attempt) -> None:
        if attempt.state == AttemptState.RUNNING:
            self._running.append(attempt.id)
            return
        used = Usage.model_validate_json(attempt.usage or "{}")
        self.prompt_tokens += used.prompt_tokens
        self.generated_tokens += used.output_tokens
        self.compute_seconds += attempt.seconds
        self.cost += attempt.cost
        if attempt.state in _UNCOMMITTED:
            self.commit_failures += 1
            self.failures[attempt.substrate, attempt.failure or attempt.state.upper()] += 1

    def _count_record(self, entry: Entry) -> None:
        told = [notice.type for notice in entry.notices]
        self.recoveries += told.count(EventType.RECOVERY_STARTED)
        if (commit := entry.commit) is None:
            return
        by_person = commit.occasion.origin is Origin.PERSON
        self.external_ticks += by_person
        self.internal_ticks += not by_person
        self.null_ticks += commit.transition is Transition.NULL
        asked = [wake for wake in entry.wakes if wake.owner in (Owner.SUBJECT, Owner.PERSON)]
        self.wakes_requested += len(asked) + told.count(EventType.WAKE_DENIED)
        self.wakes_delayed += sum(wake.due_at != wake.requested_at for wake in asked)
        self.wakes_denied += told.count(EventType.WAKE_DENIED)
        self.ticks.add(entry.at - _began(commit, entry.at))
        if by_person and commit.occasion.action is None:
            self.answers.add(entry.at - commit.occasion.at)


def _began(commit: Commit, at: int) -> int:
    """The start of the attempts that led to a commit without a pause. Those before a wait were another tick's."""
    times: dict[int, list[int]] = {}
    for event in commit.events:
        if event.attempt:
            times.setdefault(event.attempt, []).append(event.at)
    for spent in sorted(times.values(), key=max, reverse=True):
        if max(spent) >= at - _PAUSE:
            at = min(at, *spent)
    return at


def _first_since(tx: Tx, since: int) -> tuple[int, int]:
    records, attempts = range(tx.state.seq + 1), range(tx.scalar(_LAST_ID) + 1)
    return (
        bisect_left(records, since, key=lambda seq: log.at_seq(tx, seq).entry.at),
        bisect_left(attempts, since, lo=1, key=lambda first: tx.scalar(_FIRST_AT, first=first)),
    )
