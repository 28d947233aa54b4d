"""Strike subjects with seeded faults, and check that what their clients were told is what is stored.

A seed fixes the requests and the faults. Where a fault lands depends on the machine's timing too.
"""

import argparse
import gc
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import cogg
from benchmarks.faults import audit, checker, clients, daemon, planted, scenarios, victims
from benchmarks.faults.world import World
from benchmarks.report import row, target
from tests import postgres

STRIKES_A_WORLD = 50


class Campaign(NamedTuple):
    scenario: scenarios.Scenario
    on_postgres: bool
    full: int
    short: int


CAMPAIGNS = {
    "kills": Campaign(scenarios.kills, False, 1000, 30),
    "races": Campaign(scenarios.races, False, 40, 3),
    "full-disk": Campaign(scenarios.full_disk, False, 100, 10),
    "clock-jumps": Campaign(scenarios.clock_jumps, False, 50, 6),
    "freezes": Campaign(scenarios.freezes, False, 25, 4),
    "prefect-restarts": Campaign(daemon.restarts, False, 4, 0),
    "postgres-kills": Campaign(scenarios.kills, True, 200, 6),
    "postgres-races": Campaign(scenarios.races, True, 12, 1),
    "postgres-freezes": Campaign(scenarios.freezes, True, 20, 2),
    "postgres-restarts": Campaign(scenarios.postgres_restarts, True, 12, 2),
}
PLANTED = "planted"


def warm_up(folder: Path, cluster: postgres.Cluster | None) -> None:
    """Do here, once, what cogg leaves to the first use: imports, validators and compiled statements."""
    world = World(folder, "warm", cluster)
    victims.equip(world)
    with cogg.open(world.config) as runtime:
        for _ in range(3):
            for request in world.plan(16):
                clients.make(runtime, request)
            world.jump(600)
        runtime.subject("roomy").verify()
    gc.freeze()


def run(name: str, times: int, seed: int, scratch: Path, cluster: postgres.Cluster | None) -> bool:
    tally: Counter[str] = Counter()
    findings: list[checker.Finding] = []
    for done in range(0, times, STRIKES_A_WORLD):
        world = World(scratch / f"{name}-{done}", f"{seed} {name} {done}", cluster)
        audit.audit(world, CAMPAIGNS[name].scenario(world, min(STRIKES_A_WORLD, times - done)))
        tally += world.tally
        findings += [(rule, f"{world.folder.name}: {how}") for rule, how in dict.fromkeys(world.findings)]
    for what, count in sorted(tally.items(), key=lambda it: (":" in it[0], it[0])):
        row(what[0].upper() + what[1:], f"{count:,}")
    for rule, title in checker.RULES.items():
        target(title, sum(broken == rule for broken, _ in findings), most=0, unit="")
    for rule, how in findings[:20]:
        print(f"  {rule}: {how}")
    return not findings


def main() -> int:
    names = [*CAMPAIGNS, PLANTED]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(names)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="a few faults of each kind, as the tests run it")
    parser.add_argument("--times", type=int, help="so many faults of each kind")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"there is no campaign {unknown.pop()!r}")
    chosen = {
        name: options.times or (it.short if options.short else it.full)
        for name, it in CAMPAIGNS.items()
        if name in (options.names or names)
    }
    needs_postgres = any(CAMPAIGNS[name].on_postgres for name in chosen)
    if needs_postgres and not postgres.programs():
        parser.error(postgres.MISSING)

    scratch, passed = Path(tempfile.mkdtemp(prefix="cogg-faults-")), []
    with ExitStack() as stack:
        warm_up(scratch / "warm", None)
        if cluster := stack.enter_context(closing(postgres.Cluster())) if needs_postgres else None:
            warm_up(scratch / "warm-postgres", cluster)
        stack.callback(victims.kill_all)
        for name, times in chosen.items():
            if times:
                print(f"\n-- {name}")
                passed.append(run(name, times, options.seed, scratch, cluster if CAMPAIGNS[name].on_postgres else None))
        if PLANTED in (options.names or names):
            print(f"\n-- {PLANTED}")
            passed.append(planted.run(scratch))
    if all(passed):
        shutil.rmtree(scratch)
        return 0
    print(f"\nThe logs and the SQLite stores are kept in {scratch}.")
    return 1


sys.exit(main())
