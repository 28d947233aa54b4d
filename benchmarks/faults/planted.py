"""Faults that are planted in cogg or in its store, to show that the checker finds them without `cogg verify`."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.faults import audit, witnesses
from benchmarks.faults.clients import Request
from benchmarks.faults.victims import Victim
from benchmarks.faults.world import World
from benchmarks.report import row
from cogg.kernel import inbox
from cogg.kernel.actions import leases
from cogg.kernel.budgets import reservations
from cogg.kernel.erasure import sweep

HELLO = Request("message", "roomy", "hello", "chat hello")
CALL = Request("message", "roomy", "call", "blind call")


def nothing(world: World) -> None:
    _kill_at(world, "after the effect", CALL)
    _ask(world, HELLO, HELLO, CALL)


def acknowledges_before_it_is_durable(world: World) -> None:
    _roll_back(world, HELLO._replace(call="submit"))


def answers_from_a_commit_that_is_undone(world: World) -> None:
    _roll_back(world, HELLO)
    _ask(world, HELLO)


def loses_a_wake(world: World) -> None:
    _roll_back(world, Request("wake", "roomy", "wake", "chat wake", 60))


def ignores_idempotency_keys(world: World) -> None:
    accept = inbox.accept
    with patch.object(inbox, "accept", lambda *args, key, **more: accept(*args, **more)):
        _kill_at(world, "in the model", HELLO)
        _ask(world, HELLO)


def leaves_an_occasion_open(world: World) -> None:
    _ask(world, HELLO)
    _edit(world, "UPDATE inbox SET open = 1, state = 'pending'")


def ignores_the_caps(world: World) -> None:
    with patch.object(reservations, "_require"):
        _ask(world, *(Request("event", "tight", f"e{number}", f"chat {number}") for number in range(5)))
        _ask(world, *[Request("tick", "tight", "tick")] * 5)


def refunds_a_call_that_was_killed(world: World) -> None:
    _kill_at(world, "in the model", HELLO)
    _edit(world, "UPDATE attempt SET cost = 0")


def sends_a_lost_call_again(world: World) -> None:
    take = leases.take
    _kill_at(world, "after the effect", CALL)
    with patch.object(leases, "take", lambda *args: replace(take(*args), resumed=False)):
        _ask(world, CALL)


def calls_an_unknown_outcome_a_failure(world: World) -> None:
    nothing(world)
    _edit(world, "UPDATE action SET state = 'failed'")


def erases_only_the_rows(world: World) -> None:
    with patch.object(sweep, "indexes"), patch.object(sweep, "files", return_value=True):
        word = "w31415926535897932384"
        secret, forget = HELLO._replace(text=f"secret {word}"), Request("forget", "roomy", "forget", word)
        _kill_at(world, "before the effect", secret, forget, CALL)  # an orderly end would empty the WAL
    audit.look_for_copies(world)


FAULTS: dict[Callable[[World], None], str | None] = {
    nothing: None,
    acknowledges_before_it_is_durable: "lost",
    loses_a_wake: "lost",
    answers_from_a_commit_that_is_undone: "fork",
    ignores_idempotency_keys: "twice",
    leaves_an_occasion_open: "twice",
    ignores_the_caps: "cap",
    refunds_a_call_that_was_killed: "cap",
    sends_a_lost_call_again: "repeated",
    calls_an_unknown_outcome_a_failure: "untrue",
    erases_only_the_rows: "remembered",
}


def run(scratch: Path) -> bool:
    wrong = 0
    for plant, rule in FAULTS.items():
        world = World(scratch / plant.__name__, "planted", None)
        plant(world)
        audit.audit(world)
        found = sorted({broken for broken, how in world.findings if not how.startswith("cogg verify")})
        right = rule in found if rule else not found
        wrong += not right
        row(
            plant.__name__.replace("_", " ").capitalize(),
            f"found: {', '.join(found) or 'nothing'}{'' if right else ', MISSED'}",
        )
    return not wrong


def _ask(world: World, *requests: Request) -> None:
    Victim(world, list(requests)).finish()


def _kill_at(world: World, place: str, *requests: Request) -> None:
    victim = Victim(world, list(requests), lambda: setattr(witnesses, "halt_at", place))
    victim.stops()
    victim.kill()


def _roll_back(world: World, request: Request) -> None:
    data, before = world.folder / "data", world.folder / "before"
    _ask(world, Request("tick", "roomy", "birth"))
    shutil.copytree(data, before)
    _ask(world, request)
    shutil.rmtree(data)
    before.rename(data)


def _edit(world: World, statement: str) -> None:
    with closing(sqlite3.connect(world.folder / "data/subjects/roomy/subject.db")) as store, store:
        store.execute(statement)
