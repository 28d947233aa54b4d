"""Forgetting, from the plan to the last copy.

A new place that keeps text must either keep it in payloads, or be cleared in `_sweep` and named in `Surface`.
tests/kernel/test_forgetting.py fails on a table or a file that does neither.
"""

import enum
from contextlib import suppress

from cogg.flows.assembly import Assembly, Seat
from cogg.kernel.chain.records import Entry, Erasure
from cogg.kernel.core import Core
from cogg.kernel.erasure import erase, plan, sweep
from cogg.kernel.erasure.plan import Plan, Scope, Selector
from cogg.kernel.failures import CoggError
from cogg.kernel.memory import items
from cogg.kernel.seam.present import Item
from cogg.kernel.store import files
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import State
from cogg.kernel.tick.present import context_name
from cogg.kernel.values import Frozen, Progress

_SHOWN = 20
_FOLLOW_EVERY = 30  # seconds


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
    DEAD_ROWS = "dead_rows"  # on PostgreSQL, whose WAL is out of reach
    KV = "kv"
    CONFIG = "cogg.yaml"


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
            left = _copies(core) if found.payloads or tx.state.erasing else ()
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
        _follow(seat, state)
        if state.erasing and core.swept_epoch != state.epoch:
            with suppress(CoggError), core.locked("forget", cancelled=lambda: True):
                _sweep(seat)


def follow_erasures(assembly: Assembly) -> None:
    """Until the assembly stops, drop the contexts of subjects that have forgotten something on another machine."""
    while not assembly.stopping.is_set():
        for name in assembly.project.config.subjects:
            with suppress(CoggError):  # the subject's next tick reports it
                if not assembly.stopping.is_set() and (core := assembly.core(name)).born:
                    with core.read() as tx:
                        state = tx.state
                    if state.epoch != core.followed_epoch:
                        _follow(assembly.seat(name), state)
        assembly.stopping.wait(_FOLLOW_EVERY)


def _follow(seat: Seat, state: State) -> None:
    """An erasure clears only its own machine. A file says which one this machine's KV is newer than."""
    core = seat.core
    if core.database.on_server and core.followed_epoch != state.epoch:
        core.context, core.recent = None, (None, [])
        mark, cleared = core.folder / "epoch", f"{state.genesis} {state.epoch}".encode()
        with suppress(OSError):
            if not (mark.exists() and mark.read_bytes() == cleared):
                if not _drop_contexts(seat, state):
                    return
                files.make_private_folder(core.folder)
                mark.write_bytes(cleared)
            core.followed_epoch = state.epoch


def _drop_contexts(seat: Seat, state: State) -> bool:
    from cogg.substrates.llama import checkpoints

    core, context = seat.core, context_name(state)
    core.context, core.recent = None, (None, [])
    folder = core.data_dir / "contexts" / context
    with suppress(OSError, CoggError):
        for substrate in seat.route:
            substrate.drop(context)
        checkpoints.erase(folder)  # for a substrate that has left the route
    return not any(path.is_file() for path in folder.rglob("*"))


def _copies(core: Core) -> tuple[Surface, Surface, Surface]:
    return Surface.INDEXES, Surface.DEAD_ROWS if core.database.on_server else Surface.PAGES, Surface.KV


def _sweep(seat: Seat) -> tuple[list[Reached], str | None]:
    core = seat.core
    with core.read() as tx:
        state = tx.state
    core.swept_epoch, receipt = state.epoch, None
    _, rows, kv = copies = _copies(core)
    cleared = dict.fromkeys(copies, True)
    if state.erasing:
        cleared[kv] = _drop_contexts(seat, state)
        _follow(seat, state)
        sweep.indexes(core)
        cleared[rows] = sweep.files(core)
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
        action = (
            "The persona or a schedule has the text. Take it out of cogg.yaml, or with PUT if the subject was made "
            "over HTTP, and run `cogg forget` again."
        )
        rows.append(Reached(surface=Surface.CONFIG, state=SurfaceState.HELD, required_action=action))
    return rows


def _handles(tx: Tx, found: Plan) -> tuple[str, ...]:
    return tuple(item.id for item in items.load(tx, sorted(found.sources_kept)[:_SHOWN]))
