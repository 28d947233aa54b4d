"""Where a model's layers go, and what they cost there. Pure policy."""

from dataclasses import dataclass
from typing import Literal

from pydantic import ByteSize

from cogg.substrates.llama.files import unavailable
from cogg.substrates.llama.protocol import Shape
from cogg.substrates.residency import Residency


@dataclass(frozen=True, slots=True)
class Memory:
    ram: int = 0
    gpu: int = 0

    def __add__(self, other: "Memory") -> "Memory":
        return Memory(self.ram + other.ram, self.gpu + other.gpu)

    def fits(self, policy: Residency) -> bool:
        return self.ram <= policy.ram_memory_budget and self.gpu <= policy.gpu_memory_budget


def spread(size: int, shape: Shape, gpu_layers: int) -> Memory:
    """Weights and KV both follow their layers. The output layer counts as one more, as in llama.cpp."""
    gpu = size * gpu_layers // (shape.layers + 1)
    return Memory(size - gpu, gpu)


def place(shape: Shape, context_size: int, wanted: int | Literal["auto"], policy: Residency) -> int:
    """The layers to put on the GPU, so that the weights and one context fit the budgets. Raises if nothing does."""
    size = shape.weight_bytes + shape.kv_bytes_per_token * context_size
    every = shape.layers + 1
    asked = every if wanted == "auto" else min(wanted, every)
    layers = min(asked, policy.gpu_memory_budget * every // size) if shape.gpu else 0
    if layers < asked and not policy.allow_partial_gpu_offload:
        layers = 0
    if asked and not layers and not policy.allow_cpu_fallback:
        need = format_size(spread(size, shape, asked).gpu)
        why = f"it needs {need} of `gpu_memory_budget`" if shape.gpu else "llama.cpp has found none"
        action = "Set `allow_cpu_fallback: true` under `residency`, or give it room on a GPU."
        raise unavailable("NO_GPU", f"The model cannot run on a GPU: {why}.", action)
    if (ram := spread(size, shape, layers).ram) > policy.ram_memory_budget:
        budget = format_size(policy.ram_memory_budget)
        message = f"The model and one context need {format_size(ram)}, and `ram_memory_budget` is {budget}."
        raise unavailable("MODEL_TOO_LARGE", message, "Raise it under `residency`, or lower `context_size`.")
    return layers


def format_size(size: int) -> str:
    return ByteSize(size).human_readable()
