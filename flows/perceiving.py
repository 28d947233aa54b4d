"""The part of a tick that turns a message's images and recordings into evidence, before any present is built."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cogg.flows.assembly import Seat
from cogg.flows.step import Step
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError, FailureClass, StoreError
from cogg.kernel.perception import admitting, files, processing
from cogg.kernel.seam.media import Sense
from cogg.kernel.store.tables import File, Inbox
from cogg.kernel.tick import reports
from cogg.kernel.tick.occasion import Chosen
from cogg.kernel.tick.results import TickResult

_STOPS = (FailureClass.CONFLICT, FailureClass.CANCELLED)


def observed(seat: Seat, step: Step, chosen: Chosen) -> Chosen | TickResult:
    """The occasion with its observations as evidence. Only a cancellation or a conflict keeps it from an answer."""
    core, occasion = seat.core, chosen.occasion.id
    try:
        for file in processing.unprocessed(core, occasion):
            _process(core, step, file, seat.senses, seat.stopping.is_set)
    except StoreError:
        raise
    except CoggError as error:
        with core.read() as tx:
            return reports.failed(core, tx, tx.need(Inbox, occasion), error)
    with core.read() as tx:
        return replace(chosen, evidence=admitting.as_evidence(tx, core.settings, occasion, chosen.evidence))


def _process(core: Core, step: Step, file: File, senses: Sequence[Sense], cancelled: Callable[[], bool]) -> None:
    with core.read() as tx:
        media = files.load(tx, file)
    if media is None:
        return
    if file.interruptions >= processing.MOST_INTERRUPTIONS:
        processing.give_up(core, file, f"cogg was killed {file.interruptions} times while it worked on the file.")
        return
    reasons = []
    for sense in (it for it in senses if media.needs in it.profile.capabilities):
        try:
            step(processing.perceive, core, file, media, sense, cancelled)
            return
        except CoggError as error:
            if isinstance(error, StoreError) or error.failure_class in _STOPS:
                raise
            reasons.append(f"{sense.profile.name}: {str(error)[:600]}")
    nobody = (
        f"None of the senses of {core.name} has the capability `{media.needs}`. In cogg.yaml, give a substrate "
        f"`capabilities: [{media.needs}]`, and name it in the subject's `senses` if it is not on this machine."
    )
    processing.give_up(core, file, " ".join(reasons) or nobody)
