"""How a procedure is labelled when it is shown, and when a trial keeps it out of a present."""

from cogg.kernel.seam.present import Standing
from cogg.kernel.skills import library
from cogg.kernel.skills.records import Arm, Stage
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Inbox, Note

_LABELS: dict[str, Standing] = {Stage.ADOPTED: Standing.VALIDATED, Stage.REVOKED: Standing.REVOKED}


def of(tx: Tx, note: Note, occasion: Inbox | None = None) -> Standing:
    """Only a present has an `occasion`: a person who recalls a skill always finds it."""
    revision = library.revision_of(tx, note.text)
    if revision is None:
        return Standing.UNPROVEN
    if occasion and revision.trial and not note.pinned:
        # An episode keeps its arm in repairs and tool rounds, though the trial may have filled or ended meanwhile.
        assigned = library.assignment(tx, revision, episode(occasion))
        if (assigned.arm if assigned else library.coin(revision, str(episode(occasion)))) == Arm.BASELINE:
            return Standing.WITHHELD
    return _LABELS.get(revision.stage, Standing.UNPROVEN)


def episode(occasion: Inbox) -> int:
    """The unit that a trial assigns and counts: an occasion, with the tool rounds that follow from it."""
    return occasion.root or occasion.id
