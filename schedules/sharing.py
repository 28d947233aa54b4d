"""Which of a pool's runs a worker takes, so that each subject stays with the worker that has its context."""

import enum
import random
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from cogg.kernel import clock

T = TypeVar("T")

HEAD_START = 5 * clock.SECOND  # that the worker with the context has
_SHUFFLE = clock.SECOND  # runs that are this close come in any order, or every worker would race for the same one

# `schedules` lies below `flows`, so it knows these by name.
STANDING = "cogg.flows.sharing:standing"
HAS_LOST_A_WORKER = "cogg.flows.sharing:has_lost_a_worker"


class Standing(enum.Enum):
    """How this worker stands to a subject."""

    WELCOME = enum.auto()  # it has the subject's context, or no worker has
    SECOND = enum.auto()  # another worker has
    UNABLE = enum.auto()  # it lacks the key, or cannot reach the store


class Offer(NamedTuple, Generic[T]):
    run: T
    at: int
    config: str
    subject: str | None  # None: housekeeping, or somebody else's flow


def choose(
    offers: Iterable[Offer[T]], served: Collection[tuple[str, str]], standing: Callable[[str, str], Standing], now: int
) -> Iterator[Offer[T]]:
    """The runs to take, best first. Subjects that were `served` here go ahead, but not so far that others starve."""

    def place(offer: Offer[T]) -> tuple[bool, int]:
        ahead = HEAD_START if (offer.config, offer.subject) in served else 0
        return bool(offer.subject), offer.at - ahead + random.randrange(_SHUFFLE)

    for offer in sorted(offers, key=place):
        found = standing(offer.config, offer.subject) if offer.subject else Standing.WELCOME
        if found is Standing.WELCOME or (found is Standing.SECOND and offer.at + HEAD_START <= now):
            yield offer
