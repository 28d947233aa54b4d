"""Signing a browser in without showing it the token.

A link holds a code that works once. The page trades it for a session, which it keeps where only its own origin can
read it: a cookie would also be sent to every other port of the host. Both are signed with the token, so replacing the
token ends them all.
"""

import hmac
import secrets

from cogg.kernel import clock

CODE_LIFE = clock.HOUR
SESSION_LIFE = 30 * clock.DAY


class Sessions:
    def __init__(self, token: str, pid: int) -> None:
        self._key = token.encode()
        self._code = f"code for {pid}"  # the next `cogg up` cannot know which codes were used, so it takes none
        self._used: set[str] = set()

    def link(self, url: str) -> str:
        """A fragment is never sent, so no server or proxy can log it."""
        return f"{url.rstrip('/')}/#code={self._signed(self._code, clock.now() + CODE_LIFE)}"

    def open(self, code: str) -> tuple[str, int] | None:
        """A session and the time that it ends, for a code that is still good."""
        if code in self._used or not self._holds(self._code, code):
            return None
        self._used.add(code)
        ends = clock.now() + SESSION_LIFE
        return self._signed("session", ends), ends

    def admits(self, credential: str) -> bool:
        return hmac.compare_digest(_bytes(credential), self._key) or self._holds("session", credential)

    def _signed(self, purpose: str, ends: int) -> str:
        claim = f"{ends:x}.{secrets.token_hex(2)}"
        return f"{claim}.{self._signature(purpose, claim)}"

    def _holds(self, purpose: str, given: str) -> bool:
        claim, _, signature = given.rpartition(".")
        sound = hmac.compare_digest(_bytes(signature), self._signature(purpose, claim).encode())
        return sound and int(claim.partition(".")[0], 16) > clock.now()

    def _signature(self, purpose: str, claim: str) -> str:
        return hmac.digest(self._key, _bytes(f"{purpose}\n{claim}"), "sha256")[:16].hex()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
