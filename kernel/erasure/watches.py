"""What forgetting has to know about watches."""

from collections.abc import Iterator

from cogg.kernel.chain.records import Entry
from cogg.kernel.settings import Settings
from cogg.kernel.watches import conditions


def declared(settings: Settings) -> Iterator[str]:
    """The texts of the watches in cogg.yaml."""
    for key, watch in settings.watches.items():
        yield from (key, watch.reason, conditions.text(watch.condition))


def conditions_in(entry: Entry) -> Iterator[int]:
    return (wake.watch.condition for wake in entry.wakes if wake.watch)


def follow(entry: Entry, going: set[int]) -> set[int]:
    """Add the rest of each watch that loses a part, and what it told. Return its names, which others may share."""
    names = set()
    for wake in entry.wakes:
        if wake.watch and not going.isdisjoint(wake.texts):
            going.update(filter(None, (wake.watch.condition, wake.reason)))
            names |= wake.texts
    going.update([fired.reason for fired in entry.fired if not going.isdisjoint(fired.sources)])
    return names
