"""Work that a resident process does for a subject while it sleeps."""

from contextlib import suppress

from cogg.flows.assembly import Seat
from cogg.kernel import clock, outbox
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.store.tables import Inbox, Origin
from cogg.kernel.tick import attempt, present
from cogg.kernel.tick.agenda import Agenda
from cogg.kernel.watches import polls


def next_due(core: Core, *, checks: bool = False) -> int | None:
    """When a tick will next have an occasion to serve or a notification to send. It only reads.

    `checks` counts the checks of watched files and tools too, for a caller that has no other way to run them.
    """
    if not core.born:
        return (
            clock.now() if core.settings.allow_idle_ticks or core.settings.schedules or core.settings.watches else None
        )
    with core.read() as tx:
        agenda = Agenda(tx, core.settings).next_at()
        times = agenda, core.recording_due(tx), outbox.next_at(tx) if core.settings.notify else None
        check = polls.next_at(tx) if checks else None
    return min((at for at in (*times, check) if at is not None), default=None)


def prefill(seat: Seat) -> None:
    """Let the route's first substrate compute the context that the next tick will start from."""
    core, substrate = seat.core, seat.route[0]
    if substrate.profile.window and substrate.profile.local:
        guess = Inbox(id=0, kind=OccasionKind.SCHEDULED_WAKE, origin=Origin.SUBJECT, priority=0, at=0)
        with suppress(CoggError):  # the tick itself will meet the failure, and record it
            brief = seat.council.members[0].brief if seat.council else None
            ask = present.Ask(substrate, core.settings.limits.max_tokens_per_tick, brief=brief)
            draft = present.present(core, guess, ask)
            substrate.prepare(draft.present)
            attempt.drop_if_erased(core, draft)
