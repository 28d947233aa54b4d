"""Fuzz the parsers that cogg wrote with atheris, each in a process of its own, and report each kind of fault."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
import traceback
from itertools import takewhile
from pathlib import Path

from benchmarks.fuzz.mutations import mutate, sweep
from benchmarks.report import row

SLOW = 3  # seconds of CPU for one input, under instrumentation
LONGEST = 40_000  # bytes
_PYTHON = (sys.prefix, sys.base_prefix)
_FLAGS = ("-verbosity=0", "-timeout=120", "-mutate_depth=2")


def fuzz(name: str, seconds: float, seed: int, folder: Path, keep: Path) -> None:
    import atheris

    with atheris.instrument_imports(include=["cogg"]):
        from benchmarks.fuzz.targets import TARGETS
    target, kinds, runs, accepted = TARGETS[name](folder), set(), 0, 0
    (corpus := folder / "corpus").mkdir()
    for number, data in enumerate(target.seeds):
        target.run(data)
        (corpus / str(number)).write_bytes(data)
    end = time.process_time() + seconds

    def found(kind: str, data: bytes, story: str) -> None:
        if kind not in kinds:
            kinds.add(kind)
            (file := keep / f"{name}-{len(kinds)}").write_bytes(data)
            file.with_suffix(".txt").write_text(story, errors="backslashreplace")
            print(f"  {kind}: {file}", flush=True)

    def one(data: bytes) -> None:
        nonlocal runs, accepted
        runs, began = runs + 1, time.process_time()
        try:
            accepted += bool(target.run(data))
        except Exception as error:
            last = [it for it in traceback.extract_tb(error.__traceback__) if not it.filename.startswith(_PYTHON)][-1]
            found(f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}", data, traceback.format_exc())
        if (now := time.process_time()) - began > SLOW:
            found("slow", data, f"{now - began:.1f} s")
        if now > end:
            row(name, f"{runs:,} inputs, {accepted:,} accepted, {len(kinds)} kinds of fault")
            os._exit(bool(kinds))

    def change(data: bytes, longest: int, roll: int) -> bytes:
        dice = random.Random(roll)
        data = dice.choice(target.seeds) if dice.random() < 0.3 else data  # most of the corpus is refused early
        return (mutate(data, target.seeds, dice) if dice.random() < 0.75 else atheris.Mutate(data, longest))[:longest]

    halfway = end - seconds / 2
    for data in takewhile(lambda _: time.process_time() < halfway, sweep(target.seeds, random.Random(seed))):
        one(data)
    flags = [f"-seed={seed}", f"-max_len={LONGEST}", f"-artifact_prefix={keep}/{name}-", *_FLAGS]
    atheris.Setup([sys.argv[0], str(corpus), *flags], one, custom_mutator=change)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fuzz", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--seconds", type=float, default=60, help="of CPU, for each")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--within", nargs=2, type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.within:
        fuzz(options.names[0], options.seconds, options.seed, *options.within)

    from benchmarks.fuzz.targets import TARGETS

    if unknown := set(options.names) - TARGETS.keys():
        parser.error(f"there is no target {unknown.pop()!r}, only {', '.join(TARGETS)}")
    keep, failed = Path(tempfile.mkdtemp(prefix="cogg-fuzz-")), False
    for name in options.names or TARGETS:
        with tempfile.TemporaryDirectory() as folder:
            given = [name, f"--seconds={options.seconds}", f"--seed={options.seed}", "--within", folder, keep]
            done = subprocess.run([sys.executable, "-m", __package__, *given], stderr=subprocess.PIPE, errors="replace")
        if done.returncode and not any(keep.glob(f"{name}-*.txt")):
            print(f"{name} ended with {done.returncode}:\n{done.stderr[-2000:]}")
        failed |= bool(done.returncode)
    if not failed:
        keep.rmdir()
    return failed


sys.exit(main())
