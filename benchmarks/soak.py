"""A long run of `cogg up` under Prefect and a light, steady load. Its memory, threads and open files must stay flat.

Caches and pools fill in the first third, so the last third is compared with the second.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil
import yaml

from benchmarks.report import row, target
from benchmarks.text import sentences
from benchmarks.up import free_port
from tests import mcp_server

SUBJECTS = ("ada", "bea", "cyd")
SAMPLES = 90
MOST_GROWTH = 5  # percent of memory
MOST_MORE = 2  # threads, or open files

MIND = """
import pathlib

def respond(present):
    occasion = present.occasion
    with pathlib.Path(__file__).with_name("occasions").open("a") as occasions:
        print(occasion.kind, file=occasions)
    if occasion.kind == "memory_pressure":
        return {"kind": "memory_update", "notes": [{"key": "s", "type": "summary", "text": "Small talk."}]}
    if occasion.kind == "external_message" and occasion.text.startswith("Call"):
        return {"kind": "tool_action", "action": {"tool": "log.echo", "args": {"text": occasion.text}}}
    return {"kind": "speech", "text": occasion.text or occasion.reason}
"""


class Sample(NamedTuple):
    memory: float  # MB resident
    threads: int
    files: int  # sockets and pipes too


class Load:
    """Each kind of request, with the seconds between two of them."""

    def __init__(self, http: httpx.Client, folder: Path) -> None:
        self._http, self._folder, self._texts = http, folder, sentences(1)
        self.kinds: dict[Callable[[str], object], float] = {
            self.messages: 2,
            self.tool_calls: 7,
            self.wakes: 5,
            self.watched_events: 9,
            self.watched_files: 11,
            self.streams: 3,
            self.reads: 4,
            self.scrapes: 5,
        }

    def messages(self, at: str) -> None:
        self._say(at, next(self._texts))

    def tool_calls(self, at: str) -> None:
        self._say(at, f"Call the tool at {time.time()}")

    def wakes(self, at: str) -> None:
        self._http.post(f"{at}/wakes", json={"reason": "Stretch.", "after": "8s"})

    def watched_events(self, at: str) -> None:
        self._http.post(f"{at}/watches", json={"reason": "The backup is done.", "when": {"event": "backup ok"}})
        self._http.post(f"{at}/events", json={"text": "backup ok"})

    def watched_files(self, at: str) -> None:
        (self._folder / "watched").write_text(str(time.time()))

    def streams(self, at: str) -> None:
        """It hangs up without warning."""
        with suppress(httpx.ReadTimeout), self._http.stream("GET", f"{at}/events", timeout=2) as stream:
            list(islice(stream.iter_lines(), 12))

    def reads(self, at: str) -> None:
        for path in ("state", "timeline", "notes"):
            self._http.get(f"{at}/{path}")

    def scrapes(self, at: str) -> None:
        self._http.get("/metrics")
        assert self._http.get("/health").json()["prefect"] == "up", "Prefect is down"

    def _say(self, at: str, text: str) -> None:
        answer = self._http.post(f"{at}/messages", json={"text": text}).json()
        assert answer.get("speech") == text, answer


@contextmanager
def up(folder: Path) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    port, unbounded = free_port(), {f"max_internal_ticks_per_{period}": 10**6 for period in ("hour", "day")}
    watch = {"when": {"file": "watched", "every": "1s"}, "reason": "The file has changed."}
    subject = {"timezone": "UTC", "tools": {"log.echo": "allow"}}
    config = {
        "runtime": {"data_dir": "data", "semantic": False, "api": {"port": port}, "prefect": {"port": free_port()}},
        "limits": {"min_internal_wake_interval_ms": 1000, **unbounded},
        "substrates": {"mind": {"kind": "python", "call": "mind:respond"}},
        "tools": {"log": mcp_server.entry(folder / "tool")},
        "subjects": dict.fromkeys(SUBJECTS, subject) | {SUBJECTS[0]: subject | {"watches": {"file": watch}}},
    }
    (folder / "cogg.yaml").write_text(yaml.safe_dump(config))
    (folder / "mind.py").write_text(MIND)
    command = [Path(sys.executable).with_name("cogg"), "up", "--json"]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            said = "".join(islice(iter(process.stdout.readline, "}\n"), 100))
            if not said or json.loads(said + "}")["status"] != "up":
                raise SystemExit(f"cogg up did not start: {said}{(folder / 'log').read_text()}")
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}",
                headers={"Authorization": f"Bearer {(folder / 'data/token').read_text().strip()}"},
                timeout=120,
                event_hooks={"response": [httpx.Response.raise_for_status]},
            ) as http:
                yield http, psutil.Process(process.pid)
        finally:
            process.terminate()


def sample(parent: psutil.Process) -> Iterator[tuple[str, Sample]]:
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.Error):
            scripts = [Path(word).stem for word in process.cmdline() if word.endswith(".py")]
            name = "cogg up" if process == parent else scripts[0] if scripts else process.name()
            name = {"serve": "Prefect's server", "mcp_server": "The MCP server"}.get(name, name)
            usage = Sample(process.memory_info().rss / 1e6, process.num_threads(), process.num_fds())
            yield f"{name} ({process.pid})", usage


def soak(folder: Path, seconds: float) -> tuple[dict[str, list[Sample]], Counter[str], list[str]]:
    samples: dict[str, list[Sample]] = defaultdict(list)
    done, failures, over = Counter[str](), [], threading.Event()

    def repeat(request: Callable[[str], object], pause: float) -> None:
        for number in count():
            try:
                request(f"/v1/subjects/{SUBJECTS[number % len(SUBJECTS)]}")
                done[request.__name__] += 1
            except (httpx.HTTPError, AssertionError) as error:
                failures.append(f"{request.__name__}: {error}")
            if over.wait(pause):
                return

    with up(folder) as (http, process):
        load = Load(http, folder)
        load.tool_calls(f"/v1/subjects/{SUBJECTS[0]}")  # so that every process is there from the first sample
        clients = [threading.Thread(target=repeat, args=kind) for kind in load.kinds.items()]
        try:
            for client in clients:
                client.start()
            for _ in range(SAMPLES):
                time.sleep(seconds / SAMPLES)
                for name, usage in sample(process):
                    samples[name].append(usage)
        finally:
            over.set()
            for client in clients:
                client.join()
    return samples, done, failures


def judge(name: str, samples: list[Sample], minutes: float) -> bool:
    """Medians, since a request in flight holds threads and sockets for a moment."""

    def medians(parts: int) -> list[Sample]:
        size = SAMPLES // parts
        chunks = (samples[start : start + size] for start in range(0, SAMPLES, size))
        return [Sample(*map(statistics.median, zip(*chunk, strict=True))) for chunk in chunks]

    print(f"\n{name}")
    if len(samples) < SAMPLES:
        row("It was not there throughout", f"{len(samples)} of {SAMPLES} samples")
        return False
    row("  Up to minute", "".join(f"{minutes * (part + 1) / 6:>7.3g}" for part in range(6)))
    for title, values in zip(("Memory, MB", "Threads", "Open files"), zip(*medians(6), strict=True), strict=True):
        row(f"  {title}", "".join(f"{value:>7.0f}" for value in values))
    _, second, last = medians(3)
    growth = (last.memory / second.memory - 1) * 100
    target("  Memory grew by", growth, most=MOST_GROWTH, unit="%")
    target("  Threads grew by", last.threads - second.threads, most=MOST_MORE, unit="")
    target("  Open files grew by", last.files - second.files, most=MOST_MORE, unit="")
    return growth <= MOST_GROWTH and max(last.threads - second.threads, last.files - second.files) <= MOST_MORE


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as scratch:
        samples, done, failures = soak(folder := Path(scratch), minutes * 60)
        ticks, log = Counter((folder / "occasions").read_text().split()), (folder / "log").read_text()
    for kind, times in done.items():
        row(kind.replace("_", " ").capitalize(), f"{times:,}")
    for kind, times in ticks.most_common():
        row(f"Ticks on {kind}", f"{times:,}")
    failures += [line for line in log.splitlines() if "directly" in line or "Traceback" in line]
    target("Failed requests, tracebacks and losses of Prefect", len(failures), most=0, unit="")
    for failure in list(dict.fromkeys(failures))[:10]:
        print(f"  {failure}")
    flat = [judge(name, its, minutes) for name, its in samples.items()]
    return not all(flat) or bool(failures)


if __name__ == "__main__":
    sys.exit(main())
