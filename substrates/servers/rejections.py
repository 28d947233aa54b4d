"""What a server's refusal of a request means: its failure class, and the fix."""

import math
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from cogg.kernel import clock
from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.substrate import SubstrateError, Usage
from cogg.substrates.servers.connections import Rejection
from cogg.substrates.servers.keys import Key
from cogg.substrates.servers.replies import dig, parse

MAX_RETRY_AFTER = 24 * 3600
MAX_QUOTED = 300
PROMPT_TOO_LONG = "PROMPT_TOO_LONG"

_OVERFLOW = re.compile(
    r"context[ _](?:length|window|size|limit)|maximum (?:context|model len|prompt)|max_model_len"
    r"|too many (?:input )?tokens|(?:prompt|input) (?:is )?too long|input token count.{0,40}exceeds",
    re.I,
)
_UNKNOWN_MODEL = re.compile(
    r"model_not_found|(?:unknown|invalid|no such) model|not a valid model"
    r"|\bmodel\b.{0,200}?(?:not found|not exist|n't exist)",
    re.I,
)
_NO_CREDIT = re.compile(r"insufficient[_ ](?:quota|balance|credit)|credit balance|billing_hard_limit", re.I)
_BAD_KEY = re.compile(r"(?:invalid|incorrect|valid)[_ ]api[_ ]key|api[_ ]key[_ ](?:not valid|invalid|expired)", re.I)
_NO_MEMORY = re.compile(r"requires more system memory|(?:unable|failed) to load model|no models? loaded", re.I)
_FILTERED = re.compile(r'"code":\s*"(?:content_filter|content_policy_violation)"')


def is_filtered(rejection: Rejection) -> bool:
    """Whether a content filter stopped the prompt, which some providers report as a bad request."""
    return rejection.status == 400 and bool(_FILTERED.search(rejection.text))


def may_be_about_form(rejection: Rejection) -> bool:
    # Some servers answer 500 to a request that fails their validation.
    return rejection.status in (400, 415, 422, 500, 501) and not _OVERFLOW.search(rejection.text)


def failure(rejection: Rejection, key: Key, unknown_model_fix: str) -> SubstrateError:
    status, text = rejection.status, rejection.text
    said = _quoted(text, key)

    def error(failure_class: FailureClass, code: str, what: str, action: str | None = None) -> SubstrateError:
        waits = failure_class in (FailureClass.RESOURCE_EXHAUSTED, FailureClass.DEPENDENCY_FAILED)
        return SubstrateError(
            failure_class,
            code,
            f"{what} (HTTP {status}{said}).",
            action=action,
            retry_after=retry_after(rejection) if waits else None,
            usage=None if status in (504, 524) else Usage(),  # behind a gateway that gave up, the model may have run
        )

    if status < 400:
        said = ""
        fix = "Redirects are never followed. Put the final address in `base_url`."
        return error(FailureClass.CAPABILITY_UNAVAILABLE, "REDIRECTED", "The server answered with a redirect", fix)
    if status == 402 or _NO_CREDIT.search(text):
        return error(FailureClass.AUTHORITY_DENIED, "NO_CREDIT", "The account has no credit left", "Add credit.")
    if status in (401, 403, 407) or (status == 400 and _BAD_KEY.search(text)):
        said = said if status == 403 else ""  # these quote the key, masked in ways of their own
        fix = f"Check the key in {key.source}." if key else "Put a key in a variable, and name it in `api_key_env`."
        return error(FailureClass.AUTHORITY_DENIED, "BAD_CREDENTIALS", "The server denied access", fix)
    if status == 429:
        return error(FailureClass.RESOURCE_EXHAUSTED, "RATE_LIMITED", "The server is limiting requests")
    if status == 413 or _OVERFLOW.search(text):
        fix = "Set `context_size` to the window that the server really has, or give the server a larger one."
        return error(FailureClass.INVALID_REQUEST, PROMPT_TOO_LONG, "The prompt is too long for the server", fix)
    if _NO_MEMORY.search(text):
        fix = "See the server's log. A smaller model or `context_size` needs less memory."
        return error(FailureClass.CAPABILITY_UNAVAILABLE, "MODEL_NOT_LOADED", "The server cannot load the model", fix)
    if status <= 500 and _UNKNOWN_MODEL.search(text):
        what = "The server does not know the model"
        return error(FailureClass.ADMISSION_REJECTED, "UNKNOWN_MODEL", what, unknown_model_fix)
    if status in (404, 405, 501):
        fix = "Check `model` and `base_url`, which usually ends in /v1 for `kind: openai` and never for `kind: ollama`."
        return error(FailureClass.ADMISSION_REJECTED, "NOT_FOUND", "The server has no such API or model", fix)
    if status >= 500 or status in (408, 409, 423, 425):
        return error(FailureClass.DEPENDENCY_FAILED, "SERVER_ERROR", "The server failed")
    fix = "Check `parameters` and `max_output_tokens`."
    return error(FailureClass.INVALID_REQUEST, "REQUEST_REJECTED", "The server rejected the request", fix)


def retry_after(rejection: Rejection) -> float | None:
    """Seconds to wait. A date counts from the server's own clock where it gives one, since ours may be off."""
    try:
        seconds = float(rejection.retry_after or "")
    except ValueError:
        if not (then := _date(rejection.retry_after)):
            return None
        seconds = (then - (_date(rejection.date) or clock.moment(clock.now()))).total_seconds()
    return None if math.isnan(seconds) else min(max(seconds, 0.0), MAX_RETRY_AFTER)


def _date(header: str | None) -> datetime | None:
    try:
        moment = parsedate_to_datetime(header or "")
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _quoted(text: str, key: Key) -> str:
    """The server's own explanation: short, on one line, and safe to show."""
    body = parse(text.encode())
    body = dig(body, 0) or body
    places = (("error", "message"), ("error",), ("message",), ("detail",), ("detail", 0, "msg"))
    said = next((found for path in places if isinstance(found := dig(body, *path), str)), None)
    if said is None:
        said = text if body is None and "<" not in text else ""
    said = "".join(char if char.isprintable() else " " for char in said[: 10 * MAX_QUOTED])
    said = key.out_of_error(" ".join(said.split()))
    return f": {said[:MAX_QUOTED].rstrip('.')}" if said else ""
