"""Messages from chat apps, which send no idempotency key: telling a retry from the same words said again."""

import secrets
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from cogg.api import texts
from cogg.api.runtime import Runtime
from cogg.kernel import clock, inbox, operations
from cogg.kernel.failures import CoggError
from cogg.kernel.tick.results import TickResult
from cogg.kernel.views import sendings

RETRY_WINDOW = 30 * clock.MINUTE  # the official client makes three tries of up to ten minutes each

_REMEMBERED = 10_000


@dataclass(slots=True)
class Try:
    """One try at sending a message."""

    subject: str
    text: str
    attach: Sequence[texts.Attached]
    place: int  # how many messages the app's history has before it
    retries: int | None  # the number of earlier tries, if the client says
    key: str | None = None  # the client's own, or the one that it was sent under


class Chats:
    """A key that is made here holds nothing that follows from the words, since forgetting them leaves the key."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._delivered: deque[str | None] = deque(maxlen=_REMEMBERED)

    def send(self, it: Try) -> TickResult:
        subject, prefix = self._runtime.subject(it.subject), f"chat-{it.place}-"
        if it.key is None:
            for key in self._earlier(it, prefix):
                it.key = key
                try:
                    return subject.message(it.text, key=key, attach=it.attach)
                except CoggError as error:
                    if error.code != "KEY_REUSED":  # it only began with the same words
                        raise
            it.key = prefix + secrets.token_hex(12)
        return subject.message(it.text, key=it.key, attach=it.attach)

    def delivered(self, it: Try) -> None:
        self._delivered.append(it.key)

    def hung_up(self, it: Try) -> None:
        """The tick goes on. Its speech counts as unprompted, unless a retry comes for it first."""
        with suppress(CoggError):
            core = self._runtime.assembly.core(it.subject)
            with core.read() as tx:
                row = inbox.by_key(tx, it.key) if it.key else None
            if row:
                operations.stop_awaiting(core, row.id)

    def _earlier(self, it: Try, prefix: str) -> Iterator[str]:
        """If the client does not say that it is retrying, only a message whose reply never arrived can be meant."""
        if it.retries != 0:
            core = self._runtime.assembly.core(it.subject)
            for sent in sendings.recent(core, prefix, it.text, within=RETRY_WINDOW):
                if it.retries or (sent.abandoned and sent.key not in self._delivered):
                    yield sent.key
