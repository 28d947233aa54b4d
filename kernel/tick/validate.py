"""Validation: a proposal is accepted as it is or refused whole. The commit runs the same gates again."""

from dataclasses import dataclass

from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.memory import items, notes
from cogg.kernel.seam.proposal import Outcome, Proposal, Transition, parse_outcome
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Origin
from cogg.kernel.tick import attempt
from cogg.kernel.tick.attempt import Emission
from cogg.kernel.tick.present import Draft
from cogg.kernel.wakes import plan


@dataclass(frozen=True, slots=True)
class Verdict:
    emission: Emission
    outcome: Outcome


def validate(core: Core, emission: Emission) -> Verdict:
    with attempt.failing(core, emission):
        outcome = parse_outcome(emission.answer.outcome)
        if isinstance(outcome, Proposal):
            check_authority(outcome)
            if outcome.notes or outcome.wakes or outcome.cancel_wakes:
                with core.read() as tx:
                    check_gates(tx, core.settings, emission.admission.draft, outcome)
    return Verdict(emission, outcome)


def check_authority(proposal: Proposal) -> None:
    if proposal.kind in (Transition.TOOL_ACTION, Transition.SELF_UPDATE):
        message = f"This subject has no authority for a {proposal.kind}."
        raise CoggError(FailureClass.POLICY_DENIED, "NO_AUTHORITY", message)


def check_gates(tx: Tx, settings: Settings, draft: Draft, proposal: Proposal) -> None:
    check_authority(proposal)
    if proposal.notes:
        notes.check(tx, settings, writing(tx, draft, proposal))
    plan.check(tx, settings, wake_request(draft, proposal))


def writing(tx: Tx, draft: Draft, proposal: Proposal) -> notes.Writing:
    row = draft.occasion
    said = payloads.read(tx, row.text or row.reason) if row.origin == Origin.PERSON else None
    present = draft.present
    shown = frozenset(items.number(item.id) for item in (*present.pinned, *present.memory))
    heard = present.occasion.text or present.occasion.reason or ""
    return notes.Writing(proposal.notes, said=said, said_handle=present.occasion.handle, heard=heard, shown=shown)


def wake_request(draft: Draft, proposal: Proposal) -> plan.Request:
    # A wake that was served late must not have the next one fall due early, so only a message counts from arrival.
    row = draft.occasion
    person = row.origin == Origin.PERSON
    return plan.Request(proposal.wakes, proposal.cancel_wakes, person, row.at if person else draft.manifest.at)
