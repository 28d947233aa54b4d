"""What a host does to a subject between ticks. None of it moves `tick` or `head`, or waits for a running tick."""

from collections.abc import Sequence

from cogg.kernel import inbox, outbox
from cogg.kernel.beliefs.reading import Reading
from cogg.kernel.chain.records import Entry, Hold, SelfGrant
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, ConfigError, FailureClass
from cogg.kernel.memory import items, notes
from cogg.kernel.perception import files
from cogg.kernel.seam.media import Media
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.proposal import Note, NoteType, Wake
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Inbox
from cogg.kernel.store.tables import Note as NoteRow
from cogg.kernel.store.tables import Wake as WakeRow
from cogg.kernel.tick import health
from cogg.kernel.tick.occasion import RUNNING
from cogg.kernel.views.status import WakeStatus, wake_status
from cogg.kernel.wakes import book, firing, grants, plan
from cogg.kernel.watches import matching


def submit(
    core: Core,
    kind: OccasionKind,
    text: str,
    *,
    key: str | None = None,
    awaited: bool = False,
    self_update: bool = False,
    terms: inbox.Terms = inbox.NO_TERMS,
    media: Sequence[Media] = (),
) -> int:
    inbox.check(text, key)
    with core.write() as tx:
        repeated = bool(key and inbox.by_key(tx, key))
        occasion = inbox.accept(tx, kind, text, key=key, awaited=awaited, terms=terms)
        if media:
            files.attach(tx, occasion, media, repeated=repeated)
        if (
            kind is OccasionKind.SENSOR_EVENT
            and not repeated
            and (entry := matching.event(tx, core.settings, occasion, text))
        ):
            core.append(tx, entry)
        if self_update and tx.need(Inbox, occasion).open:
            core.append(tx, Entry(self_grant=SelfGrant(head=tx.state.head, occasion=occasion)))
        return occasion


def grant_self_update(core: Core, grant_head: str | None, occasion: str) -> None:
    """Let the next commit be a self_update, if it is of this occasion."""
    with core.write() as tx:
        row = inbox.need_open(tx, occasion)
        if grant_head not in (None, tx.state.head):
            raise CoggError(FailureClass.CONFLICT, "HEAD_MOVED", "That head is no longer the subject's.")
        core.append(tx, Entry(self_grant=SelfGrant(head=tx.state.head, occasion=row.id)))


def stop_awaiting(core: Core, occasion: int) -> None:
    with core.write() as tx:
        inbox.stop_awaiting(tx, occasion)


def hold(core: Core, state: Hold) -> None:
    """Suspend, stop or resume. Resuming also tries parked substrates once more."""
    with core.write() as tx:
        if state is Hold.RESUMED:
            health.unpark(tx)
        if (tx.state.hold or Hold.RESUMED) != state:
            core.append(tx, Entry(hold=state))


def retry(core: Core, occasion: str) -> None:
    with core.write() as tx:
        inbox.revive(tx, inbox.need_open(tx, occasion))


def drop(core: Core, occasion: str) -> None:
    with core.write() as tx:
        inbox.drop(tx, inbox.need_open(tx, occasion).id)


def add_wake(core: Core, wake: Wake) -> WakeStatus:
    """Set a wake as a person."""
    with core.write() as tx:
        request = plan.Request([wake], [], by_person=True, arrived=tx.now)
        core.append(tx, entry := plan.setting(tx, core.settings, request, refused_as="WAKE_REFUSED"))
        return wake_status(tx, entry.wakes[0], entry.seq, core.settings.zone)


def cancel_wake(core: Core, key: str) -> None:
    with core.write() as tx:
        if (entry := plan.cancelling(tx, core.settings, key)) is None:
            raise ConfigError("UNKNOWN_WAKE", f"There is no wake {key!r}.", action="`cogg wakes` lists them.")
        core.append(tx, entry)


def cancel_run(core: Core, wake_id: int, generation: int) -> bool:
    """Cancel one coming run of a wake, if it still stands. A repeating wake goes on to its next slot."""
    with core.write() as tx:
        row = tx.get(WakeRow, wake_id)
        if row is None or row.generation != generation:
            return False
        wake = book.booked(row).grant
        if wake.cron and wake.due_at:
            slot, _ = grants.next_slot(wake.cron, wake.due_at, tx.now, core.settings.zone)
            core.append(tx, Entry(wakes=[firing.at_slot(wake, slot)]))
        elif wake.watch and wake.watch.silence and wake.watch.repeat:
            core.append(tx, Entry(wakes=[wake.model_copy(update={"requested_at": None, "due_at": None})]))
        else:
            core.append(tx, Entry(ended_wakes=[wake.key]))
        return True


def post_overdue_reminders(core: Core) -> None:
    """While a long tick holds the head, a reminder cannot commit. Its reason can still be sent, and commit later."""
    with core.read() as tx:
        first = book.first_due(tx)
        waiting = (first is not None and first <= tx.now) or any(not it.posted for it in inbox.overdue_reminders(tx))
    if not waiting:
        return
    with core.write() as tx:
        if tx.state.hold:
            return
        if entry := firing.fire(tx, core.settings):
            core.append(tx, entry)
        being_worded = {attempt.occasion for attempt in tx.each(RUNNING)}
        for row in inbox.overdue_reminders(tx):
            if row.reason and not row.posted and row.id not in being_worded:
                outbox.post(tx, core.settings, row.reason)
                tx.update(Inbox, row.id, posted=1, unspoken=1)


def write_note(core: Core, *written: Note, pin: bool | None = None) -> None:
    with core.write() as tx:
        for note in written:
            _write_note(core, tx, note, pin)


def revalidate(core: Core, key: str) -> None:
    """Affirm a note on the present versions of its sources, as a new version of it."""
    with core.write() as tx:
        row, reading = notes.current(tx, key), Reading(tx)
        if row is None or row.closed:
            raise ConfigError("UNKNOWN_NOTE", f"There is no open note {key!r}.", action="`cogg memory` lists them.")

        def usable(pins: tuple[int, ...]) -> list[str]:
            newest = (reading.version_of(it) if (it := tx.get(NoteRow, pin)) else None for pin in pins)
            sound = (
                it.item if it else pin
                for pin, it in zip(pins, newest, strict=True)
                if not (it and reading.source_doubts(it))
            )
            return [item.id for item in items.load(tx, sound)]

        needed, options = notes.sources(tx, row.item), notes.sources(tx, row.item, any_of=True)
        if len(usable(needed)) < len(needed) or (options and not usable(options)):
            message = f"A source of {key!r} is closed, erased, expired or in doubt itself."
            action = "Revalidate that source first, or correct or close this note."
            raise CoggError(FailureClass.EVIDENCE_UNAVAILABLE, "SOURCE_UNAVAILABLE", message, action=action)
        text, cited, alternatives = payloads.read(tx, row.text), tuple(usable(needed)), tuple(usable(options))
        again = Note.model_construct(key=key, type=NoteType(row.type), text=text, sources=cited, any_of=alternatives)
        _write_note(core, tx, again, None)


def _write_note(core: Core, tx: Tx, note: Note, pin: bool | None) -> None:
    if (entry := notes.by_host(tx, core.settings, note, pin=pin)).notes:
        core.append(tx, entry)
