"""What the kernel asks of an embedding model. Vectors are bytes to it, so it needs no numerical library."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Vectors(NamedTuple):
    gist: bytes  # of the whole text: small enough to compare with every item
    detail: bytes  # of each of its words


class Probe(Protocol):
    """An embedded query."""

    def cosines(self, gists: Sequence[bytes]) -> list[float]: ...

    def matches(self, details: Sequence[bytes]) -> list[float]:
        """For each text, the weighted mean over the query's words of the cosine with the text's closest word."""


class Embedder(Protocol):
    def embed(self, text: str) -> Vectors:
        """Raises a `CoggError` if the model cannot be had."""

    def probe(self, weighted: Sequence[tuple[str, float]]) -> Probe | None:
        """Embed a query, given word by word. None if the model cannot read it, or cannot be had."""
