"""The part of a tick that turns a message's images and recordings into evidence, before any present is built."""

from collections import deque
from dataclasses import replace

from cogg.flows.assembly import Seat
from cogg.flows.step import Step
from cogg.kernel import clock
from cogg.kernel.failures import CoggError, FailureClass, StoreError
from cogg.kernel.perception import admitting, files, processing
from cogg.kernel.retries import Reaction
from cogg.kernel.seam.substrate import SubstrateError
from cogg.kernel.store.tables import File, Inbox
from cogg.kernel.tick import reports
from cogg.kernel.tick.occasion import Chosen
from cogg.kernel.tick.results import TickResult

_STOPS = (FailureClass.CONFLICT, FailureClass.CANCELLED)
_RETRIES = 2
_LONGEST_PAUSE = 10  # seconds, for which the message and all behind it wait


def observed(seat: Seat, step: Step, chosen: Chosen) -> Chosen | TickResult:
    """The occasion with its observations as evidence. Only a cancellation or a conflict keeps it from an answer."""
    core, occasion = seat.core, chosen.occasion.id
    try:
        for file in processing.unprocessed(core, occasion):
            _process(seat, step, file)
    except StoreError:
        raise
    except CoggError as error:
        with core.read() as tx:
            return reports.failed(core, tx, tx.need(Inbox, occasion), error)
    with core.read() as tx:
        return replace(chosen, evidence=admitting.as_evidence(tx, core.settings, occasion, chosen.evidence))


def _process(seat: Seat, step: Step, file: File) -> None:
    """Ask each sense in order, and then again those whose failure may pass."""
    core = seat.core
    with core.read() as tx:
        media = files.load(tx, file)
    if media is None:
        return
    if file.interruptions >= processing.MOST_INTERRUPTIONS:
        processing.give_up(core, file, f"cogg was killed {file.interruptions} times while it worked on the file.")
        return
    reasons = {}
    turns = deque((it, 0, 0.0) for it in seat.senses if media.needs in it.profile.capabilities)
    while turns:
        sense, failures, not_before = turns.popleft()
        seat.stopping.wait(not_before - clock.running())
        try:
            step(processing.perceive, core, file, media, sense, seat.stopping.is_set)
            return
        except CoggError as error:
            if isinstance(error, StoreError) or error.failure_class in _STOPS:
                raise
            reasons[sense.profile.name] = f"{sense.profile.name}: {str(error)[:600]}"
            passing = (
                isinstance(error, SubstrateError) and core.settings.reaction(error.failure_class) is Reaction.RETRY
            )
            if passing and failures < _RETRIES and (pause := error.retry_after or failures) <= _LONGEST_PAUSE:
                turns.append((sense, failures + 1, clock.running() + pause))
    nobody = (
        f"None of the senses of {core.name} has the capability `{media.needs}`. In cogg.yaml, give a substrate "
        f"`capabilities: [{media.needs}]`, and name it in the subject's `senses` if it is not on this machine."
    )
    processing.give_up(core, file, " ".join(reasons.values()) or nobody)
