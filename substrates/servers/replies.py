"""Gathering a model's reply, whether it comes as server-sent events, as lines of JSON or as one JSON document."""

import enum
import json
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import JsonValue

from cogg.kernel import clock
from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.substrate import SubstrateError, Usage
from cogg.substrates.servers.connections import Reader, Rejection

# How long to wait for a server that keeps its connection open: for the usage after the answer, and after its last word.
USAGE_SECONDS = 2.0
CLOSING_SECONDS = 0.1


class Finish(enum.StrEnum):
    STOP = "stop"
    LENGTH = "length"


@dataclass(slots=True)
class Reply:
    content: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    refused: bool = False
    called_tools: bool = False
    finish: Finish | None = None  # None while the answer is not whole
    ended: bool = False  # the server has nothing to add
    usage: Usage | None = None
    error: Rejection | None = None  # reported under a 200

    def write(self, content: JsonValue, reasoning: JsonValue) -> None:
        for parts, part in ((self.content, content), (self.reasoning, reasoning)):
            if part and isinstance(part, str):
                parts.append(part)


def dig(value: JsonValue, *path: str | int) -> JsonValue:
    """The value at a path, or None. Servers leave out, null and retype nearly every field."""
    for step in path:
        if isinstance(step, str) and isinstance(value, dict):
            value = value.get(step)
        elif isinstance(step, int) and isinstance(value, list) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def count(value: JsonValue, *path: str | int) -> int:
    """The count at a path, or 0 where there is none that can be believed."""
    found = dig(value, *path)
    return int(found) if isinstance(found, int | float) and not isinstance(found, bool) and 0 < found < 2**31 else 0


def parse(data: bytes | bytearray) -> JsonValue:
    try:
        value: JsonValue = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return value


def not_a_model_server() -> SubstrateError:
    return SubstrateError(
        FailureClass.DEPENDENCY_FAILED,
        "BAD_REPLY",
        "The server's reply is not in the form of its API.",
        action="Check `kind` and `base_url`, and whether a proxy or a login page is in the way.",
    )


class ReplyReader(Reader):
    """Splits a body into events by what it looks like, since servers mislabel it and ignore `stream`."""

    def __init__(self, absorb: Callable[[JsonValue, Reply], None], stall_seconds: float) -> None:
        super().__init__()
        self.reply = Reply()
        self.events = 0
        self.streamed = False  # the body is server-sent events
        self._absorb = absorb
        self._stall_seconds = stall_seconds
        self._lines: list[bytes] = []  # of a document that spans several

    def feed(self, data: bytes) -> None:
        if self.reply.ended:
            return
        self.body += data
        if b"\n" in data:
            *lines, self.body = self.body.split(b"\n")
            for line in lines:
                self._line(bytes(line))
        # Silence before the first word is a model loading or thinking, and a keep-alive is no progress.
        begun = self._lines or self.body[:64].lstrip().startswith(b"{")
        if begun and not self.streamed and not self.reply.finish and data.strip():
            self._expect_within(self._stall_seconds)

    def end(self) -> None:
        """The body is over."""
        self._line(bytes(self.body))
        self._flush()

    def _line(self, line: bytes) -> None:
        line = line.removeprefix(b"\xef\xbb\xbf").strip()
        if self.reply.ended or line.startswith((b":", b"event:", b"id:", b"retry:")):
            return
        if line.startswith(b"data:"):
            self.streamed, line = True, line[5:].lstrip()
        if line == b"[DONE]":
            self._flush()
            self.reply.finish = self.reply.finish or Finish.STOP
            self.reply.ended = True
            self._expect_within(CLOSING_SECONDS)
        elif not line:
            if self.streamed:
                self._flush()
        elif self._lines or (event := parse(line)) is None:
            self._lines.append(line)
        else:
            self._event(event)

    def _flush(self) -> None:
        if self._lines:
            lines, self._lines = self._lines, []
            self._event(parse(b"\n".join(lines)))

    def _event(self, event: JsonValue) -> None:
        if not isinstance(event, dict):
            raise not_a_model_server()
        self.events += 1
        reply = self.reply
        before = (len(reply.content), len(reply.reasoning), reply.finish)
        if error := event.get("error") or dig(event, "choices", 0, "error"):
            status = count(error, "code")
            reply.error = Rejection(status if 400 <= status < 600 else 500, json.dumps({"error": error}))
            reply.ended = True
        else:
            self._absorb(event, reply)
        if reply.ended:
            self._expect_within(CLOSING_SECONDS)
        elif before != (len(reply.content), len(reply.reasoning), reply.finish):
            self._expect_within(USAGE_SECONDS if reply.finish else self._stall_seconds)

    def _expect_within(self, seconds: float) -> None:
        self.give_up_at = clock.running() + seconds
