"""Validation: a proposal is accepted as it is or refused whole. The commit runs the same gates again."""

from dataclasses import dataclass

from cogg.kernel import inbox, selfhood
from cogg.kernel.actions import intents
from cogg.kernel.core import Core
from cogg.kernel.failures import denied
from cogg.kernel.memory import items, notes
from cogg.kernel.perception import admitting
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.proposal import NoteType, Outcome, Proposal, parse_outcome
from cogg.kernel.seam.substrate import Capability
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Inbox
from cogg.kernel.tick import attempt
from cogg.kernel.tick.attempt import Emission
from cogg.kernel.tick.events import Round
from cogg.kernel.tick.present import Draft
from cogg.kernel.wakes import plan
from cogg.kernel.watches import conditions


@dataclass(frozen=True, slots=True)
class Verdict:
    emission: Emission
    outcome: Outcome
    rounds: tuple[Round, ...] = ()  # every attempt that was weighed with this one
    deliberation: str | None = None  # JSON that says how, for the commit to sign


def validate(core: Core, emission: Emission) -> Verdict:
    with attempt.failing(core, emission):
        outcome = parse_outcome(emission.answer.outcome)
        if isinstance(outcome, Proposal) and _needs(outcome):
            with core.read() as tx:
                check_gates(tx, core.settings, emission.admission.draft, outcome)
    return Verdict(emission, outcome)


def check_gates(tx: Tx, settings: Settings, draft: Draft, proposal: Proposal) -> None:
    row, profile = draft.occasion, draft.ask.substrate.profile
    for capability in _needs(proposal):
        if capability not in profile.capabilities:
            message = f"The substrate {profile.name} does not have the capability `{capability}`."
            raise denied("NO_CAPABILITY", message)
    selfhood.check(tx, proposal, row.id)
    _check_rules(row, proposal)
    if row.files:
        admitting.check(tx, proposal)
    if proposal.action:
        intents.check(tx, settings, row, proposal.action, draft.catalogue, draft.present.occasion.handle)
    for call in conditions.calls(proposal.wakes):
        draft.catalogue.check(call)
    if proposal.notes or proposal.update:
        notes.check(tx, settings, writing(tx, draft, proposal))
    plan.check(tx, settings, wake_request(draft, proposal))


def writing(tx: Tx, draft: Draft, proposal: Proposal) -> notes.Writing:
    row = draft.occasion
    said = payloads.read(tx, row.text or row.reason) if inbox.by_person(row) and not row.files else None
    if proposal.update:
        said = said or ""  # the host's grant stands for a person's word
    present = draft.present
    shown = frozenset(items.number(item.id) for item in (*present.pinned, *present.memory))
    heard = present.occasion.text or present.occasion.reason or ""
    written = (*proposal.notes, *selfhood.as_notes(proposal.update))
    tool = present.occasion.result.action.tool if present.occasion.result else None
    return notes.Writing(written, said=said, said_handle=present.occasion.handle, heard=heard, shown=shown, tool=tool)


def wake_request(draft: Draft, proposal: Proposal) -> plan.Request:
    # A wake that was served late must not have the next one fall due early, so only a message counts from arrival.
    row = draft.occasion
    person = inbox.by_person(row)
    said = draft.present.occasion.text if person and row.kind == OccasionKind.EXTERNAL_MESSAGE else None
    return plan.Request(proposal.wakes, proposal.cancel_wakes, person, row.at if person else draft.manifest.at, said)


def _check_rules(row: Inbox, proposal: Proposal) -> None:
    """The words in a result or a file may be anyone's, so they set no rule."""
    if any(note.type is NoteType.RULE and not note.closed for note in proposal.notes):
        if inbox.is_result(row):
            raise denied("NO_AUTHORITY", "A tool's result cannot set a rule.")
        if row.files:
            raise denied("NO_AUTHORITY", "A message with an image or a recording cannot set a rule. Save it as a fact.")


def _needs(proposal: Proposal) -> list[Capability]:
    parts = {
        Capability.WRITE_MEMORY: proposal.notes,
        Capability.REQUEST_WAKE: proposal.wakes or proposal.cancel_wakes,
        Capability.USE_TOOL: proposal.action or conditions.calls(proposal.wakes),
        Capability.UPDATE_SELF: proposal.update,
    }
    return [capability for capability, part in parts.items() if part]
