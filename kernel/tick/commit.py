"""The commit: the one transaction that moves a subject on, guarded by compare-and-set on its head."""

from collections.abc import Sequence

import sqlalchemy as sa

from cogg.kernel import inbox, notices, outbox
from cogg.kernel.actions import catalogue, intents
from cogg.kernel.budgets import reservations
from cogg.kernel.chain.records import Commit, Entry, EventType, Manifest
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.memory import compaction, items, notes, turns
from cogg.kernel.perception import admitting
from cogg.kernel.seam.present import ItemKind, OccasionKind
from cogg.kernel.seam.proposal import Abstention, Proposal, Transition, WakeKind
from cogg.kernel.skills import deciding
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.store.tables import Attempt, AttemptState, Inbox, InboxState, Origin, Receipt, table
from cogg.kernel.tick import attempt, events, health, present, receipts, reports, validate
from cogg.kernel.tick.occasion import RUNNING
from cogg.kernel.tick.present import Draft
from cogg.kernel.tick.results import TickResult, TickStatus
from cogg.kernel.tick.validate import Verdict
from cogg.kernel.wakes import book, idle, plan

_MOST_BINDINGS = 16  # of a long outage, the chain keeps the last attempts and the journal keeps all

_attempt = table(Attempt)
_NEWEST = sa.select(_attempt).order_by(_attempt.c.id.desc())
ATTEMPTS = Sql[Attempt](_NEWEST.where(_attempt.c.occasion == param("occasion")).limit(_MOST_BINDINGS))
_LAST_COMMITTED = Sql[Attempt](_NEWEST.where(_attempt.c.state == AttemptState.COMMITTED.value).limit(1))


def commit(core: Core, verdict: Verdict) -> TickResult:
    emission, outcome = verdict.emission, verdict.outcome
    admission, draft = emission.admission, emission.admission.draft
    with attempt.failing(core, emission), core.write() as tx:
        stored = tx.need(Attempt, admission.id)
        if stored.state != AttemptState.RUNNING:
            return _again(core, tx, stored, verdict)
        row = attempt.check_anchors(tx, draft)
        before = tx.one(_LAST_COMMITTED)
        state = AttemptState.ABSTAINED if isinstance(outcome, Abstention) else AttemptState.COMMITTED
        charge = attempt.end(tx, admission, state, emission.answer.usage, emission.seconds)
        health.record_success(tx, stored.substrate)
        if isinstance(outcome, Abstention):
            provider = receipts.Provider(usage=emission.answer.usage, normalization=emission.answer.normalization)
            receipts.write(tx, stored, outcome, provider)
            tx.update(Inbox, row.id, state=InboxState.HELD, not_before=None, failure=None, code=outcome.reason)
            deciding.abstained(core, tx, draft)
            result = reports.settled(core, tx, tx.need(Inbox, row.id))
        else:
            validate.check_gates(tx, core.settings, draft, outcome)
            entry = Entry()
            if before and _file_replaced(before, stored):
                news = f"The model of {stored.substrate} was replaced: {before.model} before, {stored.model} now."
                notices.tell(tx, entry, EventType.SUBSTRATE_REPLACED, news)
            tx.unsealed |= payloads.parse_seals(stored.seals)
            result = _advance(core, tx, entry, row, outcome, verdict)
    reservations.settle_shared(core.ledger, admission.reservation, charge.cost)
    return result


def pass_over(core: Core, verdicts: Sequence[Verdict]) -> None:
    """Settle attempts whose answers were heard and not chosen. They are charged for what they used, and are no tick."""
    settled = []
    with core.write() as tx:
        for verdict in verdicts:
            emission, code = verdict.emission, events.ABSTAINED if isinstance(verdict.outcome, Abstention) else None
            admission, used = emission.admission, emission.answer.usage
            if (stored := tx.need(Attempt, admission.id)).state == AttemptState.RUNNING:
                charge = attempt.end(tx, admission, AttemptState.HEARD, used, emission.seconds, code=code)
                settled.append((admission.reservation, charge.cost))
                health.record_success(tx, stored.substrate)
    for reservation, cost in settled:
        reservations.settle_shared(core.ledger, reservation, cost)


