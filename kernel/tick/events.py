"""The causal event graph of one commit, and the record of each attempt in it."""

from collections.abc import Sequence

from cogg.kernel.chain.records import Binding, Charge, Entry, Event, EventType
from cogg.kernel.seam.proposal import Transition
from cogg.kernel.seam.substrate import Usage
from cogg.kernel.store.tables import Attempt, AttemptState, Inbox

_ENDINGS: dict[str, EventType] = {
    AttemptState.COMMITTED: EventType.SUBSTRATE_EMISSION,
    AttemptState.PERCEIVED: EventType.SUBSTRATE_EMISSION,
    AttemptState.ABSTAINED: EventType.SUBSTRATE_ABSTAINED,
}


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
    occasion: Inbox, attempts: Sequence[Attempt], transition: Transition, entry: Entry, now: int
) -> tuple[tuple[Event, ...], tuple[int, ...]]:
    """The events, causes first, and the frontier: those that nothing in the commit follows from."""
    events = [Event(type=EventType.OCCASION, at=occasion.at)]

    def add(event: EventType, cause: int, at: int = now, attempt: int | None = None) -> int:
        events.append(Event(type=event, at=at, after=(cause,), attempt=attempt))
        return len(events) - 1

    last = 0
    for attempt in attempts:
        invoked = add(EventType.SUBSTRATE_INVOKED, last, attempt.at, attempt.id)
        ending = _ENDINGS.get(attempt.state, EventType.SUBSTRATE_FAILED)
        last = add(ending, invoked, attempt.ended_at or now, attempt.id)
    selected = add(EventType.NULL_SELECTED if transition is Transition.NULL else EventType.TRANSITION_SELECTED, last)
    effects = [EventType.ACTION_INTENDED] * (transition is Transition.TOOL_ACTION)
    effects += [notice.type for notice in entry.notices]
    effects += [EventType.MEMORY_WRITE_COMMITTED] * bool(entry.notes) + [EventType.WAKE_GRANTED] * bool(entry.wakes)
    frontier = [add(effect, selected) for effect in dict.fromkeys(effects)]
    return tuple(events), tuple(frontier or [selected])
