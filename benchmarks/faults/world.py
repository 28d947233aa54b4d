"""One project under test: its cogg.yaml, its clock, its log and the requests that are still to be made."""

import ctypes
import json
import os
import random
from collections import Counter
from multiprocessing.sharedctypes import RawValue
from pathlib import Path
from typing import Any

import yaml

from benchmarks.faults import clients, witnesses
from benchmarks.faults.clients import Request
from tests.postgres import Cluster

TIGHT = {
    "max_internal_ticks_per_hour": 3,
    "max_internal_ticks_per_day": 9,
    "max_tokens_per_hour": 350,
    "max_tokens_per_day": 1000,
    "max_cost_per_day": 0.25,
}
ROOMY = {name: limit * 100 for name, limit in TIGHT.items()}
SHARED_COST = 1.6


class World:
    def __init__(self, folder: Path, seed: str, cluster: Cluster | None, *, longest_wake: int = 600) -> None:
        folder.mkdir()
        self.folder, self.cluster, self.dice = folder, cluster, random.Random(seed)
        self.url = cluster.create() if cluster else None
        self.config, self.log = folder / "cogg.yaml", folder / "witnesses.jsonl"
        self.offset = RawValue(ctypes.c_int64, 0)  # ms by which the clock of every forked process is wrong
        self.events: list[dict[str, Any]] = []
        self.tally: Counter[str] = Counter()
        self.findings: list[tuple[str, str]] = []
        self._requests = clients.requests(random.Random(seed), longest_wake)
        self._unanswered: dict[str, Request] = {}
        self._secrets: list[Request] = []
        self._forgotten: set[str] = set()
        self._read = 0
        self.log.touch()
        os.environ[witnesses.LOG] = str(self.log)
        self.configure()

    def configure(self, *, notify: bool = True, **runtime: object) -> None:
        here = witnesses.__name__
        tool = {"kind": "python", "call": f"{here}:append", "timeout": "20s"}
        subject = {
            "timezone": "UTC",
            "tools": {"findable": "allow", "blind": "allow", "guarded": "ask"},
            "schedules": {"hourly": {"cron": "0 * * * *", "reason": "hourly chime"}},
            "notify": ["json://127.0.0.1/replaced"] * notify,
        }
        stored = {"database": self.url} if self.url else {}
        mind = {"max_output_tokens": witnesses.MOST_TOKENS, "price": {"output": witnesses.COST_PER_TOKEN * 1e6}}
        config = {
            "runtime": {"data_dir": "data", "orchestrator": "direct", "max_cost_per_day": SHARED_COST}
            | stored
            | runtime,
            "limits": {"min_internal_wake_interval_ms": 0},
            "substrates": {"mind": {"kind": "python", "call": f"{here}:respond", **mind}},
            "tools": {"findable": tool | {"lookup": f"{here}:find"}, "blind": tool, "guarded": tool},
            "subjects": {"roomy": subject | {"limits": ROOMY}, "tight": subject | {"limits": TIGHT}},
        }
        self.config.write_text(yaml.safe_dump(config))

    def jump(self, seconds: float) -> None:
        self.offset.value += round(seconds * 1000)

    def plan(self, length: int) -> list[Request]:
        """The next requests. As a careful client does, it sends again most of those that had no answer."""
        self.catch_up()
        self._secrets = [it for it in self._secrets if it.text.split()[1] not in self._forgotten]
        again = [it for it in self._unanswered.values() if self.dice.random() < 0.8][: length // 2]
        self._unanswered.clear()
        fresh = [self._aimed(next(self._requests)) for _ in range(length - len(again))]
        return self.dice.sample([*again, *fresh], length)

    def catch_up(self) -> None:
        with self.log.open("rb") as log:
            log.seek(self._read)
            lines = log.read().split(b"\n")[:-1]
        self._read += sum(len(line) + 1 for line in lines)
        for event in map(json.loads, lines):
            self.events.append(event)
            if event["what"] == "asked" and event["call"] in clients.REPEATABLE:
                self._unanswered[event["name"]] = Request(*(event[field] for field in Request._fields))
            elif event["what"] == "told":
                request = self._unanswered.pop(event["name"], None)
                self._secrets += [request] if request and request.text.startswith("secret") else []
                self._forgotten |= {event["text"]} if event["call"] == "forget" else set()

    def _aimed(self, request: Request) -> Request:
        """Only a secret that was acknowledged is forgotten, so that no retry brings it back."""
        if request.call != "forget":
            return request
        if not self._secrets:
            return request._replace(call="tick")
        secret = self.dice.choice(self._secrets)
        return request._replace(subject=secret.subject, text=secret.text.split()[1])
