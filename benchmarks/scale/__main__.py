"""Time every Python call, command and route at each length of history, and say how each grows."""

import argparse
import io
import logging
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from string import Template

from cyclopts import App

import cogg
from benchmarks import report
from benchmarks.page import served
from benchmarks.scale import table
from benchmarks.scale.scene import Scene
from benchmarks.scale.table import entries
from cogg.cli import main as cli
from cogg.http import app

Ready = Callable[[], object]  # a call that has all that it needs
_SUBJECT = "/v1/subjects/physalia"
_SPARED = 10_000  # above this, a whole-history job runs only as a command
_FELT = 1  # milliseconds: growth by less is not counted


def call(scene: Scene, entry: str) -> Ready:
    method, _, arguments = entry.partition("(")
    subject = scene.open.enter_context(cogg.open(scene["unborn"])).subject() if method == "restore" else scene.subject
    return eval(f"partial(method, {arguments}", {"partial": partial, "method": getattr(subject, method)}, scene)


def _arguments(scene: Scene, entry: str) -> list[str]:
    arguments = shlex.split(Template(entry).substitute(scene))
    placed = "--config" in arguments or arguments[0] == "init"
    return arguments if placed else [*arguments, "--config", str(scene.config)]


def command(scene: Scene, entry: str) -> Ready:
    def run(arguments: list[str]) -> None:
        with redirect_stdout(printed := io.StringIO()), redirect_stderr(printed):
            code = cli.run(arguments)
        assert code == 0, printed.getvalue()

    return partial(run, _arguments(scene, entry))


def process(scene: Scene, entry: str) -> Ready:
    if entry == "up":  # until it listens, and has stopped again
        return partial(_up, scene)
    program = [Path(sys.executable).with_name("cogg"), *_arguments(scene, entry)]
    return partial(subprocess.run, program, input=b"Hello.\n", check=True, capture_output=True)


def _up(scene: Scene) -> None:
    with served(scene.folder):
        pass


def route(scene: Scene, entry: str) -> Ready:
    method, path, *body = Template(entry.replace("~", _SUBJECT)).substitute(scene).split(" ", 2)

    def request() -> None:
        with scene.http.stream(method, path, content="".join(body)) as got:
            assert got.is_success, got.read()
            next(got.iter_lines()) if got.headers.get("Content-Type", "").startswith("text/event") else got.read()

    return request


_PREFIXES = {command: "cogg ", process: "process: cogg "}


def _commands(group: App, name: str) -> Iterator[str]:
    if group.default_command:
        yield name
    for word in group:
        if not word.startswith("-"):
            yield from _commands(group[word], f"{name} {word}")


def missing(scene: Scene) -> list[str]:
    """What the product has, and the table has not."""
    methods = {entry.partition("(")[0] for entry in entries(table.CALLS, table.WHOLE_CALLS)}
    found = [name for name in dir(cogg.Subject) if not name.startswith("_") and name not in methods]
    commands = [f"cogg {entry} " for entry in entries(table.COMMANDS, table.WHOLE_COMMANDS, table.PROCESSES)]
    found += [name for name in _commands(cli.build(), "cogg") if not any(it.startswith(f"{name} ") for it in commands)]
    routes = [entry.replace("~", _SUBJECT) for entry in entries(table.ROUTES, table.WHOLE_ROUTES)]
    for path, operations in app.build(scene.daemon).openapi()["paths"].items():
        for name in (f"{method.upper()} {path}" for method in operations):
            pattern = re.sub(r"\{\w+\}", "[^/ ]+", name) + "($|[? ])"
            found += [] if any(re.match(pattern, entry) for entry in routes) else [name]
    return [name for name in found if name not in table.UNTIMED]


def timed(scene: Scene, ready: Ready, clock: Callable[[], float]) -> float:
    started = clock()
    ready()
    taken = clock() - started
    scene.tidy()
    return 1000 * taken


def main(ticks: list[int], repeats: int, only: str, cpu: bool) -> None:
    """Growth is from the last length but one, since a bounded search has not reached its bound in a short history."""
    flat: dict[str, list[float]] = {}
    logging.getLogger("cogg").setLevel(logging.ERROR)

    def measure(prepare: Callable[[Scene, str], Ready], listed: str, *, whole: bool = False) -> None:
        sizes = [it for it in scenes if not whole or prepare is command or it.ticks <= _SPARED]
        clock = time.process_time if cpu and prepare is not process else time.perf_counter
        runs = 1 if whole else 3 if prepare is process else repeats
        for entry in entries(listed):
            name = _PREFIXES.get(prepare, "") + re.sub(r"(?<!,) {.*", "", entry)
            if sizes and re.search(only, name):
                rounds = [[timed(it, prepare(it, entry), clock) for it in sizes] for _ in range(runs)]
                times = [median(each) for each in zip(*rounds, strict=True)]
                growth = f"{times[-1] / sizes[-1].ticks:.3f} ms a tick" if whole else f"{times[-1] / times[-2]:.2f}×"
                report.row(name, "".join(f"{it:>10,.1f}" for it in times).ljust(10 * len(scenes)) + f"  {growth}")
                if not whole:
                    flat[name] = times[-2:]

    with tempfile.TemporaryDirectory(dir=".", prefix=".bench-") as folder, ExitStack() as stack:
        scenes = [Scene(size, Path(folder).absolute() / str(size)) for size in ticks]
        for scene in scenes:
            stack.enter_context(scene.open)
        report.row("milliseconds, at this many ticks", "".join(f"{size:>10,}" for size in ticks))
        measure(call, table.CALLS)
        measure(command, table.COMMANDS)
        measure(process, table.PROCESSES)
        measure(command, table.WHOLE_COMMANDS, whole=True)
        measure(call, table.WHOLE_CALLS, whole=True)
        for scene in scenes:
            scene.serve()
        measure(route, table.ROUTES)
        measure(route, table.WHOLE_ROUTES, whole=True)
        untimed = missing(scenes[0])
    for name, reason in table.UNTIMED.items():
        report.row(name, f"not timed: {reason}")
    grown = sorted(((long / short, name) for name, (short, long) in flat.items() if long - short > _FELT), reverse=True)
    print(f"\nOf {len(flat)}, these grew most, and by over {_FELT} ms, from {ticks[-2]:,} ticks to {ticks[-1]:,}:")
    for growth, name in grown[:8]:
        report.target(name, growth, most=2)
    sys.exit(f"Neither timed nor listed as untimed: {', '.join(untimed)}" if untimed else 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--ticks", type=int, nargs="+", default=[100, 10_000, 100_000], help="two or more lengths")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--only", default="", metavar="PATTERN", help="time only the names that it matches")
    parser.add_argument("--cpu", action="store_true", help="count processor time, which a busy machine disturbs less")
    if len((options := parser.parse_args()).ticks) < 2:
        parser.error("--ticks needs two lengths to compare")
    main(**vars(options))
