"""The `semantic` extra's embedder: all-MiniLM-L6-v2 in ONNX. Stored vectors keep one bit for each dimension."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray
from tokenizers import Tokenizer

from cogg.kernel.seam.embedder import Vectors

REPOSITORY = "Xenova/all-MiniLM-L6-v2"

_DIMENSIONS = 384
_MOST_TOKENS = 254
_START, _END = 101, 102
# A unit vector's product with the signs of another, times this, estimates their cosine.
_SCALE = math.sqrt(math.pi / 2 / _DIMENSIONS)
_SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32) * 2 - 1  # of each byte
_AT_ONCE = 16  # texts, whose signs then stay in the processor's cache

Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class _Probe:
    """It uses `vecdot`, since BLAS gives a matrix product to threads that spin, and cost more than they save."""

    gist: Floats
    tokens: Floats
    weights: Floats

    def cosines(self, gists: Sequence[bytes]) -> list[float]:
        return list((np.vecdot(_signs(gists), self.gist) * _SCALE).tolist())

    def matches(self, details: Sequence[bytes]) -> list[float]:
        found: list[float] = []
        for first in range(0, len(details), _AT_ONCE):
            some = details[first : first + _AT_ONCE]
            starts = list(accumulate((len(detail) * 8 // _DIMENSIONS for detail in some[:-1]), initial=0))
            closest = np.maximum.reduceat(np.vecdot(_signs(some)[:, None], self.tokens), starts)
            found += (closest @ self.weights * _SCALE).tolist()
        return found


class MiniLM:
    """Making one loads the model, and downloads it (23 MB) the first time. Threads may share it."""

    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(_fetch("tokenizer.json"))
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        onnxruntime.disable_telemetry_events()
        model = _fetch("onnx/model_quantized.onnx")
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def vector(self, text: str) -> Floats:
        """The model's usual sentence vector."""
        return _unit(self._run(self._tokens(text)).mean(axis=0))

    def embed(self, text: str) -> Vectors:
        # One text at a time: the model quantises over its whole input, so a batch would change each text's vectors.
        states = self._run(self._tokens(text))
        return Vectors(np.packbits(states.mean(axis=0) > 0).tobytes(), np.packbits(states > 0).tobytes())

    def probe(self, weighted: Sequence[tuple[str, float]]) -> _Probe | None:
        letters = [letter for word, _ in weighted for letter in word if letter.isalpha()]
        if 2 * sum(letter.isascii() for letter in letters) <= len(letters):
            return None  # to a model of English, all texts in another script look alike
        pieces = [(token, weight) for word, weight in weighted for token in self._tokens(word)][:_MOST_TOKENS]
        states = self._run([token for token, _ in pieces])
        weights = np.array([weight for _, weight in pieces], dtype=np.float32)
        return _Probe(_unit(states.mean(axis=0)), _unit(states[1:-1]), weights / weights.sum())

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)[1:-1][:_MOST_TOKENS]

    def _run(self, tokens: list[int]) -> Floats:
        ids = np.array([[_START, *tokens, _END]], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: Floats = self._session.run(None, inputs)[0][0]
        return states


def _fetch(name: str) -> str:
    """A file that is already here costs no request."""
    cached = try_to_load_from_cache(REPOSITORY, name)
    return cached if isinstance(cached, str) else str(hf_hub_download(REPOSITORY, name))


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return unit


def _signs(blobs: Sequence[bytes]) -> Floats:
    signs: Floats = _SIGNS.take(np.frombuffer(b"".join(blobs), dtype=np.uint8), axis=0)
    return signs.reshape(-1, _DIMENSIONS)
