"""A scratch project on which one limit is tried."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path

import httpx
import yaml

import cogg
from benchmarks.up import free_port
from cogg.kernel import clock

_LOOSE = {
    "min_internal_wake_interval_ms": 0,
    "max_internal_ticks_per_hour": 10**6,
    "max_internal_ticks_per_day": 10**6,
    "max_tokens_per_hour": 10**6,
    "max_tokens_per_day": 10**6,
}
_answer: list[object] = [{"kind": "null"}]


class Refused(Exception):
    """By any of the ways in which cogg says no."""


def respond(present: cogg.Present) -> object:
    return _answer[0](present) if callable(_answer[0]) else _answer[0]


def echo(value: object = None, size: int = 0) -> str:
    return "x" * size


class Bench(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self._port, self._done, self._skipped = free_port(), 0, 0
        self._opened: list[cogg.Subject] = []
        self.configure()

    def configure(self, subject: dict[str, object] | None = None, **sections: object) -> None:
        config = {
            "runtime": {"data_dir": "data", "orchestrator": "direct", "semantic": False, "api": {"port": self._port}},
            "limits": _LOOSE,
            "substrates": {"mind": {"kind": "python", "call": f"{__name__}:respond"}},
            "tools": {name: {"kind": "python", "call": f"{__name__}:echo"} for name in ("echo", "guarded")},
            "subjects": {"s": {"timezone": "UTC", "tools": {"echo": "allow", "guarded": "ask"}} | (subject or {})},
        }
        (self.folder / "cogg.yaml").write_text(yaml.safe_dump(config | sections))

    def only(self, *names: str) -> None:
        """Leave these limits of cogg.yaml at their defaults, and lift the others."""
        self.configure(limits={name: value for name, value in _LOOSE.items() if name not in names})

    def open(self) -> cogg.Subject:
        runtime = self.enter_context(cogg.open(self.folder))
        self._opened.append(runtime.subject(runtime.subjects[0]))
        return self._opened[-1]

    @cached_property
    def subject(self) -> cogg.Subject:
        return self.open()

    def file(self, content: bytes) -> Path:
        (path := self.folder / "file").write_bytes(content)
        return path

    def answers(self, answer: object) -> None:
        _answer[0] = answer

    def proposes(self, kind: str = "null", **fields: object) -> cogg.TickResult:
        """Have the model propose this, and then be quiet about any tool's result."""
        self.answers(lambda present: {"kind": "null"} if present.occasion.result else {"kind": kind, **fields})
        return settled(self.subject.message("Hello."))

    def fill(self, count: int, add: Callable[[int], object]) -> None:
        """Go on from where the last call stopped."""
        while self._done < count:
            add(self._done)
            self._done += 1

    def self_started(self, pause: int, usage: cogg.Usage | None = None) -> None:
        """One tick on an event, so many ms after the last."""
        self._skipped += pause
        self.answers(cogg.Answer({"kind": "null"}, usage or cogg.Usage()))
        with clock.skipped(self._skipped):
            occasion = self.subject.event("Ping.")
            while (result := settled(self.subject.tick())).occasion != occasion or result.status != "committed":
                if result.status != "committed":
                    raise Refused(result.waiting_for)

    @cached_property
    def http(self) -> httpx.Client:
        """A `cogg up`, which inherits the cap on memory."""
        command = [Path(sys.executable).with_name("cogg"), "up", "--config", self.folder]
        up = self.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        self.callback(up.terminate)
        limits = httpx.Limits(max_connections=None)
        http = self.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{self._port}", timeout=600, limits=limits))
        for _ in range(1200):
            with suppress(httpx.TransportError):
                http.get("/health")
                break
            time.sleep(0.1)
        http.headers["Authorization"] = f"Bearer {(self.folder / 'data/token').read_text().strip()}"
        http.headers["Content-Type"] = "application/json"
        self.callback(lambda: http.get("/health").raise_for_status())
        return http

    def check(self) -> None:
        """Whatever was refused, the subject is sound."""
        for subject in self._opened[-1:]:
            assert subject.verify().ok, subject.verify().problems


def peak_memory() -> float:
    """MB, of this process or of a child that has ended."""
    kilobytes = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return kilobytes / (1e6 if sys.platform == "darwin" else 1e3)


def settled(result: cogg.TickResult) -> cogg.TickResult:
    if result.error and not result.action:
        assert result.error.failure_class is not cogg.FailureClass.INTERNAL_ERROR, result.error.message
        raise Refused(result.error.message)
    return result


def answered(response: httpx.Response) -> httpx.Response:
    if response.is_error:
        response.read()
        assert response.status_code < 500 or response.status_code == 503, response.text
        raise Refused(response.json()["error"]["message"])
    return response


def kept(amount: int, of: int) -> None:
    """For a limit past which the rest is cut, where others refuse."""
    if amount < of:
        raise Refused(f"Cut to {amount:,}.")
