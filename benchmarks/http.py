"""The HTTP API on the direct path: what it adds to a message, many clients at once, and reads during inference."""

import argparse
import json
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from typing import Any

import cogg
from benchmarks.report import row, target
from benchmarks.text import sentences
from benchmarks.up import p95, up
from cogg.api import presence
from cogg.substrates.llama.files import fetch

MESSAGES = 600
CLIENTS = 64
SUBJECTS = 8
MODEL = "hf://HuggingFaceTB/SmolLM2-135M-Instruct"
INFERENCE = 20  # seconds
READS = ("state", "timeline", "notes", "inbox", "recall?query=garden")


class Client:
    """One connection that is kept open."""

    def __init__(self, runtime: cogg.Runtime) -> None:
        here, token = presence.find(runtime.data_dir), presence.read_secret(runtime.data_dir, presence.TOKEN)
        self._connection = HTTPConnection(here.host, here.port, timeout=120)
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def call(self, path: str, body: object = None, **headers: str) -> tuple[int, Any]:
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        self._connection.request(method, f"/v1/subjects/{path}", content, self._headers | headers)
        answer = self._connection.getresponse()
        return answer.status, json.loads(answer.read())

    def close(self) -> None:
        self._connection.close()


def overhead(folder: Path) -> None:
    """The same messages to two like subjects in turn: one through `cogg up`, and one in this process."""
    with up(folder / "library", "direct", 1):
        pass
    with up(folder / "served", "direct", 1) as (runtime, _), cogg.open(folder / "library") as plain:
        subject, sides = plain.subject(), ([], [])
        with closing(Client(runtime)) as client:
            ways = (
                lambda it: subject.message(it).speech,
                lambda it: client.call("s0/messages", {"text": it})[1]["speech"],
            )
            for text in islice(sentences(1), MESSAGES):
                for way, times in zip(ways, sides, strict=True):
                    time.sleep(0.01)  # for what either side does after its reply
                    began = time.perf_counter()
                    assert way(text) == text
                    times.append((time.perf_counter() - began) * 1000)
    library, served = map(statistics.median, sides)
    row("A message in this process: median", f"{library:.2f} ms")
    row("A message over HTTP: median", f"{served:.2f} ms")
    target("HTTP adds, median", served - library, most=3, unit=" ms")


def crowd(folder: Path, seconds: float) -> None:
    """Every tenth message is sent twice under its key."""
    with up(folder, "direct", SUBJECTS) as (runtime, _):
        until, sent, times, errors = time.monotonic() + seconds, [], [], []

        def talk(number: int) -> None:
            name = f"s{number % SUBJECTS}"
            with closing(Client(runtime)) as client:
                for count in range(10**6):
                    if time.monotonic() > until:
                        return
                    text = f"Client {number} says {count}."
                    sent.append((name, text))
                    for _ in range(1 + (count % 10 == 0)):
                        began = time.perf_counter()
                        status, reply = client.call(f"{name}/messages", {"text": text}, **{"Idempotency-Key": text})
                        times.append((time.perf_counter() - began) * 1000)
                        if (status, reply.get("speech")) != (200, text):
                            errors.append(reply)

        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(talk, range(CLIENTS)))
        subjects = list(map(runtime.subject, runtime.subjects))
        commits = ((it.name, commit) for it in subjects for commit in it.timeline(10**7).commits)
        heard = Counter((name, commit.heard) for name, commit in commits if commit.occasion_kind == "external_message")
        unsound = sum(not subject.verify().ok for subject in subjects)
    row(
        f"{CLIENTS} clients over {SUBJECTS} subjects for {seconds:g} s",
        f"{len(sent):,} messages, {len(sent) / seconds:.0f} a second",
    )
    row("A reply: median, p95, longest", f"{statistics.median(times):.0f}, {p95(times):.0f}, {max(times):.0f} ms")
    target("Errors", len(errors), most=0, unit="")
    target("Messages lost", len(set(sent) - heard.keys()), most=0, unit="")
    target("Messages doubled", heard.total() - len(heard), most=0, unit="")
    target("Chains that do not verify", unsound, most=0, unit="")


def reads(folder: Path) -> None:
    """Of a subject with 2,000 indexed turns, whose model has messages queued throughout."""
    mind = {"kind": "llama", "model": str(fetch(MODEL, Path()).path)}
    with up(folder, "direct", 1, mind) as (runtime, _), closing(Client(runtime)) as client:
        subject, texts = runtime.subject(), sentences(2)
        turns = ({"id": str(n), "at": "2026-01-01T09:00Z", "speaker": "ada", "text": next(texts)} for n in range(2000))
        subject.import_turns(turns)
        for number in range(20):
            subject.add_note(f"note{number}", next(texts))
        subject.message("Hello.")
        subject.embed()
        for path in READS:  # the first recall loads the embedding model, if that is installed
            client.call(f"s0/{path}")
        times: dict[str, list[float]] = {path: [] for path in READS}
        until, busy = time.monotonic() + INFERENCE, []
        while time.monotonic() < until:
            if len(subject.inbox()) < 3:
                subject.submit(f"What do you make of this? {next(texts)}")
            for path, taken in times.items():
                began = time.perf_counter()
                status, answer = client.call(f"s0/{path}")
                taken.append((time.perf_counter() - began) * 1000)
                assert status == 200, answer
                busy += [answer["lifecycle"] == "deliberating"] if path == "state" else []
            time.sleep(0.02)
    row("The model was at work in", f"{statistics.fmean(busy):.0%} of {len(busy)} looks")
    for path, taken in times.items():
        target(f"GET {path.partition('?')[0]} during inference, p95", p95(taken), most=50, unit=" ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("overhead", "crowd", "reads"))
    parser.add_argument("--seconds", type=float, default=60, help="for which the crowd talks")
    options = parser.parse_args()
    parts = {"overhead": overhead, "crowd": lambda folder: crowd(folder, options.seconds), "reads": reads}
    for name, part in parts.items():
        with tempfile.TemporaryDirectory() as scratch:
            if options.only in (None, name):
                part(Path(scratch) / name)


if __name__ == "__main__":
    main()
