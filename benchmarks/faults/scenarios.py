"""The faults. Each scenario strikes one world so many times, and returns the errors that clients may have met."""

import resource
import signal
import time
from collections.abc import Callable, Sequence

from benchmarks.faults import audit, witnesses
from benchmarks.faults.clients import SUBJECTS, Request
from benchmarks.faults.victims import Victim
from benchmarks.faults.world import World

Scenario = Callable[[World, int], Sequence[str]]

_PLAN = 24  # requests, which is more than a victim lives to make
_LOST = ("LOCK_LOST", "STORE_UNREACHABLE")
_HALTS = ("in the model", "before the effect", "after the effect", None, None)


def kills(world: World, times: int) -> Sequence[str]:
    """SIGKILL at a random moment, with a few minutes between one life and the next."""
    while world.tally["faults"] < times:
        plan = world.plan(_PLAN)
        if erasures := [it for it in plan if it.call == "forget" and world.dice.random() < 0.1]:
            victim = Victim(world, [erasures[0], *plan])
            victim.run_to(2, world.dice.uniform(0, 0.1 if world.cluster else 0.02))  # into its clearing of copies
        else:
            _let_run(world, victim := Victim(world, plan), _PLAN)
        _kill(world, victim)
        if not world.cluster:  # where it would take a checkpoint
            audit.look_for_copies(world)
        world.jump(world.dice.uniform(0, 600))
    return ()


def races(world: World, times: int) -> Sequence[str]:
    """Four processes at once, which send some of the same messages. One of them is killed."""
    for _ in range(times):
        plan = world.plan(_PLAN)
        shared = [it for it in plan if it.call in ("message", "submit", "approve")][:3]
        racers = [Victim(world, [*shared, *plan[number::4]]) for number in range(4)]
        _let_run(world, racers[0], _PLAN)
        _kill(world, racers[0])
        for racer in racers:
            racer.finish()
        world.jump(world.dice.uniform(0, 1800))
    return ()


def full_disk(world: World, times: int) -> Sequence[str]:
    """Each write past a random offset of any file fails, from the first request or a later one."""
    for _ in range(times):
        plan, first = world.plan(8), world.dice.randrange(4)
        room = world.dice.choice((0, world.dice.randrange(40_000), world.dice.randrange(600_000)))

        def work(_: object, plan: list[Request] = plan, first: int = first, room: int = room) -> object:
            yield from plan[:first]
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
            yield from plan[first:]

        Victim(world, work).finish()
        world.tally["faults"] += 1
        audit.look_for_copies(world)
        world.jump(world.dice.uniform(0, 600))
    return ("STORE_UNWRITABLE",)


def clock_jumps(world: World, times: int) -> Sequence[str]:
    """The clock jumps either way, by a second to a month, under two processes. It ends as late as it ever was."""
    latest = 0
    for _ in range(times):
        pair = [Victim(world, world.plan(5)) for _ in range(2)]
        _let_run(world, pair[0], 10)
        world.jump(world.dice.choice((-1, 1)) * 10 ** world.dice.uniform(0, 6.4))
        latest = max(latest, world.offset.value)
        world.tally["faults"] += 1
        for victim in pair:
            victim.finish()
    world.offset.value = latest
    return ()


def freezes(world: World, times: int) -> Sequence[str]:
    """A process stops for longer than its locks and leases last, another takes over, and the first goes on.

    SQLite's locks never lapse, so there the other one takes over an action, or else waits.
    """
    if world.cluster:
        world.configure(worker_timeout="1s")
    for number in range(times):
        halt, plan = _HALTS[number % len(_HALTS)], world.plan(6)
        verb = world.dice.choice(("findable", "blind"))
        first = Request("message", "roomy", f"f{number}", f"{verb} frozen{number}")
        victim = Victim(world, [first, *plan], lambda halt=halt: setattr(witnesses, "halt_at", halt))
        if not halt:
            _let_run(world, victim, 8)
        if place := (victim.stops() and halt) if halt else victim.freeze():
            world.tally.update(["faults", f"frozen: {place}"])
        world.jump(3600)
        ticks = [Request("tick", name, f"t{number}") for name in SUBJECTS]
        rival = Victim(world, [first, *ticks, first])
        if world.cluster or halt in ("before the effect", "after the effect"):
            rival.finish()
        else:
            rival.run_to(1, 0.1)
        victim.finish()
        rival.finish()
    return _LOST


def postgres_restarts(world: World, times: int) -> Sequence[str]:
    """The server is stopped under three processes, by turns as in a crash and in good order."""
    assert world.cluster
    for number in range(times):
        trio = [Victim(world, world.plan(8)) for _ in range(3)]
        _let_run(world, trio[0], 14)
        world.cluster.stop(crash=number % 2 == 0)
        time.sleep(world.dice.uniform(0, 0.3))
        world.cluster.start()
        world.tally["faults"] += 1
        for victim in trio:
            victim.finish()
        world.jump(world.dice.uniform(0, 1800))
    return _LOST


def _let_run(world: World, victim: Victim, most_lines: int) -> None:
    """Counting lines, and not only time, spreads the faults over the same steps on a busy machine as on a quiet one."""
    victim.run_to(world.dice.randint(1, most_lines), world.dice.expovariate(1 / (0.012 if world.cluster else 0.006)))


def _kill(world: World, victim: Victim) -> None:
    if place := victim.freeze():
        world.tally.update(["faults", f"killed: {place}"])
    victim.kill()
