"""Try each limit at its value, just past it and far past it, in a process whose memory is capped."""

import argparse
import os
import resource
import sys
import tempfile
import time
import traceback
from pathlib import Path

import cogg
from benchmarks.limits.bench import Bench, Refused, peak_memory
from benchmarks.limits.probes import Probe
from benchmarks.limits.table import DENSE, LIMITS
from benchmarks.report import row, target

CAP = 2**30  # bytes of writable memory, for cogg and the input that it is given together
STACK = 2**20  # for each thread of a `cogg up`, since the cap counts a stack whether or not it is used


def tried(name: str, probe: Probe, amounts: dict[int, bool | None], *, why: bool) -> bool:
    """`amounts` says of each whether it has to be accepted."""
    said, reasons, right = [], [], True
    with tempfile.TemporaryDirectory() as folder, Bench(Path(folder)) as bench:
        for amount, wanted in amounts.items():
            began, accepted = time.perf_counter(), True
            try:
                probe(bench, amount)
            except (cogg.CoggError, Refused) as refusal:
                accepted = False
                reasons.append(str(refusal))
            right &= wanted in (accepted, None)
            said.append(f"{'ok' if accepted else 'refused'} in {time.perf_counter() - began:.2f} s")
        bench.check()
    row(name, f"{', '.join(said)}; {peak_memory():.0f} MB{'' if right else '  MISSED'}")
    for reason in reasons if why or not right else ():
        print(f"    {reason[:200]}", flush=True)
    return right


def capped(name: str, probe: Probe, amounts: dict[int, bool | None], *, why: bool) -> bool:
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    try:
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
        resource.setrlimit(resource.RLIMIT_STACK, (STACK, STACK))
        os._exit(not tried(name, probe, amounts, why=why))
    except BaseException:
        row(name, f"MISSED\n{traceback.format_exc(-3)[-1500:]}")
    finally:
        os._exit(1)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.limits", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the limits that have one of these in their name")
    parser.add_argument("--why", action="store_true", help="print each refusal")
    options = parser.parse_args()
    trials: list[tuple[str, Probe, dict[int, bool | None]]] = [
        (
            it.name,
            it.probe,
            {it.most: True, it.most + it.past: False} | ({round(it.most * it.far): False} if it.far else {}),
        )
        for it in LIMITS
    ]
    trials += [(name, probe, {0: None}) for name, probe in DENSE.items()]
    chosen = [it for it in trials if any(word in it[0] for word in options.words or [""])]
    missed = sum(not capped(*trial, why=options.why) for trial in chosen)
    target(f"Of {len(chosen)} trials under a cap of {CAP >> 20} MiB, failed", missed, most=0, unit="")
    return bool(missed)


sys.exit(main())
