"""When a subject is asked to summarise its old turns. The originals stay, whatever comes of it."""

from collections.abc import Sequence

from cogg.kernel import inbox
from cogg.kernel.seam.present import Item, OccasionKind
from cogg.kernel.seam.proposal import Note, NoteType
from cogg.kernel.store.database import Tx

PRESSURE = 200  # turns without a summary
MOST_TURNS = 100  # in one summary

REASON = "These older turns are leaving the present. Write one note of type summary that keeps what matters in them."


def press(tx: Tx, before: int) -> None:
    """Ask after each further `PRESSURE` turns, and again while summaries make headway, but not after one fails."""
    after = tx.state.unsummarised
    if after // PRESSURE > before // PRESSURE or PRESSURE <= after < before:
        inbox.report(tx, OccasionKind.MEMORY_PRESSURE, REASON)


def summary(notes: Sequence[Note], turns: Sequence[Item]) -> Note | None:
    """The summary among a proposal's notes, under a key of its own and with what it is known to leave out."""
    note = next((note for note in notes if note.type is NoteType.SUMMARY), None)
    if note is None or not turns:
        return None
    omissions = note.omissions or "The exact wording."
    if cut := [turn.id for turn in turns if turn.partial]:
        omissions += f" All but the first passage of {', '.join(cut)}."
    return note.model_copy(update={"key": f"summary.{turns[0].id}-{turns[-1].id}", "omissions": omissions})
