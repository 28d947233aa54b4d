"""What 1,000 armed watches cost a tick, an event and a round of checks, with a substrate that takes no time."""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import cogg
from benchmarks import report
from benchmarks.text import sentences
from benchmarks.tick import timed
from cogg.api.subject import Subject

_CONFIG = """\
runtime: {data_dir: data, orchestrator: direct, semantic: false}
substrates: {instant: {kind: python, call: "instant:respond"}}
subjects: {bare: {timezone: UTC}, watching: {timezone: UTC}, files: {timezone: UTC}}
"""
_MODULE = """\
def respond(present):
    said = present.occasion.text
    notes = [{"key": f"note{present.tick}", "text": said}] if said.startswith("Note:") else []
    return {"kind": "speech", "text": "Understood.", "notes": notes}
"""


def arm(subject: Subject, folder: Path, watches: int) -> None:
    """A fifth each: silence of events, events, notes, claims and files."""
    for number in range(watches):
        (file := folder / f"file{number}").write_text("Unchanged.\n" * 100)
        kinds: list[dict[str, Any]] = [
            {"unless": {"event": f"backup host{number} ok"}, "cron": "0 6 * * *"},
            {"when": {"event": f"door{number} open"}},
            {"when": {"note": f"watched{number}"}},
            {"when": {"subject": "ada", "predicate": f"slot{number}"}},
            {"when": {"file": file, "every": "1h"}},
        ]
        subject.watch(f"Something about number {number}", **kinds[number % len(kinds)])


def compare(name: str, subjects: list[Subject], step: Callable[[Subject, str], object], *, target: bool) -> None:
    """The two take turns with the same texts, so that a busy machine slows both."""

    def run(subject: Subject, seed: int) -> float:
        return timed(lambda text: step(subject, text), sentences(seed), 20)

    rounds = [[run(subject, seed) for subject in subjects] for seed in range(41)][1:]
    report.row(f"{name}: without, with", ", ".join(f"{median(it) * 1000:.2f} ms" for it in zip(*rounds, strict=True)))
    ratio = median(armed / bare for bare, armed in rounds)
    if target:
        report.target(f"{name}: with against without", ratio, most=1.2)


def checks(subject: Subject, folder: Path, files: int) -> None:
    """All of them fall due together."""
    for number in range(files):
        subject.watch("A file", when={"file": folder / f"file{number}", "every": "1s"})
    subject.suspend()
    time.sleep(1)
    subject.resume()
    started = time.perf_counter()
    subject.tick()
    report.row(f"checking {files:,} unchanged files", f"{(time.perf_counter() - started) * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--watches", type=int, default=1000)
    watches = parser.parse_args().watches
    with ExitStack() as stack:
        # A temporary folder may be in memory.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=".", prefix=".bench-"))).absolute()
        (folder / "instant.py").write_text(_MODULE)
        (folder / "cogg.yaml").write_text(_CONFIG)
        runtime = stack.enter_context(cogg.open(folder / "cogg.yaml"))
        pair = [runtime.subject("bare"), runtime.subject("watching")]
        arm(pair[1], folder, watches)
        report.row("armed watches", f"{len(pair[1].watches()):,}")
        compare("a message", pair, Subject.message, target=True)
        compare("a submitted message and `tick`", pair, lambda it, text: (it.submit(text), it.tick()), target=True)
        compare("a tick that writes a note", pair, lambda it, text: it.message(f"Note: {text}"), target=True)
        compare("storing an event that no watch takes", pair, Subject.event, target=False)
        hosts = count(0, 5)
        taken = timed(lambda _: pair[1].event(f"backup host{next(hosts)} ok"), sentences(0), watches // 5)
        report.row("a report that a silence watch takes", f"{taken * 1000:.2f} ms")
        checks(runtime.subject("files"), folder, watches)


if __name__ == "__main__":
    main()
