"""The causal event graph of one commit, and the record of each attempt in it."""

from collections.abc import Sequence
from typing import NamedTuple

from cogg.kernel.chain.records import Binding, Charge, Entry, Event, EventType
from cogg.kernel.seam.proposal import Transition
from cogg.kernel.seam.substrate import Usage
from cogg.kernel.store.tables import Attempt, AttemptState, Inbox

_ENDINGS: dict[str, EventType] = {
    AttemptState.COMMITTED: EventType.SUBSTRATE_EMISSION,
    AttemptState.PERCEIVED: EventType.SUBSTRATE_EMISSION,
    AttemptState.ABSTAINED: EventType.SUBSTRATE_ABSTAINED,
    AttemptState.HEARD: EventType.SUBSTRATE_EMISSION,
}
ABSTAINED = "ABSTAINED"  # the code of an attempt that abstained, and was only heard


class Round(NamedTuple):
    """Attempts that ran side by side. Those of one substrate followed each other."""

    attempts: tuple[int, ...]
    contested: bool = False  # their answers differed


def charge_of(attempt: Attempt) -> Charge:
    return Charge.model_validate(attempt, from_attributes=True)


def binding(attempt: Attempt) -> Binding:
    return Binding.model_validate(
        {
            "attempt": attempt.id,
            "substrate": attempt.substrate,
            "model": attempt.model,
            "failure": attempt.failure,
            "code": attempt.code or (attempt.state.upper() if attempt.state != AttemptState.COMMITTED else None),
            "usage": Usage.model_validate_json(attempt.usage) if attempt.usage else None,
            "charge": charge_of(attempt),
        }
    )


def graph(
    occasion: Inbox,
    attempts: Sequence[Attempt],
    transition: Transition,
    entry: Entry,
    now: int,
    rounds: Sequence[Round],
) -> tuple[tuple[Event, ...], tuple[int, ...]]:
    """The events, causes first, and the frontier: those that nothing in the commit follows from.

    Every answer that was weighed in a round is in the frontier too.
    """
    events = [Event(type=EventType.OCCASION, at=occasion.at)]

    def add(event: EventType, causes: tuple[int, ...], at: int = now, attempt: int | None = None) -> tuple[int]:
        events.append(Event(type=event, at=at, after=causes, attempt=attempt))
        return (len(events) - 1,)

    def ran(attempt: Attempt, causes: tuple[int, ...]) -> tuple[int]:
        invoked = add(EventType.SUBSTRATE_INVOKED, causes, attempt.at, attempt.id)
        ending = _ENDINGS.get(AttemptState.ABSTAINED if attempt.code == ABSTAINED else attempt.state)
        return add(ending or EventType.SUBSTRATE_FAILED, invoked, attempt.ended_at or now, attempt.id)

    last: tuple[int, ...] = (0,)
    for attempt in attempts:
        if not any(attempt.id in each.attempts for each in rounds):
            last = ran(attempt, last)
    weighed: list[int] = []
    for each in rounds:
        ends: dict[str, tuple[int]] = {}
        for attempt in (it for it in attempts if it.id in each.attempts):
            ends[attempt.substrate] = ran(attempt, ends.get(attempt.substrate, last))
        last = tuple(end for (end,) in ends.values()) or last
        weighed += [end for (end,) in ends.values() if events[end].type is not EventType.SUBSTRATE_FAILED]
        if each.contested:
            last = add(EventType.CONTRADICTION_DETECTED, last, max(events[end].at for end in last))
    selected = add(EventType.NULL_SELECTED if transition is Transition.NULL else EventType.TRANSITION_SELECTED, last)
    effects = [EventType.ACTION_INTENDED] * (transition is Transition.TOOL_ACTION)
    effects += [notice.type for notice in entry.notices]
    effects += [EventType.MEMORY_WRITE_COMMITTED] * bool(entry.notes) + [EventType.WAKE_GRANTED] * bool(entry.wakes)
    frontier = [add(effect, selected)[0] for effect in dict.fromkeys(effects)]
    return tuple(events), (*weighed, *(frontier or selected))
