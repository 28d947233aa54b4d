"""A `kind: llama` substrate in cogg.yaml."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from cogg.kernel.seam.substrate import Capability, Substrate
from cogg.kernel.values import Frozen, Storable
from cogg.substrates.dialects.base import DialectName
from cogg.substrates.settings import Site, SubstrateSettings

HUB = "hf://"
# Each of these was compared with its source weights. A wrong conversion still writes fluent text, so no other is tried.
CONVERTIBLE = ("HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct")


def _names_weights(source: str) -> str:
    name = source.removeprefix(HUB)
    if not source.startswith(HUB):
        if "://" in source:
            raise ValueError("a model is a path or starts with hf://")
    elif name not in CONVERTIBLE and not re.fullmatch(r"(?:\w[\w.+-]*/){2,}\w[\w.+-]*\.gguf", name):
        known = " and ".join(HUB + repository for repository in CONVERTIBLE)
        raise ValueError(f"name a file, as in hf://owner/repo/file.gguf (cogg converts only {known})")
    return source


Source = Annotated[str, Field(strict=True, min_length=1, max_length=1000), Storable, AfterValidator(_names_weights)]


class Lora(Frozen):
    path: Source = Field(description="A GGUF adapter: a path, or `hf://owner/repo/file.gguf`.")
    scale: float = Field(1.0, strict=True, description="How strongly the adapter applies.")


class LlamaSettings(SubstrateSettings):
    kind: Literal["llama"] = Field(description="A GGUF model, run on this machine by llama.cpp.")
    model: Source = Field(
        description="A path to a GGUF file, `hf://owner/repo/file.gguf`, or a repository that cogg converts."
    )
    context_size: int = Field(4096, strict=True, ge=256, le=2**20, description="Tokens of prompt and output together.")
    gpu_layers: Literal["auto"] | Annotated[int, Field(strict=True, ge=0, le=10_000)] = Field(
        "auto", description="Layers on the GPU. `auto`: as many as `gpu_memory_budget` holds."
    )
    threads: Annotated[int, Field(strict=True, ge=1, le=512)] | None = Field(
        None, description="Default: the cores that are free when a call starts."
    )
    checkpoint: StrictBool = Field(True, description="Save KV to disk at deep sleep and at exit.")
    residency: Literal["hot", "cold"] = Field(
        "hot", description="`hot` follows the `residency` timers. `cold` unloads the model after every call."
    )
    dialect: DialectName = Field("compact", description="`compact` suits small models, `full` capable ones.")
    allow_abstention: StrictBool = Field(False, description="Let the model abstain. Small models overuse it.")
    lora: tuple[Lora, ...] = Field((), max_length=8, description="LoRA adapters to apply.")
    mmproj: Source | None = Field(None, description="For `vision`: the GGUF file of the model's image projector.")

    @model_validator(mode="after")
    def _has_its_senses(self) -> Self:
        if Capability.AUDIO in self.capabilities:
            raise ValueError("`audio` needs a transcription server (`kind: openai`) or a function (`kind: python`)")
        if (Capability.VISION in self.capabilities) != bool(self.mmproj):
            raise ValueError("to see, it needs both the model's projector as `mmproj` and `vision` in `capabilities`")
        return self

    def build(self, name: str, site: Site) -> Substrate:
        from cogg.substrates.llama.substrate import LlamaSubstrate

        return LlamaSubstrate(name, self, site)
