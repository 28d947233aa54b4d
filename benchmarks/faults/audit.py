"""The end of a world: its subjects are left in peace to finish their work, and then everything is checked."""

from collections.abc import Iterable, Iterator

import yaml

import cogg
from benchmarks.faults import checker
from benchmarks.faults.clients import SUBJECTS, Request
from benchmarks.faults.stored import Stored
from benchmarks.faults.victims import Victim
from benchmarks.faults.witnesses import note
from benchmarks.faults.world import World

_CAPS = ("MAX_", "RUNTIME.MAX_")
_RACES = ("ERASED_MEANWHILE", "ALREADY_DECIDED")
_MOST_DAYS, _MOST_TICKS = 200, 2000


def look_for_copies(world: World) -> None:
    """A text is gone once `forget` has said so, and before any process has had the chance to tidy up."""
    world.catch_up()
    told = (it for it in world.events if it["what"] == "told" and it["call"] == "forget")
    if words := {it["text"] for it in told if it["status"] == "completed"}:
        folder = world.cluster.files(world.url) if world.cluster else world.folder / "data"
        world.findings += checker.leaks(words, folder)


def audit(world: World, expected: Iterable[str] = ()) -> None:
    """`expected` are the codes of the errors that this world's faults may cause."""
    world.catch_up()
    failures = [it for it in world.events if "code" in it]
    Victim(world, lambda runtime: _drain(world, runtime)).finish()
    look_for_copies(world)
    stores = [Stored(name, world.folder / "data", world.url) for name in SUBJECTS]
    world.findings += checker.check(stores, world.events, yaml.safe_load(world.config.read_text()))
    world.findings += [("fork", it["problem"]) for it in world.events if it["what"] == "unverified"]
    for event in world.events:
        if "code" in event and not event["code"].startswith((*_CAPS, *_RACES, *expected)):
            world.findings.append(("error", f"{event['call']}: {event['code']}: {event['message']}"))

    told = {(it["call"], it["name"]) for it in world.events if it["what"] == "told"}
    world.tally.update("refused: " + ("a cap" if it["code"].startswith(_CAPS) else it["code"]) for it in failures)
    world.tally.update(f"actions {row['state']}" for stored in stores for row in stored.actions.values())
    world.tally.update(
        {
            "messages acknowledged": sum(call in ("message", "submit", "event") for call, _ in told),
            "wakes acknowledged": sum(call == "wake" for call, _ in told),
            "erasures acknowledged": sum(call == "forget" for call, _ in told),
            "commits": sum(len(stored.commits) for stored in stores),
            "effects": sum(it["what"] == "effect" for it in world.events),
        }
    )


def _drain(world: World, runtime: cogg.Runtime) -> Iterator[Request]:
    """Tick, and let a day pass whenever a cap or a time is in the way."""
    subjects = [runtime.subject(name) for name in SUBJECTS]
    for _ in range(_MOST_DAYS):
        world.jump(25 * 3600)
        for subject in subjects:
            for _ in range(_MOST_TICKS):
                tick = subject.status().tick
                yield Request("tick", subject.name, "drain")
                if subject.status().tick == tick:
                    break
        if not any(it.inbox() or it.approvals() or len(it.wakes()) > 1 for it in subjects):
            break
    for subject in subjects:
        for problem in subject.verify().problems:
            note("unverified", problem=f"cogg verify of {subject.name}: {problem}")
