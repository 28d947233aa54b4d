"""What clients ask of a subject. Each request is logged before it is made, and its answer after."""

import random
import traceback
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple

import cogg
from benchmarks.faults.witnesses import note

SUBJECTS = ("roomy", "tight")
_CALLS = {"message": 26, "submit": 10, "event": 4, "wake": 10, "tick": 38, "approve": 6, "forget": 6}
_VERBS = {"chat": 3, "note": 2, "remind": 2, "secret": 4, "findable": 2, "blind": 2, "guarded": 2}
REPEATABLE = ("message", "submit", "event", "forget")


class Request(NamedTuple):
    call: str
    subject: str
    name: str  # unique, and its idempotency key
    text: str = ""
    seconds: int = 0


def requests(dice: random.Random, longest_wake: int) -> Iterator[Request]:
    """Without end. A `forget` has no text yet, as only the caller knows what has been stored."""
    for number in count():
        (call,), (verb,) = (dice.choices(list(it), list(it.values())) for it in (_CALLS, _VERBS))
        subject, name = dice.choices(SUBJECTS, (3, 1))[0], f"r{number}"
        word = f"w{dice.getrandbits(64):020}"
        if call in ("wake", "event"):
            verb = dice.choice(("chat", "chat", "findable"))
        text = "" if call in ("tick", "approve", "forget") else f"{verb} {word}"
        yield Request(call, subject, name, text, dice.randint(0, longest_wake))


def make(runtime: cogg.Runtime, request: Request) -> dict[str, Any] | None:
    """The answer, or None if it was an error."""
    note("asked", **request._asdict())
    try:
        answer = _ANSWERS[request.call](runtime.subject(request.subject), request)
    except cogg.CoggError as error:
        note("refused", **request._asdict(), code=error.code, message=error.message)
    except Exception:
        note("refused", **request._asdict(), code="TRACEBACK", message=traceback.format_exc())
    else:
        note("told", **request._asdict(), **answer)
        return answer
    return None


def _result(result: cogg.TickResult) -> dict[str, Any]:
    facts = result.model_dump(mode="json", include={"status", "tick", "head", "speech", "occasion", "began"})
    error = None if result.status == "waiting" and result.action else result.error  # an approval is no failure
    return facts | ({"code": error.code, "message": error.message} if error else {})


def _wake(subject: cogg.Subject, request: Request) -> dict[str, Any]:
    reminder = request.text.startswith("chat") and request.seconds % 2 == 0
    wake = subject.add_wake(request.text, after=f"{request.seconds}s", key=request.name, reminder=reminder)
    return {"due": wake.due_at and round(wake.due_at.timestamp() * 1000)}


def _approve(subject: cogg.Subject, request: Request) -> dict[str, Any]:
    for action in subject.approvals()[:1]:
        note("approving", key=action.key)
        return _result(subject.approve(action.id))
    return {}


_ANSWERS: dict[str, Callable[[cogg.Subject, Request], dict[str, Any]]] = {
    "message": lambda subject, request: _result(subject.message(request.text, key=request.name)),
    "submit": lambda subject, request: {"occasion": subject.submit(request.text, key=request.name)},
    "event": lambda subject, request: {"occasion": subject.event(request.text, key=request.name)},
    "tick": lambda subject, request: _result(subject.tick()),
    "forget": lambda subject, request: {"status": subject.forget(text=request.text).status},
    "wake": _wake,
    "approve": _approve,
}
