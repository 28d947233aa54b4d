"""`${NAME}` in a server's settings: filled from the environment, and taken out of whatever the server sends back."""

import json
import os
import re
from pathlib import Path
from urllib.parse import quote

from cogg.kernel.values import VARIABLE
from cogg.substrates.servers.keys import SHORTEST_SECRET


class Secrets:
    def __init__(self) -> None:
        self._hidden: dict[str, str] = {}

    def fill(self, text: str) -> str:
        """Raises `LookupError` for a variable that is not set."""
        return VARIABLE.sub(self._value, text)

    def hide(self, text: str) -> str:
        for secret in sorted(self._hidden, key=len, reverse=True):
            text = text.replace(secret, self._hidden[secret])
        return text

    def _value(self, reference: re.Match[str]) -> str:
        if (value := os.environ.get(reference[1])) is None:
            raise LookupError(f"the environment variable {reference[1]} is not set")
        value = value.strip()
        # A folder such as ${HOME} is no secret, and results need to name what is in it.
        if len(value) >= SHORTEST_SECRET and not (Path(value).is_absolute() and os.access(value, os.F_OK)):
            self._hidden |= dict.fromkeys((value, json.dumps(value)[1:-1], quote(value, safe="")), reference[0])
        return value
