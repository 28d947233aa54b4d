"""The model, the tools and the notification target. Each writes down what reached it, in a log that cogg never reads.

None of them skips a repeat, and no two answers are the same, so whatever cogg does twice shows.
"""

import json
import os
import resource
import secrets
import signal
import time
from pathlib import Path

import cogg

LOG = "COGG_WITNESS_LOG"  # the variable that names it
MOST_TOKENS, COST_PER_TOKEN = 100, 0.0001
WORK = 0.002  # seconds in a model's or a tool's call, so that faults land there too

halt_at: str | None = None  # where this process stops itself
bell: int | None = None  # a pipe that gets a byte for each line


def note(what: str, **facts: object) -> None:
    """The log is elsewhere, so a full disk does not reach it."""
    room = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room[1], room[1]))
    with open(os.environ[LOG], "ab", buffering=0) as log:  # noqa: PTH123
        log.write(json.dumps({"what": what, "pid": os.getpid(), **facts}).encode() + b"\n")
    resource.setrlimit(resource.RLIMIT_FSIZE, room)
    if bell is not None:
        os.write(bell, b".")


def respond(present: cogg.Present) -> cogg.Answer:
    occasion, tokens = present.occasion, MOST_TOKENS - secrets.randbelow(MOST_TOKENS // 2)
    note(
        "called",
        subject=present.subject,
        occasion=int(occasion.id),
        kind=occasion.kind,
        wake=occasion.key,
        tokens=tokens,
    )
    _work("in the model")
    return cogg.Answer(_proposal(occasion), cogg.Usage(output_tokens=tokens))


def append(text: str, idempotency_key: str) -> str:
    """Append a line to the log."""
    _work("before the effect")
    note("effect", text=text, key=idempotency_key)
    _work("after the effect")
    return f"Appended {text}"


def find(key: str) -> str | None:
    effects = (json.loads(line) for line in Path(os.environ[LOG]).read_text().splitlines() if f'"{key}"' in line)
    return next((f"Appended {it['text']}" for it in effects if it["what"] == "effect"), None)


def notify(url: str, title: str, text: str) -> bool:
    note("notified", subject=title, text=text)
    return True


def _proposal(occasion: cogg.Occasion) -> dict[str, object]:
    """A message or a wake's reason is a verb and a name."""
    said = occasion.text or occasion.reason or ""
    verb, _, name = said.partition(" ")
    reply = {"kind": "speech", "text": f"{secrets.token_hex(4)} answers {said}"}
    if occasion.kind == "memory_pressure":
        return {"kind": "memory_update", "notes": [{"key": "s", "type": "summary", "text": secrets.token_hex(8)}]}
    if occasion.kind not in ("external_message", "scheduled_wake", "sensor_event", "tool_result"):
        return {"kind": "null"}
    if verb in ("findable", "blind", "guarded"):
        return {"kind": "tool_action", "action": {"tool": verb, "args": {"text": name}}}
    if verb in ("note", "secret"):
        return reply | {"notes": [{"key": f"about.{occasion.id}", "text": f"I was told {name}"}]}
    if verb == "remind":
        return reply | {"wakes": [{"kind": "after", "after": "2m", "reason": f"ring {name}", "reminder": True}]}
    return reply


def _work(place: str) -> None:
    global halt_at
    if place == halt_at:
        halt_at = None
        os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(WORK)
