"""Checking a store from genesis: the chain, its signatures and payloads, the journal, and the projections.

It reads one snapshot in one pass, and needs no secret and no network.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest

import sqlalchemy as sa

from cogg.kernel.chain import audit, keys, log, projections
from cogg.kernel.chain.records import Entry
from cogg.kernel.chain.signatures import Signers
from cogg.kernel.core import Core
from cogg.kernel.failures import StoreError
from cogg.kernel.memory import index
from cogg.kernel.perception import checking
from cogg.kernel.store import payloads, sqlite
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql
from cogg.kernel.store.tables import PROJECTIONS, Payload, Record, State, table
from cogg.kernel.values import Frozen, Progress
from cogg.kernel.watches import polls

_MOST_PROBLEMS = 20
_REBUILD = "`cogg verify --rebuild` restores it"


class Verification(Frozen):
    ok: bool
    commits: int  # not counting genesis
    head: str | None = None
    public_key: str | None = None
    adopted_at_tick: int | None = None  # it was restored without its key then, so earlier keys vouch for nothing since
    first_bad_tick: int | None = None
    problems: tuple[str, ...] = ()


class _Walk:
    """What the records so far establish, and each way in which the next one contradicts it."""

    def __init__(self, tx: Tx) -> None:
        self.tx = tx
        self.seq, self.tick = -1, -1
        self.tip: str | None = None
        self.head: str | None = None
        self.signers = Signers()
        self.erased: set[int] = set()
        self.emptied: dict[int, int] = {}  # payloads without text that no erasure has named yet, and their ticks

    @property
    def public_key(self) -> str | None:
        return self.signers.trusted[-1] if self.signers.trusted else None

    def problems(self, row: Record, entry: Entry, texts: dict[int, Payload]) -> Iterator[str]:
        if (row.seq, entry.seq, entry.prev) != (self.seq + 1, self.seq + 1, self.tip):
            yield "it does not follow the record before it"
        self.seq, self.tip = row.seq, log.record_id(row.body.encode())
        tick = log.tick_of(entry)
        if row.tick != tick:
            yield "it is filed under another tick"
        if tick is not None:
            if tick != self.tick + 1 or (entry.commit and entry.commit.parent != self.head):
                yield "its parent is not the commit before it"
            self.tick, self.head = tick, self.tip
        yield from audit.payload_problems(entry.payloads, texts, self._note_emptied)
        if entry.commit:
            yield from audit.commit_problems(self.tx, entry.commit)
        if entry.files:
            yield from checking.entry_problems(self.tx, entry)
        if entry.erasure:
            self.erased.update(entry.erasure.payloads)
            for payload in entry.erasure.payloads:
                self.emptied.pop(payload, None)
            if not all(map(audit.is_empty, payloads.rows(self.tx, entry.erasure.payloads).values())):
                yield "text that it erased is back in the store"

    def _note_emptied(self, payload: int) -> bool:
        if payload not in self.erased:
            self.emptied.setdefault(payload, self.tick)
        return True


def verify(
    core: Core,
    *,
    head: str | None = None,
    public_key: str | None = None,
    rebuild: bool = False,
    progress: Progress | None = None,
) -> Verification:
    """`head` and `public_key` were noted elsewhere. Nothing inside a store can show that it was cut or made anew."""
    if not core.born:
        problems = (f"{core.name} has no store",) if head or public_key else ()
        return Verification(ok=not problems, commits=0, problems=problems)
    found = _check(core, head, public_key, progress)
    if rebuild and all(problem.endswith(_REBUILD) for problem in found.problems):
        with core.database.transaction(write=True) as tx:
            derive(tx, progress)
            for condition in polls.lost(tx):
                polls.start(tx, condition)
        return _check(core, head, public_key, progress)
    return found


def derive(tx: Tx, progress: Progress | None = None) -> None:
    """Make every projection afresh from the chain and the payloads. The journal is left alone."""
    for model in PROJECTIONS:
        tx.run(Sql(sa.delete(table(model))))
    for signed in map(log.parse, tx.each(log.SINCE, seq=0)):
        projections.apply(tx, signed.id, signed.entry)
        if progress and signed.entry.seq % 500 == 0:
            progress(signed.entry.seq, None)
    index.rebuild(tx)


def _check(core: Core, head: str | None, public_key: str | None, progress: Progress | None) -> Verification:
    problems: list[tuple[int | None, str]] = []
    walk = None
    try:
        with core.read() as tx, sqlite.scratch(PROJECTIONS) as scratch:
            walk = _Walk(tx)
            problems += islice(_problems(core, walk, scratch, head, progress), _MOST_PROBLEMS)
            if public_key and not problems and keys.tagged(public_key) not in walk.signers.trusted:
                problems.append((None, f"{public_key} does not vouch for this chain"))
    except StoreError as error:
        if error.code != "STORE_DAMAGED":
            raise
        problems.append((None, error.message))
    except (ValueError, TypeError, AttributeError):
        problems.append((None, "a row holds a value of the wrong type"))
    problems.sort(key=lambda problem: math.inf if problem[0] is None else problem[0])
    return Verification(
        ok=not problems,
        commits=max(0, walk.tick) if walk else 0,
        head=walk.head if walk else None,
        public_key=walk.public_key if walk else None,
        adopted_at_tick=walk.signers.adopted_at if walk else None,
        first_bad_tick=problems[0][0] if problems else None,
        problems=tuple(text if tick is None else f"tick {tick}: {text}" for tick, text in problems),
    )


def _problems(
    core: Core, walk: _Walk, scratch: Tx, head: str | None, progress: Progress | None
) -> Iterator[tuple[int | None, str]]:
    tx, sound, wanted = walk.tx, True, head and f"sha256:{head.strip().lower().removeprefix('sha256:')}"
    stored = tx.get(State, 1)
    stored = stored if stored and isinstance(stored.seq, int) and isinstance(stored.tick, int) else None
    total = stored.seq + 1 if stored else None
    for batch, signatures in walk.signers.checked(tx.each(log.SINCE, seq=-(2**62))):
        texts = payloads.rows(tx, (payload for _, entry in batch if entry for payload in entry.payloads))
        for (row, entry), signed in zip(batch, signatures, strict=True):
            tick = walk.tick + 1 if row.tick is not None else walk.tick
            if entry is None:
                yield tick, f"record {row.seq} cannot be read"
                return
            for problem in (*["its signature is wrong"] * (not signed), *walk.problems(row, entry, texts)):
                sound = False
                yield tick, f"record {row.seq}: {problem}"
            if sound:
                projections.apply(scratch, walk.tip or "", entry)
            if wanted == walk.tip:
                wanted = None
        if progress:
            progress(walk.seq + 1, total)
    yield from ((tick, audit.missing(payload)) for payload, tick in walk.emptied.items())
    if wanted:
        yield None, f"{wanted} is not in the chain, which ends at tick {walk.tick}: commits were cut off or replaced"
    if walk.public_key is None:
        yield 0, "there is no genesis record"
    elif any(core.keys_folder.glob("*.key")) and not any(
        keys.key_path(core.keys_folder, it).exists() for it in walk.signers.trusted
    ):
        yield 0, "the chain is signed with a key that is not this subject's"
    elif sound:
        if stored and stored.tick > walk.tick:
            yield walk.tick + 1, f"it is missing: the store had reached tick {stored.tick}"
        yield from ((None, problem) for problem in audit.problems(tx, walk.tick, walk.erased))
        yield from ((None, problem) for problem in checking.problems(tx, walk.erased))
        yield from ((None, problem) for problem in _projection_problems(tx, scratch))


def _projection_problems(tx: Tx, scratch: Tx) -> Iterable[str]:
    for model in PROJECTIONS:
        everything = Sql[object](sa.select(table(model)).order_by(*table(model).primary_key))
        if any(stored != derived for stored, derived in zip_longest(tx.each(everything), scratch.each(everything))):
            yield f"the table `{table(model).name}` differs from the chain; {_REBUILD}"
    if polls.lost(tx):
        yield f"a watch has no row in the table `poll`, so it is never checked; {_REBUILD}"
    if tx.get(State, 1):
        yield from (f"{problem}; {_REBUILD}" for problem in index.problems(tx))
