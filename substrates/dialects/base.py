"""The seam between a model's substrate and the form in which the model reads and writes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import JsonValue

from cogg.kernel.seam.present import Present
from cogg.kernel.seam.proposal import Outcome

DialectName = Literal["compact", "full"]
JsonSchema = dict[str, JsonValue]


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


class Dialect(ABC):
    version: str  # as in `compact/1`; it changes whenever the same present would give another prompt
    # A folder of `<general.name>.json`, each a readout fitted to one model, for an engine that sees logits.
    readouts: Path | None = None
    cites = True  # the model can name the items that its answer rests on

    @abstractmethod
    def render(self, present: Present) -> list[Message]:
        """The prompt: one system message, then user and assistant in turn, ending with user.

        An assistant message is compact JSON, `{"a":1,"b":"é"}`, with its keys in the schema's order.
        """

    @abstractmethod
    def schema(self, present: Present) -> JsonSchema:
        """What the model may write for this present."""

    @abstractmethod
    def expand(self, output: JsonValue, present: Present) -> Outcome:
        """Turn the model's JSON into an outcome, or raise a `CoggError` of class VALIDATION_FAILED."""