def deliver(core: Core, reminder: Inbox) -> TickResult:
    """Commit a reminder's stored reason as speech, without a model."""
    with core.write() as tx:
        row = tx.need(Inbox, reminder.id)
        if not row.open:
            return reports.settled(core, tx, row)
        speech = Proposal.model_construct(kind=Transition.SPEECH, text=payloads.read(tx, row.reason))
        return _advance(core, tx, Entry(), row, speech)


def _advance(
    core: Core, tx: Tx, entry: Entry, row: Inbox, proposal: Proposal, verdict: Verdict | None = None
) -> TickResult:
    """Consume the occasion, write memory, wakes and outgoing speech, and sign it all as the next commit.

    Without a verdict no substrate was asked, and the proposal is the reminder's own reason.
    """
    state, awaited = tx.state, inbox.is_awaited(tx, row)
    draft = verdict.emission.admission.draft if verdict else None
    shown = _manifest(tx, verdict.emission.admission) if verdict else None
    tx.unsealed |= payloads.parse_seals(row.seals)
    tx.update(Inbox, row.id, state=InboxState.DONE, open=0, tick=state.tick + 1, seals=None)

    heard = _hear(core, tx, entry, row, awaited=awaited)
    text = (payloads.put(tx, proposal.text) if draft else row.reason) if proposal.text else None
    _speak(core, tx, entry, row, proposal, text, awaited=awaited)
    cancelled, intent = [], None
    if draft:
        if proposal.action:
            intent = intents.add(tx, entry, core.settings, row, proposal.action, draft.present.occasion.handle)
        _write_notes(core, tx, entry, draft, proposal, heard)
        cancelled = _plan_wakes(core, tx, entry, draft, proposal)

    rounds = verdict.rounds if verdict else ()
    attempts = _close_attempts(tx, row, rounds)
    graph, frontier = events.graph(row, attempts, proposal.kind, entry, tx.now, rounds)
    entry.commit = signed = Commit(
        tick=state.tick + 1,
        parent=state.head,
        occasion=present.occasioned(row),
        transition=proposal.kind,
        text=text,
        sources=items.existing(tx, proposal.sources),
        action=intent,
        awaited=awaited,
        uncertainties=tuple(payloads.put(tx, doubt) for doubt in proposal.uncertainties),
        cancelled=tuple(cancelled),
        present=shown,
        bindings=tuple(map(events.binding, attempts)),
        deliberation=payloads.put(tx, verdict.deliberation) if verdict and verdict.deliberation else None,
        events=graph,
        frontier=frontier,
    )
    head = core.append(tx, entry)
    if draft:
        deciding.record(core, tx, draft, proposal)
    compaction.press(tx, state.unsummarised)
    return reports.committed(core, tx, row, head, signed)


def _manifest(tx: Tx, admission: attempt.Admission) -> Manifest:
    """With the parts of the present that had no payload until now."""
    draft = admission.draft
    repair, tools = draft.ask.repair, draft.present.blocks[-1].tools
    stored = {
        "repair": payloads.put(tx, repair) if repair else None,
        "evidence": admission.evidence,
        "brief": payloads.intern(tx, draft.ask.brief) if draft.ask.brief else None,
        "tools": payloads.intern(tx, catalogue.to_text(tools)) if tools else None,
    }
    return draft.manifest.model_copy(update=stored) if any(stored.values()) else draft.manifest


def _hear(core: Core, tx: Tx, entry: Entry, row: Inbox, *, awaited: bool) -> list[int]:
    """Remember the occasion's text and its files, and return the items that this tick's notes cite."""
    kind = ItemKind.RESULT if inbox.is_result(row) else ItemKind.MESSAGE
    heard = [turns.remember(tx, entry, kind, row.text, payloads.read(tx, row.text), row.at)] if row.text else []
    if row.files:
        admitting.admit(tx, entry, core.settings, row, heard, awaited=awaited)
        heard += [note for file in entry.files for note in file.notes[:1]]
    return heard


