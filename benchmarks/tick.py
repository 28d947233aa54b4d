"""The direct tick against its peers and against its own history, with a substrate that takes no time."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import freezegun
import psutil

import cogg
from benchmarks import peers, report
from benchmarks.text import sentences

_AT_THE_END = "LangGraph, saving only at the end"
_CONFIG = """\
runtime: {{data_dir: data, orchestrator: direct}}
substrates: {{instant: {{kind: python, call: "instant:{function}"}}}}
subjects: {{physalia: {{timezone: UTC}}}}
"""
_MODULE = """\
replies = iter(lambda: "Understood.", None)

def respond(present):
    return {"kind": "speech", "text": next(replies)}

def restless(present):
    return {"kind": "null", "wakes": [{"kind": "immediate"}]}
"""


def project(folder: Path, function: str = "respond") -> Path:
    """Every project here shares one module, so that one stream of replies serves them all."""
    folder.mkdir()
    (folder / "cogg.yaml").write_text(_CONFIG.format(function=function))
    return folder / "cogg.yaml"


def timed(step: Callable[[str], object], messages: Iterator[str], count: int) -> float:
    """Mean seconds a step, so that checkpoints and index merges count."""
    batch = list(islice(messages, count))
    started = time.perf_counter()
    for message in batch:
        step(message)
    return (time.perf_counter() - started) / count


def against_peers(folder: Path, messages: Iterator[str], replies: Iterator[str]) -> None:
    with ExitStack() as stack:
        steps = {
            "cogg": stack.enter_context(cogg.open(project(folder / "peers"))).subject().message,
            "LangGraph, saving each node": stack.enter_context(peers.langgraph(folder, replies, "sync")),
            "LangGraph, saving each node in the background": stack.enter_context(
                peers.langgraph(folder, replies, "async")
            ),
            _AT_THE_END: stack.enter_context(peers.langgraph(folder, replies, "exit")),
            "DBOS": stack.enter_context(peers.dbos(folder, replies)),
        }
        rounds = [{name: timed(step, messages, 50) for name, step in steps.items()} for _ in range(11)][1:]
    seconds = {name: median(each[name] for each in rounds) for name in steps}
    for name, taken in seconds.items():
        report.row(f"{name}: steps a second", f"{1 / taken:,.0f}")
    for name in list(steps)[1:]:
        ratio = seconds[name] / seconds["cogg"]
        if name == _AT_THE_END:  # a crash loses its whole step, the message included
            report.row(f"cogg against {name}", f"{ratio:.2f}×")
        else:
            report.target(f"cogg against {name}", ratio, least=2)


def against_history(folder: Path, messages: Iterator[str], ticks: int) -> Path:
    config, process = project(folder / "old"), psutil.Process()
    with cogg.open(config) as runtime:
        old = runtime.subject()
        timed(old.message, messages, ticks // 10)
        early = process.memory_info().rss
        for _ in range(9):
            timed(old.message, messages, ticks // 10)
        grown = (process.memory_info().rss - early) / 2**20
        pairs = []
        for number in range(7):
            with cogg.open(project(folder / f"young{number}")) as other:
                timed(other.subject().message, messages, 60)
                pairs.append((timed(other.subject().message, messages, 80), timed(old.message, messages, 80)))
        report.row(
            f"tick 100, tick {ticks:,}", ", ".join(f"{median(side) * 1000:.2f} ms" for side in zip(*pairs, strict=True))
        )
        report.target(f"tick {ticks:,} against tick 100", median(late / first for first, late in pairs), most=1.5)
        report.row(f"memory gained from tick {ticks // 10:,} to {ticks:,}", f"{grown:.1f} MiB")
        started = time.perf_counter()
        verified = old.verify()
        assert verified.ok, verified.problems
        report.target(
            "verify, commits a second", verified.commits / (time.perf_counter() - started), least=3000, unit=""
        )
    size = sum(file.stat().st_size for file in (config.parent / "data").rglob("*") if file.is_file())
    report.target("store for each tick", size / verified.commits / 1000, most=4, unit=" KB")
    return config


def commands(config: Path) -> None:
    def run(*command: str) -> float:
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, cwd=config.parent)
        return time.perf_counter() - started

    program, rounds = str(Path(sys.executable).with_name("cogg")), []
    (config.parent / "instant.py").write_text(_MODULE)
    for _ in range(11):
        run(program, "message", "--no-wait", "Is anything planned for the weekend?")
        rounds.append((run(sys.executable, "-c", "import sqlmodel"), run(program, "status"), run(program, "tick")))
    floor, status, tick = map(median, zip(*rounds, strict=True))
    report.row("import sqlmodel, cogg status, cogg tick", f"{floor:.2f} s, {status:.2f} s, {tick:.2f} s")
    report.target("cogg status against import sqlmodel", status / floor, most=1.5)
    report.target("cogg tick, with a commit, against import sqlmodel", tick / floor, most=1.5)


def frozen_days(folder: Path) -> None:
    started = time.perf_counter()
    with freezegun.freeze_time("2027-01-04") as clock, cogg.open(project(folder / "frozen", "restless")) as runtime:
        subject = runtime.subject()
        subject.wake()
        for _ in range(48 * 120):
            clock.tick(timedelta(seconds=30))
            result = subject.tick()
    name = f"48 frozen hours in 30 s steps, {result.tick} commits"
    report.target(name, time.perf_counter() - started, most=10, unit=" s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    messages = sentences(options.seed)
    replies = cycle(list(islice(sentences(-options.seed - 1000), 20_000)))
    with tempfile.TemporaryDirectory(dir=".", prefix=".bench-") as name:  # a temporary folder may be in memory
        folder = Path(name).absolute()
        (folder / "instant.py").write_text(_MODULE)
        sys.path.insert(0, str(folder))
        __import__("instant").replies = replies
        against_peers(folder, messages, replies)
        commands(against_history(folder, messages, options.ticks))
        frozen_days(folder)


if __name__ == "__main__":
    main()
