"""Asking a sense for a file's observation. The call is an attempt: reserved before it is made, and then charged."""

from collections.abc import Callable
from dataclasses import dataclass

from cogg.kernel import clock, notices
from cogg.kernel.budgets import reservations
from cogg.kernel.budgets.reservations import Demand, Reservation
from cogg.kernel.chain.records import Entry, EventType
from cogg.kernel.core import Core
from cogg.kernel.failures import FailureClass
from cogg.kernel.perception import files
from cogg.kernel.seam.media import MAX_OBSERVATION, Media, Sense, kind_of
from cogg.kernel.seam.substrate import Answer, Call, SubstrateError
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Attempt, AttemptState, File, Inbox, Origin, Payload
from cogg.kernel.tick import attempt

MOST_INTERRUPTIONS = 3


@dataclass(frozen=True, slots=True)
class _Begun:
    id: int
    reservation: Reservation


def unprocessed(core: Core, occasion: int) -> list[File]:
    """The files that still need a sense. One that was observed in an earlier message takes that observation."""
    with core.write() as tx:
        waiting = []
        for file in files.of(tx, occasion):
            if file.observation is None and file.problem is None:
                if copy := tx.one(files.OBSERVED_COPY, hash=file.hash):
                    tx.update(File, file.id, observation=copy.observation, attempt=copy.attempt)
                else:
                    waiting.append(file)
        return waiting


def perceive(core: Core, file: File, media: Media, sense: Sense, cancelled: Callable[[], bool]) -> None:
    """Store the observation in the transaction that settles the attempt, or raise."""
    begun = _begin(core, file, media, sense)
    started, wall = clock.running(), clock.now()
    stop = attempt.or_dropped(core, file.occasion, cancelled)
    call = Call(begun.reservation.demand.room, started + begun.reservation.timeout, stop, person_waiting=True)
    try:
        answer = sense.perceive(media, call)
        text = _words(answer)
    except BaseException as raised:
        error = attempt.call_failed(core, begun, raised, started, wall)
        with core.write() as tx:
            tx.update(File, file.id, interruptions=file.interruptions)
        if error is raised or not isinstance(raised, Exception):
            raise
        raise error from raised
    with core.write() as tx:
        if tx.need(Attempt, begun.id).state != AttemptState.RUNNING:  # a host's commit has answered the message
            raise attempt.conflict("OCCASION_GONE")
        if tx.need(Payload, file.hash).salt:  # or it was forgotten meanwhile
            observation = payloads.put(tx, text)
            tx.update(File, file.id, observation=observation, attempt=begun.id)
        seconds, seals = clock.running() - started, payloads.take_seals(tx)
        charge = attempt.end(tx, begun, AttemptState.PERCEIVED, answer.usage, seconds, seals=seals)
    reservations.settle_shared(core.ledger, begun.reservation, charge.cost)


def give_up(core: Core, file: File, why: str) -> None:
    """Tell the subject and its person that the message will be answered without this file."""
    with core.write() as tx:
        _check_wanted(tx, file)
        verb = "seen" if kind_of(file.type) == "image" else "heard"
        news = f"{payloads.read(tx, file.name)} is kept, but was not {verb}. {why}"
        news += f" `cogg media retry {file.id}` tries again."
        entry = notices.tell(tx, Entry(), EventType.PERCEPTION_FAILED, _storable(news))
        core.append(tx, entry)
        tx.update(File, file.id, problem=entry.notices[0].text)


def _begin(core: Core, file: File, media: Media, sense: Sense) -> _Begun:
    profile, prompt_tokens, room = sense.forecast(media, core.settings.limits.max_tokens_per_tick)
    with core.write() as tx:
        row = _check_wanted(tx, file)
        core.signing_key(tx)  # nothing is paid for that could not be signed
        demand = Demand(profile, Origin(row.origin), prompt_tokens, prompt_tokens, room)
        reservation = reservations.reserve(tx, core.ledger, core.settings, demand)
        # Counted in advance, since a process that the file kills cannot count it afterwards.
        tx.update(File, file.id, interruptions=file.interruptions + 1)
        return _Begun(attempt.begin(tx, row, reservation), reservation)


def _check_wanted(tx: Tx, file: File) -> Inbox:
    row = tx.need(Inbox, file.occasion)
    if not row.open:
        raise attempt.conflict("OCCASION_GONE")
    if tx.state.hold:
        raise attempt.conflict("SUSPENDED")
    return row


def _words(answer: Answer) -> str:
    if not isinstance(answer.outcome, str):
        code, message = "NOT_TEXT", f"It gave a {type(answer.outcome).__name__} in place of text."
    elif text := _storable(answer.outcome[:MAX_OBSERVATION]).strip():
        return text
    else:
        code, message = "NOTHING_PERCEIVED", "It found nothing to put into words."
    raise SubstrateError(FailureClass.VALIDATION_FAILED, code, message, usage=answer.usage)


def _storable(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
