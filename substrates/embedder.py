"""An embedder that imports and loads nothing until it is first used."""

import threading
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec

from cogg.kernel import clock
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.embedder import Embedder, Probe, Vectors

_RETRY_SECONDS = 300


@cache
def installed() -> bool:
    """Whether the `semantic` extra is."""
    return all(find_spec(name) for name in ("onnxruntime", "tokenizers", "huggingface_hub", "numpy"))


class LazyEmbedder:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._model: Embedder | None = None
        self._failure: tuple[float, str] | None = None

    def embed(self, text: str) -> Vectors:
        return self.load().embed(text)

    def probe(self, weighted: Sequence[tuple[str, float]]) -> Probe | None:
        try:
            return self.load().probe(weighted)
        except CoggError:
            return None

    def load(self) -> Embedder:
        """A failure is remembered for a while, so that a machine without a network does not wait at each query."""
        with self._lock:
            if self._model is None and (self._failure is None or clock.running() > self._failure[0]):
                try:
                    from cogg.substrates.minilm import MiniLM

                    self._model = MiniLM()
                except Exception as error:  # the hub's client and ONNX Runtime have no common base for theirs
                    reason = str(error).strip().partition("\n")[0] or type(error).__name__
                    self._failure = clock.running() + _RETRY_SECONDS, reason
            if self._model is None:
                raise CoggError(
                    FailureClass.CAPABILITY_UNAVAILABLE,
                    "EMBEDDER_UNAVAILABLE",
                    f"The embedding model could not be loaded ({self._failure and self._failure[1]}).",
                    action="Install `cogg[semantic]` and check the network, or set `runtime.semantic: false`.",
                )
            return self._model
