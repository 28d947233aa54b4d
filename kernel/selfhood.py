"""Self-state: a profile and commitments. They are notes under reserved keys, so every present shows them."""

from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo

from cogg.kernel.failures import denied
from cogg.kernel.memory import items
from cogg.kernel.seam.proposal import Commitment, CommitmentState, Note, NoteType, Proposal, SelfUpdate
from cogg.kernel.store.database import Tx
from cogg.kernel.values import Frozen

PROFILE = "self.profile"
COMMITMENT = "self.commitment."

_OPEN = (CommitmentState.PENDING, CommitmentState.BLOCKED)


class SelfState(Frozen):
    profile: str | None = None
    commitments: tuple[Commitment, ...] = ()  # those that are pending or blocked


def is_reserved(key: str) -> bool:
    return key == PROFILE or key.startswith(COMMITMENT)


def check(tx: Tx, proposal: Proposal, occasion: int) -> None:
    if proposal.update and tx.state.self_grant != occasion:
        message = "A self_update needs a host's grant for this head and occasion, and there is none."
        raise denied("NO_AUTHORITY", message)
    for note in proposal.notes:
        if is_reserved(note.key):
            message = f"The note {note.key!r} is self-state, which only a granted self_update changes."
            raise denied("NO_AUTHORITY", message)


def as_notes(update: SelfUpdate | None) -> list[Note]:
    if update is None:
        return []
    profile = [Note(key=PROFILE, type=NoteType.RULE, text=update.profile)] if update.profile else []
    return profile + [
        Note(
            key=COMMITMENT + it.key,
            type=NoteType.TASK,
            text=f"{it.state}: {it.text}",
            closed=it.state not in _OPEN,
            due=it.due,
        )
        for it in update.commitments
    ]


def as_update(notes: Sequence[Note]) -> SelfUpdate:
    return SelfUpdate.model_construct(**dict(_state((it.key, it.text, it.due) for it in notes)))


def read(tx: Tx, zone: tzinfo) -> SelfState:
    return _state((it.key or "", it.text, it.due) for it in items.pinned(tx, zone))


def _state(notes: Iterable[tuple[str, str, datetime | None]]) -> SelfState:
    profile, commitments = None, []
    for key, text, due in notes:
        if key == PROFILE:
            profile = text
        elif key.startswith(COMMITMENT):
            word, _, rest = text.partition(": ")
            # A host may have corrected the note like any other, without its state.
            state, what = (CommitmentState(word), rest) if word in list(CommitmentState) else (_OPEN[0], text)
            commitments.append(Commitment.model_construct(key=key[len(COMMITMENT) :], text=what, state=state, due=due))
    return SelfState.model_construct(profile=profile, commitments=tuple(commitments))
