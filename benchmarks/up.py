"""Under `cogg up`: how late a wake starts, what Prefect adds to a reply, and what sleeping subjects cost."""

import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import yaml

import cogg
from benchmarks.report import row, target
from benchmarks.text import sentences

SUBJECTS = 50
WAKES = 30
WAKE_GAP = 0.5
MESSAGES = 24
MESSAGE_GAP = 0.5
ASLEEP = 40

MIND = """
import pathlib, time

def respond(present):
    with pathlib.Path(__file__).with_name("calls").open("a") as calls:
        print(time.time(), present.occasion.key, file=calls)
    return {"kind": "speech", "text": present.occasion.text or "Awake."}
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def up(
    folder: Path, orchestrator: str, subjects: int, mind: dict[str, object] | None = None
) -> Iterator[tuple[cogg.Runtime, psutil.Process]]:
    folder.mkdir(parents=True)
    ports = {"api": {"port": free_port()}, "prefect": {"port": free_port()}}
    config = {
        "runtime": {"data_dir": "data", "orchestrator": orchestrator, **ports},
        "limits": {"min_internal_wake_interval_ms": 1000},
        "substrates": {"mind": mind or {"kind": "python", "call": "mind:respond"}},
        "subjects": {f"s{number}": {"timezone": "UTC"} for number in range(subjects)},
    }
    (folder / "cogg.yaml").write_text(yaml.safe_dump(config))
    (folder / "mind.py").write_text(MIND)
    (folder / "calls").touch()
    command = [Path(sys.executable).with_name("cogg"), "up", "--json"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            if json.loads("".join(iter(process.stdout.readline, "}\n")) + "}")["status"] != "up":
                raise SystemExit("cogg up did not start.")
            with cogg.open(folder) as runtime:
                yield runtime, psutil.Process(process.pid)
        finally:
            process.terminate()
    if "directly" in (said := (folder / "log").read_text()):
        raise SystemExit(f"Some ticks did not run under Prefect, so the figures do not count:\n{said}")


def calls(folder: Path) -> list[tuple[float, str]]:
    return [(float(at), key) for at, key in map(str.split, (folder / "calls").read_text().splitlines())]


def cpu_seconds(process: psutil.Process) -> float:
    return sum(sum(it.cpu_times()[:2]) for it in (process, *process.children(recursive=True)))


def replies(*sides: cogg.Subject, gap: float) -> list[list[float]]:
    """The seconds that each message took, with the sides taking turns."""
    taken: list[list[float]] = [[] for _ in sides]
    texts = sentences(1)
    for _ in range(MESSAGES + 2):
        text = next(texts)
        for subject, times in zip(sides, taken, strict=True):
            began = time.perf_counter()
            assert subject.message(text).speech == text
            times.append(time.perf_counter() - began)
        time.sleep(gap)
    return [times[2:] for times in taken]


def lateness(runtime: cogg.Runtime, folder: Path, gap: float) -> list[float]:
    """Seconds from each wake's time to the call of its substrate."""
    due, first = {}, datetime.now(UTC) + timedelta(seconds=6)
    for number in range(WAKES):
        wake = runtime.subject(f"s{number}").add_wake(
            "Wake.", at=first + timedelta(seconds=number * gap), key=f"w{gap}-{number}"
        )
        due[wake.key] = wake.due_at.timestamp()
    time.sleep(max(due.values()) + 6 - time.time())
    fired = [(key, at) for at, key in calls(folder) if key in due]
    assert sorted(key for key, _ in fired) == sorted(due), "a wake was lost or doubled"
    return [at - due[key] for key, at in fired]


def p95(values: list[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "prefect"
        with up(folder, "auto", SUBJECTS) as (runtime, process):
            with up(Path(scratch) / "direct", "direct", 1) as (plain, _):
                sides = plain.subject(), runtime.subject(f"s{SUBJECTS - 1}")
                direct, recorded = map(statistics.median, replies(*sides, gap=MESSAGE_GAP))
                rushed_direct, rushed = map(statistics.median, replies(*sides, gap=0))
            late = lateness(runtime, folder, WAKE_GAP)
            crowd = lateness(runtime, folder, 0)

            for name in runtime.subjects:
                runtime.subject(name).add_wake("Wake.", after="6h")
            time.sleep(12)  # for the mirror to catch up
            called, used = len(calls(folder)), cpu_seconds(process)
            time.sleep(ASLEEP)
            share, called = (cpu_seconds(process) - used) / ASLEEP * 100, len(calls(folder)) - called

    row("A reply from cogg up, direct: median", f"{direct * 1000:.0f} ms")
    row("A reply from cogg up, under Prefect: median", f"{recorded * 1000:.0f} ms")
    target("Prefect adds to a reply, median", (recorded - direct) * 1000, most=250, unit=" ms")
    target("With no pause between messages", (rushed - rushed_direct) * 1000, most=250, unit=" ms")
    target("A wake starts late by, median", statistics.median(late), most=1, unit=" s")
    target("A wake starts late by, p95", p95(late), most=2, unit=" s")
    target(f"With {WAKES} wakes due at one instant, p95", p95(crowd), most=2, unit=" s")
    target("The earliest wake starts late by", min(late + crowd), least=0, unit=" s")
    target(f"{SUBJECTS} sleeping subjects, all processes, of one core", share, most=5, unit="%")
    target("Their model calls", called, most=0, unit="")


if __name__ == "__main__":
    main()
