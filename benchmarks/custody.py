"""Belief lookups, forgetting, export and restore, each at a small size and at a large one."""

import argparse
import multiprocessing
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import cogg
from benchmarks import report
from benchmarks.text import sentences
from benchmarks.tick import project

MARKER = "Zqxjkv7391"


def beliefs(folder: Path, many: int) -> None:
    with cogg.open(project(folder / "few")) as small, cogg.open(project(folder / "many")) as large:
        subjects, chance = {many // 100: small.subject(), many: large.subject()}, random.Random(1)
        for count, subject in subjects.items():
            for number in range(count):  # four claims to a slot, from three actors
                subject.claim(f"entity {number // 20}", f"p{number % 5}", chance.randrange(3), by=f"actor {number % 3}")
        times: dict[int, list[float]] = {count: [] for count in subjects}
        for _ in range(500):
            for count, subject in subjects.items():
                slot, started = (f"entity {chance.randrange(count // 20)}", "p1"), time.perf_counter()
                assert subject.belief(*slot).candidates
                times[count].append(time.perf_counter() - started)
    few, lots = map(median, times.values())
    report.row(f"a belief among {many // 100:,} and {many:,} claims", f"{few * 1000:.2f} ms, {lots * 1000:.2f} ms")
    report.target(f"a belief among {many:,} against {many // 100:,}", lots / few, most=2)


def fill(config: Path, turns: int) -> None:
    start = datetime(2025, 1, 1, tzinfo=UTC)
    rows = (
        {
            "id": f"t{n}",
            "at": start + timedelta(minutes=n),
            "speaker": "ab"[n % 2],
            "text": text + f" {MARKER}" * (n % 1000 == 0),
        }
        for n, text in zip(range(turns), sentences(1), strict=False)
    )
    with cogg.open(config) as runtime:
        runtime.subject().import_turns(rows)


def measure(config: Path, action: str, file: Path) -> tuple[float, float]:
    """Seconds, and the peak of this process in MiB."""
    with cogg.open(config) as runtime:
        subject, started = runtime.subject(), time.perf_counter()
        if action == "forget":
            assert subject.forget(text=MARKER).status == "completed"
        else:
            getattr(subject, action)(file)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def whole_store(folder: Path, turns: int) -> None:
    found = {}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        for size in (turns // 10, turns):
            old, new, file = project(folder / f"old{size}"), project(folder / f"new{size}"), folder / f"{size}.cogg"
            fresh.submit(fill, old, size).result()
            for action, config in (("forget", old), ("export", old), ("restore", new)):
                found[action, size] = fresh.submit(measure, config, action, file).result()
    for action in ("forget", "export", "restore"):
        (quick, lean), (slow, peak) = found[action, turns // 10], found[action, turns]
        report.row(
            f"{action}, {turns // 10:,} and {turns:,} turns",
            f"{quick:.1f} s, {slow:.1f} s; {lean:.0f} MiB, {peak:.0f} MiB",
        )
        report.target(f"{action}, time for each turn at ten times the size", slow / quick / 10, most=1.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    size = parser.parse_args().size
    with tempfile.TemporaryDirectory(dir=".", prefix=".bench-") as name:
        whole_store(Path(name).absolute(), size)
        beliefs(Path(name).absolute(), size)


if __name__ == "__main__":
    main()
