"""Recording a subject's settings, and carrying out what a change of them means."""

from collections.abc import Iterator

from cogg.kernel import inbox, notices
from cogg.kernel.budgets import usage
from cogg.kernel.chain.records import Entry, EventType, Owner, WakeGrant
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.proposal import WakeKind
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Health, Origin
from cogg.kernel.wakes import book, firing, grants, idle, plan
from cogg.kernel.watches import configuring


def text(settings: Settings) -> str:
    return settings.model_dump_json()


def recorded(tx: Tx, payload: int) -> Settings:
    return Settings.model_validate_json(payloads.read(tx, payload))


def begin(tx: Tx, entry: Entry, settings: Settings) -> None:
    """Fill in the genesis record."""
    entry.settings = payloads.intern(tx, text(settings))
    _plan_wakes(tx, entry, Settings(), settings)


def change(tx: Tx, new: Settings) -> Entry:
    old = recorded(tx, tx.state.settings)
    changes = dict(_differences(old, new))
    entry = Entry(settings=payloads.intern(tx, text(new)), changed=tuple(changes))
    if told := [description for description in changes.values() if description]:
        notices.tell(tx, entry, EventType.SETTINGS_CHANGED, f"Settings changed: {'; '.join(told)}.")
    for step in set(old.route) - set(new.route):
        tx.delete(Health, step.name)
    before, after = ([step.model for step in settings.route] for settings in (old, new))
    if before != after:
        news = f"The subject's models were replaced: {', '.join(before)} before, {', '.join(after)} from now on."
        notices.tell(tx, entry, EventType.SUBSTRATE_REPLACED, news)
        if tx.state.tick:
            inbox.report(tx, OccasionKind.SUBSTRATE_AVAILABLE, news)
    inbox.release(tx)
    _plan_wakes(tx, entry, old, new)
    return entry


def _differences(old: Settings, new: Settings) -> Iterator[tuple[str, str | None]]:
    """The name of each setting that differs and, where the subject should hear of it, how."""
    for name, value in new.limits:
        if value != getattr(old.limits, name):
            yield name, f"{name} from {getattr(old.limits, name)} to {value}"
    for name in Settings.model_fields:
        if name != "limits" and getattr(old, name) != getattr(new, name):
            yield name, f"the time zone is now {new.timezone}" if name == "timezone" else None


def _plan_wakes(tx: Tx, entry: Entry, old: Settings, new: Settings) -> None:
    def slot(cron: str) -> int:
        return grants.next_slot(cron, tx.now, tx.now, new.zone)[0]

    for wake, _ in list(book.plain(tx)):
        if wake.owner is Owner.CONFIG:
            if payloads.read(tx, wake.key) not in new.schedules:
                plan.cancel(tx, entry, wake.key)
        elif wake.owner is Owner.IDLE:
            if not new.allow_idle_ticks:
                plan.cancel(tx, entry, wake.key)
        elif wake.cron:
            if old.timezone != new.timezone and (wake.due_at or 0) > tx.now:
                entry.wakes.append(firing.at_slot(wake, slot(wake.cron)))
        elif wake.clamps and wake.requested_at is not None and old.limits != new.limits:
            charges = None if wake.reminder else usage.charges(tx, Origin.SUBJECT)
            due_at, clamps = grants.grant(wake.requested_at, new.limits, charges, tx.now)
            if due_at is not None and due_at < (wake.due_at or 0):
                entry.wakes.append(wake.model_copy(update={"due_at": due_at, "clamps": tuple(clamps)}))

    for name, schedule in new.schedules.items():
        if old.schedules.get(name) == schedule and old.timezone == new.timezone:
            continue
        current = book.named(tx, name)
        if current and current.owner is Owner.PERSON:
            # A reminder that had this key moves aside, since a schedule must not swallow it.
            entry.wakes.append(current.model_copy(update={"key": payloads.intern(tx, f"{name}.{tx.state.seq}")}))
            current = None
        # A slot that is due stays due, and one that has run does not come back for an edited reason.
        kept = current.due_at if current and current.cron == schedule.cron else None
        at = kept if kept and (old.timezone == new.timezone or kept <= tx.now) else slot(schedule.cron)
        wake = WakeGrant(
            key=payloads.intern(tx, name),
            kind=WakeKind.CRON,
            owner=Owner.CONFIG,
            reason=payloads.put(tx, schedule.reason),
            cron=schedule.cron,
            reminder=schedule.reminder,
        )
        entry.wakes.append(firing.at_slot(wake, at))

    configuring.plan_watches(tx, entry, old, new)
    if new.allow_idle_ticks and not old.allow_idle_ticks:
        entry.wakes.append(idle.wake(tx, None))