def _speak(
    core: Core, tx: Tx, entry: Entry, row: Inbox, proposal: Proposal, text: int | None, *, awaited: bool
) -> None:
    """Remember speech, and post it if nobody waits for it. A reminder that got none stays, to be delivered as it is."""
    if text and proposal.text and proposal.kind is Transition.SPEECH:
        turns.remember(tx, entry, ItemKind.REPLY, text, proposal.text, tx.now)
        if not (awaited or row.posted):
            outbox.post(tx, core.settings, text)
        if row.root:
            _spare_reminder(tx, tx.need(Inbox, row.root))
    elif row.deliver_by:
        kept = {name: getattr(row, name) for name in ("at", "reason", "wake", "cause", "missed", "deliver_by")}
        inbox.enqueue(tx, OccasionKind(row.kind), unspoken=1, **kept)


def _spare_reminder(tx: Tx, root: Inbox) -> None:
    """A reminder whose tool rounds have led to speech need not be delivered word for word as well."""
    for twin in inbox.from_wake(tx, root.wake) if root.deliver_by and root.wake else ():
        if twin.unspoken and twin.at == root.at:
            inbox.drop(tx, twin.id)


def _write_notes(core: Core, tx: Tx, entry: Entry, draft: Draft, proposal: Proposal, heard: Sequence[int]) -> None:
    if not (proposal.notes or proposal.update):
        return
    writing, shown = validate.writing(tx, draft, proposal), draft.present.recent
    summary = compaction.summary(proposal.notes, shown) if draft.occasion.kind == OccasionKind.MEMORY_PRESSURE else None
    if summary:
        covered = [items.number(turn.id) for turn in shown]
        notes.add(tx, entry, core.settings, writing._replace(notes=[summary]), cite=covered)
        entry.summarised = (covered[-1], len(covered))
        first = next(note for note in proposal.notes if note.type is summary.type)
        writing = writing._replace(notes=[note for note in writing.notes if note is not first])
    notes.add(tx, entry, core.settings, writing, cite=heard)


def _plan_wakes(core: Core, tx: Tx, entry: Entry, draft: Draft, proposal: Proposal) -> list[int]:
    row = draft.occasion
    entry.ended_wakes += [wake.key for wake in book.waiting_for(tx, OccasionKind(row.kind))]
    cancelled = plan.add(tx, entry, core.settings, validate.wake_request(draft, proposal))
    if core.settings.allow_idle_ticks:
        if any(wake.kind is WakeKind.INDEFINITE for wake in entry.wakes):
            plan.cancel(tx, entry, payloads.intern(tx, idle.KEY))
        elif row.origin == Origin.PERSON or row.kind == OccasionKind.SENSOR_EVENT:
            idle.reset(tx, entry)
    return cancelled


def _close_attempts(tx: Tx, row: Inbox, rounds: Sequence[events.Round]) -> list[Attempt]:
    """Supersede every rival, and return the attempts that the commit signs, with the committed one last."""
    for rival in tx.all(RUNNING):
        tx.update(Attempt, rival.id, state=AttemptState.SUPERSEDED, ended_at=tx.now, ticks=0)
    # A rival may still be running, so its charge is not final and cannot be signed.
    made = {*tx.all(ATTEMPTS, occasion=row.id), *(tx.need(Attempt, it) for each in rounds for it in each.attempts)}
    ended = (it for it in made if it.state != AttemptState.SUPERSEDED)
    return sorted(ended, key=lambda it: (it.state == AttemptState.COMMITTED, it.id))


def _file_replaced(before: Attempt, now: Attempt) -> bool:
    """Other weights under the same name, which cogg.yaml does not show. A model is `name@hash` once it is read."""
    (old_name, _, old_hash), (name, _, new_hash) = before.model.partition("@"), now.model.partition("@")
    return old_name == name and bool(old_hash and new_hash) and old_hash != new_hash


def _again(core: Core, tx: Tx, stored: Attempt, verdict: Verdict) -> TickResult:
    """Settling an abstention again in the same way gives its receipt. Any other second settlement conflicts."""
    if receipt := tx.get(Receipt, stored.id):
        named, abstention = receipts.read(tx, receipt)
        if abstention == verdict.outcome:
            row = tx.need(Inbox, stored.occasion)
            return reports.result(core, tx, TickStatus.ABSTAINED, row, receipt=named, abstention=abstention)
    raise CoggError(FailureClass.CONFLICT, "ALREADY_SETTLED", f"The attempt has already ended as {stored.state}.")
