"""A dialect's fitted rule for one choice of one model: a linear function of the logits, in place of their maximum."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ARRAYS = ("inputs", "outputs", "weights", "bias")


@dataclass(frozen=True, slots=True)
class Readout:
    after: str  # the output that comes before the choice
    inputs: NDArray[np.intp]
    outputs: NDArray[np.intp]
    weights: NDArray[np.float64]
    bias: NDArray[np.float64]
    # Decides for or against its own first token, which only some prompts offer, before this chooses among the rest.
    gate: "Readout | None" = None

    def choose(self, logits: NDArray[np.float32], allowed: NDArray[np.uint8]) -> int | None:
        """The best of its tokens that the grammar allows, if it allows any."""
        if (gate := self.gate) and allowed[gate.outputs[0]] and gate.choose(logits, allowed) == gate.outputs[0]:
            return int(gate.outputs[0])
        offered = allowed[self.outputs]
        scores = np.where(offered, self.weights @ logits[self.inputs] + self.bias, -np.inf)
        return int(self.outputs[scores.argmax()]) if offered.any() else None


def find(folder: Path, model: str, vocabulary: int) -> Readout | None:
    """The folder's readout for the model of that name, with the gate in its folder `gates`."""
    found = _read(folder, model, vocabulary)
    return found and replace(found, gate=_read(folder / "gates", model, vocabulary))


def _read(folder: Path, model: str, vocabulary: int) -> Readout | None:
    """The name comes from a downloaded file, so it is no path."""
    for path in folder.glob("*.json"):
        if path.stem == model:
            fitted = json.loads(path.read_bytes())
            if max(fitted["inputs"] + fitted["outputs"]) < vocabulary:
                arrays: dict[str, Any] = {name: np.array(fitted[name]) for name in _ARRAYS}
                return Readout(fitted["after"], **arrays)
    return None
