"""A server's API key: read from the environment at each call, and removed from whatever the server sends back."""

import os
import re

from pydantic import JsonValue

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.substrate import SubstrateError

HIDDEN = "[key]"
# A shorter key is a placeholder such as `ollama` or `EMPTY`, and a word that a model may well say.
SHORTEST_SECRET = 7


class Key:
    def __init__(self, variable: str | None) -> None:
        self._secret = os.environ.get(variable, "").strip() if variable else ""
        # A name with small letters may be a key that was pasted in its place.
        self.source = variable if variable and variable.isupper() else "the variable that `api_key_env` names"
        if variable and not re.fullmatch(r"[ -~]+", self._secret):
            problem = "has characters that no key has" if self._secret else "is not set"
            raise SubstrateError(
                FailureClass.AUTHORITY_DENIED,
                "BAD_KEY" if self._secret else "MISSING_KEY",
                f"The key in {self.source} {problem}.",
                action="Set it in the environment that cogg runs in.",
                sent=False,
            )

    def __bool__(self) -> bool:
        return bool(self._secret)

    @property
    def headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self._secret}"} if self._secret else {}

    def out_of_answer(self, value: JsonValue) -> JsonValue:
        """Work on parsed JSON, where no escape and no split between events can disguise the key."""
        if len(self._secret) < SHORTEST_SECRET:
            return value
        match value:
            case str():
                return value.replace(self._secret, HIDDEN)
            case list():
                return [self.out_of_answer(part) for part in value]
            case dict():
                return {name.replace(self._secret, HIDDEN): self.out_of_answer(part) for name, part in value.items()}
        return value

    def out_of_error(self, text: str) -> str:
        """Also drop each word that holds a part of the key, since servers quote keys cut short or escaped."""
        if not self._secret:
            return text
        size = min(len(self._secret), SHORTEST_SECRET)
        parts = {self._secret[start : start + size] for start in range(len(self._secret) - size + 1)}
        words = text.replace(self._secret, HIDDEN).split()
        return " ".join(HIDDEN if any(part in word for part in parts) else word for word in words)
