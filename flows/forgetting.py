"""Forgetting, from the plan to the last copy.

A new place that keeps text must either keep it in payloads, or be cleared in `_sweep` and named in `Surface`.
tests/kernel/test_forgetting.py fails on a table or a file that does neither.
"""

import enum
from contextlib import suppress

from cogg.flows.assembly import Seat
from cogg.kernel.chain.records import Entry, Erasure
from cogg.kernel.erasure import erase, plan, sweep
from cogg.kernel.erasure.plan import Plan, Scope, Selector
from cogg.kernel.failures import CoggError
from cogg.kernel.memory import items
from cogg.kernel.seam.present import Item
from cogg.kernel.store.database import Tx
from cogg.kernel.tick.present import context_name
from cogg.kernel.values import Frozen, Progress

_SHOWN = 20


class Surface(enum.StrEnum):
    PAYLOADS = "payloads"
    TURNS = "turns"
    NOTES = "notes"
    CLAIMS = "claims"
    SUMMARIES = "summaries"
    WAKES = "wakes"
    INBOX = "inbox"
    EVIDENCE = "evidence"
    ACTIONS = "tool_calls"
    MEDIA = "media"
    OUTBOX = "outbox"
    INDEXES = "search_and_vector_indexes"
    PAGES = "free_pages_and_wal"
    KV = "kv"
    CONFIG = "cogg.yaml"


_COPIES = (Surface.INDEXES, Surface.PAGES, Surface.KV)


class SurfaceState(enum.StrEnum):
    PENDING = "pending"
    ERASED = "erased"
    HELD = "held"
    UNAVAILABLE = "unavailable"


class ForgetStatus(enum.StrEnum):
    PLANNED = "planned"
    COMPLETED = "completed"
    PARTIAL = "partial"
    BLOCKED = "blocked"


class Reached(Frozen):
    surface: Surface
    state: SurfaceState
    count: int | None = None
    required_action: str | None = None


class Forgetting(Frozen):
    """A plan or a receipt. Only a plan has any content, in `matches`."""

    status: ForgetStatus
    scope: Scope
    surfaces: tuple[Reached, ...] = ()
    matches: tuple[Item, ...] = ()  # the first turns and notes that would go
    sources_kept: tuple[str, ...] = ()  # turns that a named note was learned from
    out_of_reach: tuple[str, ...] = ()
    receipt: str | None = None  # the signed record that says that it is done


def forget(seat: Seat, selector: Selector, *, dry_run: bool, progress: Progress | None = None) -> Forgetting:
    core, scope = seat.core, selector.scope
    profiles = [it.profile for it in seat.route] + [it.profile for it in seat.senses]
    remote = {f"what was sent to {it.name}" for it in profiles if not it.local}
    beyond = (
        "earlier exports and backups",
        "model servers, tools and notifications that already have the text",
        *sorted(remote),
        *core.database.beyond_erasure,
    )
    if not core.born:
        return Forgetting(status=ForgetStatus.PLANNED if dry_run else ForgetStatus.COMPLETED, scope=scope)
    if dry_run:
        with core.read() as tx:
            found = plan.make(core, tx, selector, progress)
            rows = _rows(found, erase.users(tx, found), SurfaceState.PENDING)
            left = _COPIES if found.payloads or tx.state.erasing else ()
            copies = [Reached(surface=it, state=SurfaceState.PENDING) for it in left]
            return Forgetting(
                status=ForgetStatus.PLANNED,
                scope=scope,
                surfaces=(*rows, *copies),
                matches=tuple(items.load(tx, sorted(found.items)[:_SHOWN], core.settings.zone)),
                sources_kept=_handles(tx, found),
                out_of_reach=beyond,
            )
    with core.locked("forget"):
        with core.write() as tx:
            found = plan.make(core, tx, selector, progress)
            waiting, kept = erase.users(tx, found), _handles(tx, found)
            erase.erase(core, tx, found, waiting)
        swept, receipt = _sweep(seat)
    surfaces = (*_rows(found, waiting, SurfaceState.ERASED), *swept)
    done = all(it.state is SurfaceState.ERASED for it in surfaces)
    status = ForgetStatus.BLOCKED if found.held else ForgetStatus.COMPLETED if done else ForgetStatus.PARTIAL
    return Forgetting(
        status=status, scope=scope, surfaces=surfaces, sources_kept=kept, out_of_reach=beyond, receipt=receipt
    )


def resume_forgetting(seat: Seat, *, person_waiting: bool) -> None:
    """Finish an erasure that a crash cut short, unless its own process is still at it. Each is tried once a process."""
    core = seat.core
    # For a waiting person, a process looks only once.
    if (core.swept_epoch is None or not person_waiting) and core.born:
        with core.read() as tx:
            state = tx.state
        core.swept_epoch = core.swept_epoch or 0
        if state.erasing and core.swept_epoch != state.epoch:
            with suppress(CoggError), core.locked("forget", cancelled=lambda: True):
                _sweep(seat)


def _sweep(seat: Seat) -> tuple[list[Reached], str | None]:
    core = seat.core
    with core.read() as tx:
        context, unfinished, core.swept_epoch = context_name(tx.state), tx.state.erasing, tx.state.epoch
    cleared = dict.fromkeys(_COPIES, True)
    receipt = None
    if unfinished:
        from cogg.substrates.llama import checkpoints

        core.context, core.recent = None, (None, [])
        folder = core.data_dir / "contexts" / context
        with suppress(OSError, CoggError):
            for substrate in seat.route:
                substrate.drop(context)
            checkpoints.erase(folder)  # for a substrate that has left the route
        cleared[Surface.KV] = not any(path.is_file() for path in folder.rglob("*"))
        sweep.indexes(core)
        cleared[Surface.PAGES] = sweep.files(core)
        if all(cleared.values()):
            with core.write() as tx:
                receipt = core.append(tx, Entry(erasure=Erasure(finished=True)))
    again = "Close other programs that use the subject's store, and run `cogg forget` again."
    return [
        Reached(surface=it, state=SurfaceState.ERASED)
        if clear
        else Reached(surface=it, state=SurfaceState.UNAVAILABLE, required_action=again)
        for it, clear in cleared.items()
    ], receipt


def _rows(found: Plan, waiting: erase.Users, state: SurfaceState) -> list[Reached]:
    counts = {
        Surface.PAYLOADS: len(found.payloads),
        Surface.TURNS: len(found.items) - found.notes,
        Surface.NOTES: found.notes,
        Surface.CLAIMS: found.claims,
        Surface.SUMMARIES: found.summaries,
        Surface.WAKES: len(waiting.wakes),
        Surface.INBOX: len(waiting.occasions),
        Surface.EVIDENCE: waiting.evidence,
        Surface.ACTIONS: len(waiting.actions),
        Surface.MEDIA: found.files,
        Surface.OUTBOX: len(waiting.notifications),
    }
    rows = [Reached(surface=surface, state=state, count=count) for surface, count in counts.items()]
    if found.held:
        action = "The persona or a schedule has the text. Take it out of cogg.yaml, and run `cogg forget` again."
        rows.append(Reached(surface=Surface.CONFIG, state=SurfaceState.HELD, required_action=action))
    return rows


def _handles(tx: Tx, found: Plan) -> tuple[str, ...]:
    return tuple(item.id for item in items.load(tx, sorted(found.sources_kept)[:_SHOWN]))
