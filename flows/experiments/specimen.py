"""A throwaway subject, and what an experiment does to one."""

import re
from typing import NamedTuple

from cogg.flows.assembly import Seat
from cogg.flows.experiments.plan import Row
from cogg.flows.tick import tick
from cogg.kernel import clock, operations
from cogg.kernel.chain.records import Hold
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.retries import Reaction
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.substrate import Usage
from cogg.kernel.tick.results import TickResult

_TRIES = 5
_LONGEST_WAIT = 30  # seconds


class Prompt(NamedTuple):
    kind: str
    text: str
    expected: str | None = None  # a word that a right answer has


def say(seat: Seat, key: str, text: str) -> TickResult:
    """Send a message once, however often this is called. What the model cannot answer is a result; an outage is not."""
    core = seat.core
    occasion = operations.submit(core, OccasionKind.EXTERNAL_MESSAGE, text, key=key, awaited=True)
    operations.hold(core, Hold.RESUMED)  # a substrate that stopped the last run is tried again
    for tries in range(1, _TRIES + 1):
        result = tick(seat, until=occasion)
        if not result.error or (refused(seat, result) and not result.error.retryable):
            break
        wait = result.error.retry_after
        passing = refused(seat, result) or core.settings.reaction(result.error.failure_class) is Reaction.RETRY
        if not passing or wait is None or wait > _LONGEST_WAIT or tries == _TRIES:
            raise failure(result)
        seat.stopping.wait(wait + 0.002)
    return result


def ask(seat: Seat, key: str, prompt: Prompt) -> Row:
    started = clock.running()
    result = say(seat, key, prompt.text)
    seconds, used = clock.running() - started, result.usage or Usage()
    return {
        "kind": prompt.kind,
        "said": prompt.text,
        "reply": result.speech,
        "right": None if prompt.expected is None else _mentions(result.speech, prompt.expected),
        "status": result.status.value,
        "tick": result.tick,
        "seconds": round(seconds, 3),
        "prompt_tokens": used.prompt_tokens,
        "computed_tokens": used.prompt_tokens - used.cached_tokens,
        "continuation": used.continuation and used.continuation.value,
    }


def _mentions(reply: str | None, word: str) -> bool:
    return bool(re.search(rf"\b{re.escape(word)}\b", reply or "", re.IGNORECASE))


def refused(seat: Seat, result: TickResult) -> bool:
    """The model answered, and not acceptably."""
    error = result.error
    return bool(error and seat.core.settings.reaction(error.failure_class) in (Reaction.REPAIR, Reaction.REFIT))


def failure(result: TickResult) -> CoggError:
    action = "The same command goes on from here."
    if (error := result.error) is None:
        return CoggError(FailureClass.EXECUTION_FAILED, "NO_TICK", result.waiting_for or "No tick ran.", action=action)
    return CoggError(
        error.failure_class, error.code, error.message, action=f"{error.required_action or ''} {action}".strip()
    )
